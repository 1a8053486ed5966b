"""Cursor pages over one ordered column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute

from probeserve.errors import InvalidInput, quote
from schemas.base import Name, Page
from service.routes.context import Deployment

Item = TypeVar("Item", bound=BaseModel)

_ROWS_AT_ONCE = 64


@dataclass
class PageQuery:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    after: Annotated[Name | None, Query(description="The `next` of the previous page.")] = None

    def read(
        self,
        context: Deployment,
        query: Select[Any],
        key: InstrumentedAttribute[Any],
        convert: Callable[[Any], Item],
        descending: bool = False,
    ) -> Page[Item]:
        if self.after is not None:
            cursor = self.position() if key.type.python_type is int else self.after
            query = query.where(key < cursor if descending else key > cursor)
        query = query.order_by(key.desc() if descending else key).limit(self.limit + 1)
        with context.database() as session:
            records = session.scalars(query, execution_options={"yield_per": _ROWS_AT_ONCE})
            return self.fill(context, ((str(getattr(r, key.key)), convert(r)) for r in records))

    def fill(self, context: Deployment, items: Iterator[tuple[str, Item]]) -> Page[Item]:
        """From cursors and their items. A page of large items ends early."""
        shown, room = list[Item](), context.settings.max_reply_mb << 20
        for cursor, item in items:
            shown.append(item)
            room -= len(item.model_dump_json())
            if room <= 0 or len(shown) == self.limit:
                return Page(data=shown, next=cursor if next(items, None) else None)
        return Page(data=shown, next=None)

    def position(self) -> int:
        if self.after and self.after.isdecimal() and len(self.after) < 10:
            return int(self.after)
        reason = f"{quote(self.after)} is not a cursor of this list"
        raise InvalidInput("invalid_request", reason).at("after")


Paging = Annotated[PageQuery, Depends()]
