"""The one shape of an error on the wire."""

from typing import Self

from pydantic import BaseModel

from probeserve.errors import ProbeserveError
from schemas.base import AdviceList


class ErrorDetail(BaseModel):
    code: str
    message: str
    field: str | None = None
    advice: AdviceList = []

    @classmethod
    def of(cls, error: ProbeserveError) -> Self:
        return cls(code=error.code, message=error.message, field=error.field, advice=error.advice)


class ErrorReply(BaseModel):
    error: ErrorDetail
