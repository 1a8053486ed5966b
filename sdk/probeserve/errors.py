"""The kinds of error that a caller can meet: raised by the service, and again by its client."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Self

from probeserve.advice import with_advice
from probeserve.types import Advice

_MAX_MESSAGE_CHARS = 1000
_MAX_LISTED = 10
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
_short.maxlevel = 1
_short.maxlist = _MAX_LISTED


def quote(value: object) -> str:
    """A caller's value, short and escaped, so that a message can name it."""
    return _short.repr(value)


def listed(names: Iterable[object]) -> str:
    """Several of them, for a sentence."""
    every = list(names)
    return first_of([quote(name) for name in every[:_MAX_LISTED]], len(every)) or "none"


def first_of(shown: Sequence[str], count: int) -> str:
    """Of `count` things, those that are shown, and how many are not."""
    num_more = count - len(shown)
    return ", ".join(shown) + (f" and {num_more} more" if num_more > 0 else "")


class ProbeserveError(Exception):
    status = 500

    def __init__(
        self, code: str, message: str, field: str | None = None, advice: Sequence[Advice] = ()
    ) -> None:
        # Messages are stored, and Postgres takes neither NUL nor half a surrogate pair.
        message = message.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
        self.code, self.message, self.field = code, message[:_MAX_MESSAGE_CHARS], field
        self.advice = list(advice)
        super().__init__(code, self.message, field)

    def __str__(self) -> str:
        return with_advice(self.message, self.advice)

    @property
    def reason(self) -> str:
        """The message without the field that `at` put before it."""
        return self.message.removeprefix(f"{self.field}: ")

    def at(self, field: str) -> Self:
        """The same error, blamed on a field of the request."""
        return type(self)(self.code, f"{field}: {self.message}", field, self.advice)


class Unauthorized(ProbeserveError):
    status = 401


class Forbidden(ProbeserveError):
    status = 403


class NotFound(ProbeserveError):
    status = 404


class Conflict(ProbeserveError):
    status = 409


class TooLarge(ProbeserveError):
    status = 413


class InvalidInput(ProbeserveError):
    status = 422


class Overloaded(ProbeserveError):
    status = 429


class Unavailable(ProbeserveError):
    status = 503


KIND_BY_STATUS = {kind.status: kind for kind in ProbeserveError.__subclasses__()}
