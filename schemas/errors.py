"""The one shape of an error on the wire."""

from typing import Self

from pydantic import BaseModel

from probeserve.errors import ProbeserveError


class ErrorDetail(BaseModel):
    code: str
    message: str
    field: str | None = None

    @classmethod
    def of(cls, error: ProbeserveError) -> Self:
        return cls(code=error.code, message=error.message, field=error.field)


class ErrorReply(BaseModel):
    error: ErrorDetail
