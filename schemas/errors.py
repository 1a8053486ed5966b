"""The kinds of error that a caller can be told about, and their one shape on the wire."""

import reprlib
from typing import ClassVar, Self

from pydantic import BaseModel

_MAX_MESSAGE_CHARS = 1000
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
_short.maxlevel = 1
_short.maxlist = 10


def quote(value: object) -> str:
    """A caller's value, short and escaped, so that a message can name it."""
    return _short.repr(value)


class ErrorDetail(BaseModel):
    code: str
    message: str
    field: str | None = None


class ErrorReply(BaseModel):
    error: ErrorDetail


class ServiceError(Exception):
    status: ClassVar[int] = 500

    def __init__(self, code: str, message: str, field: str | None = None) -> None:
        # Messages are stored, and Postgres takes neither NUL nor half a surrogate pair.
        message = message.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
        self.detail = ErrorDetail(code=code, message=message[:_MAX_MESSAGE_CHARS], field=field)
        super().__init__(self.detail.message)

    def at(self, field: str) -> Self:
        """The same error, blamed on a field of the request."""
        return type(self)(self.detail.code, f"{field}: {self.detail.message}", field)


class Unauthorized(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class InvalidInput(ServiceError):
    status = 422


class Overloaded(ServiceError):
    status = 429


class Unavailable(ServiceError):
    status = 503


KIND_BY_STATUS = {500: ServiceError} | {kind.status: kind for kind in ServiceError.__subclasses__()}
