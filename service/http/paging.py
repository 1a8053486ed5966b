"""Cursor pages over one ordered column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute

from probeserve.errors import InvalidInput, quote
from schemas.base import Name, Page
from store.database import Database

Item = TypeVar("Item")


@dataclass
class PageQuery:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    after: Annotated[Name | None, Query(description="The `next` of the previous page.")] = None

    def read(
        self,
        database: Database,
        query: Select[Any],
        key: InstrumentedAttribute[Any],
        convert: Callable[[Any], Item],
        descending: bool = False,
    ) -> Page[Item]:
        if self.after is not None:
            cursor = self.position() if key.type.python_type is int else self.after
            query = query.where(key < cursor if descending else key > cursor)
        query = query.order_by(key.desc() if descending else key).limit(self.limit + 1)
        with database() as session:
            records = session.scalars(query).all()
        shown = records[: self.limit]
        following = str(getattr(shown[-1], key.key)) if len(records) > self.limit else None
        return Page(data=[convert(record) for record in shown], next=following)

    def position(self) -> int:
        if self.after and self.after.isdecimal() and len(self.after) < 10:
            return int(self.after)
        reason = f"{quote(self.after)} is not a cursor of this list"
        raise InvalidInput("invalid_request", reason).at("after")


Paging = Annotated[PageQuery, Depends()]
