"""What every route works with."""

from typing import Annotated

from fastapi import Depends, Request

from schemas.settings import Settings
from service.dispatch.batcher import Batcher
from service.dispatch.cards import Cards
from service.dispatch.dispatcher import Dispatcher
from service.http.metrics import Metrics
from store.database import Database


class Deployment:
    """Routes open their own transactions, so that the commit comes before the reply."""

    def __init__(self, settings: Settings, database: Database, dispatcher: Dispatcher) -> None:
        self.settings, self.database, self.dispatcher = settings, database, dispatcher
        self.cards, self.metrics = Cards(database), Metrics()
        self.batchers = {
            name: Batcher(dispatcher, name, settings, self.metrics) for name, _ in settings.sources
        }


async def _deployment(request: Request) -> Deployment:
    return request.app.state.deployment


Context = Annotated[Deployment, Depends(_deployment)]
