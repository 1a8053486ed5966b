"""Every API replica requeues lapsed jobs, and wakes workers while jobs wait."""

import asyncio
import logging

from service.routes.context import Deployment
from store import tasks
from store.dataset_writer import remove_abandoned

logger = logging.getLogger(__name__)


async def sweep_forever(deployment: Deployment) -> None:
    def sweep() -> list[str]:
        deployment.rankers.expire()
        with deployment.database.begin() as session:
            remove_abandoned(session)
            return tasks.sweep(session)

    while True:
        try:
            for model in await asyncio.to_thread(sweep):
                await deployment.dispatcher.wake(model)
        except Exception as error:
            logger.warning("the sweep failed and will be tried again: %s", type(error).__name__)
        await asyncio.sleep(min(2, deployment.settings.lease_seconds / 4))
