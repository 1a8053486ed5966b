"""Every failure leaves in one shape, and this is the only place that chooses its status."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from probeserve.errors import InvalidInput, Overloaded, ProbeserveError, TooLarge, quote
from schemas.base import ErrorDetail, ErrorReply, RequestError
from store.database import OUTAGES, database_unavailable

RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "The request cannot be met; the error says why."},
    "5XX": {"model": ErrorReply, "description": "A part of the service is down; try again."},
}

_CALLER_GONE = 499  # for the log and the metrics, as nginx has it
_CODE_BY_TYPE = {
    "missing": "field_missing",
    "extra_forbidden": "field_unknown",
    "union_tag_invalid": "method_unknown",
    "string_unicode": "invalid_character",
}
_OUR_TYPES = {"invalid_character", "text_empty", "content_required", "content_unsupported"}
_OUR_TYPES |= {
    "alias_reserved",
    "too_many_messages",
    "span_invalid",
    "tag_invalid",
    "tags_overlap",
    "field_missing",
    "field_unknown",
}
_CODE_BY_TYPE |= {own: own for own in _OUR_TYPES}
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def reply(
    error: ProbeserveError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    status = status or error.status
    if status in (429, 503):
        headers = {"Retry-After": "1"}
    if status == 401:
        headers = {"WWW-Authenticate": "Bearer"}
    kind = _OPENAI_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    detail = RequestError(**dict(ErrorDetail.of(error)), type=kind, param=error.field)
    return JSONResponse(ErrorReply(error=detail).model_dump(), status, headers)


def describe_invalid(problems: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """Only the first problem, since listing them all would echo the body."""
    first = problems[0]
    received, field = first.get("input"), _field(first["loc"][1:])
    if not field and isinstance(received, bytes | None):
        return InvalidInput("invalid_json", "send a JSON body, with Content-Type: application/json")

    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "union_tag_invalid":
        message = f"the methods are {first['ctx']['expected_tags']}"
        received = first["ctx"]["tag"]
    if isinstance(received, str | int | float) and first["type"] != "extra_forbidden":
        message += f"; received {quote(received)}"
    if len(problems) > 1:
        message += f" (and {len(problems) - 1} more problems)"
    error = InvalidInput(_CODE_BY_TYPE.get(first["type"], "invalid_request"), message)
    return error.at(field) if field else error


def _field(location: Sequence[int | str]) -> str:
    if len(location) > 2 and location[0] in ("specs", "input"):
        location = [*location[:2], *location[3:]]  # pydantic puts a union's tag in the path
    parts = (f"[{p}]" if isinstance(p, int) else f".{ascii(p[:60])[1:-1]}" for p in location)
    return "".join(parts).removeprefix(".")


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(ProbeserveError)
    async def _named(_: Request, error: ProbeserveError) -> JSONResponse:
        return reply(error)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return reply(describe_invalid(error.errors()))

    @app.exception_handler(HTTPException)
    async def _framework(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == TooLarge.status:
            return reply(TooLarge("body_too_large", error.detail))
        if error.status_code == Overloaded.status:
            return reply(Overloaded("too_many_bodies", error.detail))
        if error.status_code == HTTPStatus.BAD_REQUEST:
            reason = f"the body is not a valid multipart form: {quote(error.detail)}"
            return reply(InvalidInput("invalid_form", reason))
        code = HTTPStatus(error.status_code).name.lower()
        message = f"{error.detail}: {request.method} {quote(request.url.path)}"
        return reply(ProbeserveError(code, message), error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def _gone(_: Request, __: Exception) -> Response:
        return Response(status_code=_CALLER_GONE)

    async def _outage(_: Request, __: Exception) -> JSONResponse:
        return reply(database_unavailable())

    for outage in OUTAGES:
        app.add_exception_handler(outage, _outage)
