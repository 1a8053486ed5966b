"""Column types and values that behave the same on SQLite and Postgres."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import DateTime, Dialect, Double, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND, _MINUTE = timedelta(microseconds=1), timedelta(minutes=1)
_TIME_DIGITS = 14


def new_id(prefix: str) -> str:
    """Ids sort by time of creation, so an id is also a page cursor."""
    return first_id_at(prefix, utc_now()) + secrets.token_hex(6)


def first_id_at(prefix: str, moment: datetime) -> str:
    """It sorts before every id from that moment on."""
    microseconds = min(max((moment - _EPOCH) // _MICROSECOND, 0), 16**_TIME_DIGITS - 1)
    return f"{prefix}_{microseconds:0{_TIME_DIGITS}x}"


def time_of(made_id: str) -> datetime:
    return _EPOCH + int(made_id.rpartition("_")[2][:_TIME_DIGITS], 16) * _MICROSECOND


def utc_now() -> datetime:
    return datetime.now(UTC)


def minute_of(moment: datetime) -> int:
    """Since 1970, within what an integer column holds."""
    return min(max((moment - _EPOCH) // _MINUTE, 0), 1 << 30)


def time_at(minute: int) -> datetime:
    return _EPOCH + minute * _MINUTE


class UtcDateTime(TypeDecorator[datetime]):
    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class DatabaseClock(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, since hosts disagree about the time."""

    type = Double()
    inherit_cache = True


@compiles(DatabaseClock, "postgresql")
def _postgres_clock(*_: Any, **__: Any) -> str:
    return "extract(epoch from clock_timestamp())"


@compiles(DatabaseClock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"
