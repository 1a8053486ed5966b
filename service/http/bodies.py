"""Reading a body within its limits. FastAPI would parse one of any size on the event loop."""

import json
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import Request, Response, params
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from probeserve.errors import InvalidInput
from schemas.settings import Settings
from service.http.hangups import while_connected
from service.http.json_limits import check_json, in_pieces

Body = TypeVar("Body", bound=BaseModel)

LARGE_BYTES = 1 << 16  # below this, a thread would cost more than the work

# A form has one file and a few short options.
_FORM_LIMITS = {"max_files": 1, "max_fields": 64, "max_part_size": 1 << 14}


class BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if self.body_field is None:
            return handle
        body = self.body_field.field_info

        async def handle_form(request: Request) -> Response:
            await request.form(**_FORM_LIMITS)  # the request keeps it
            return await handle(request)

        async def handle_json(request: Request) -> Response:
            if not (_is_json(request) and (raw := await request.body())):
                return await handle(request)
            deployment = request.app.state.deployment
            arguments = raw, body.annotation, deployment.settings
            if len(raw) < LARGE_BYTES:
                parsed = parse_body(*arguments)
            else:
                with while_connected(request):
                    parsed = await deployment.off_loop(parse_body, *arguments)
            return await handle(_ParsedRequest(request, parsed))

        return handle_form if isinstance(body, params.Form) else handle_json


async def is_large(request: Request) -> bool:
    """Whether its body is worth reading in a thread."""
    return len(await request.body()) >= LARGE_BYTES


class _ParsedRequest(Request):
    """FastAPI takes a body that is already a model as it is."""

    def __init__(self, request: Request, parsed: BaseModel | None) -> None:
        super().__init__(request.scope, request.receive)
        self._request, self._parsed = request, parsed

    async def body(self) -> bytes:
        return await self._request.body()

    async def json(self) -> BaseModel | None:
        return self._parsed


def _is_json(request: Request) -> bool:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    return kind.startswith("application/") and kind.endswith(("/json", "+json"))


def parse_body(raw: bytes, kind: Any, settings: Settings) -> BaseModel | None:
    try:
        if not (encoding := json.detect_encoding(raw)).startswith("utf-8"):
            raw = raw.decode(encoding).encode()
        check_json(in_pieces(raw), settings, is_read_whole=True)
        # Hooks written in Python are where the parser lets other threads run.
        sent = json.loads(raw, object_hook=lambda found: found, parse_int=lambda text: int(text))
    except json.JSONDecodeError as error:
        reason = f"the body is not valid JSON: {error.msg} at character {error.pos}"
        raise InvalidInput("invalid_json", reason) from None
    except UnicodeError:
        raise InvalidInput("invalid_json", "the body is not valid JSON in UTF-8") from None
    return None if sent is None else validate_body(kind, sent, settings)


def validate_body(kind: type[Body], sent: object, settings: Settings | None = None) -> Body:
    """Its faults are reported as FastAPI's own are."""
    try:
        return kind.model_validate(sent, context=settings)
    except ValidationError as error:
        problems = [problem | {"loc": ("body", *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from None
