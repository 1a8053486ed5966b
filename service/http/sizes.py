"""How large a body may be, and all those in memory together. Counted as their bytes arrive."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from probeserve.errors import Overloaded, TooLarge
from schemas.settings import Settings
from service.http.bodies import LARGE_BYTES
from service.http.errors import reply

_UPLOADS = {"/v1/datasets/upload", "/v1/probes/import"}  # which go to disk


class BodySizes:
    """Starlette's own limit answers in plain text, and names neither the limit nor the size."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._num_held = app, settings, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_upload = scope["path"] in _UPLOADS
        name = "max_upload_mb" if is_upload else "max_body_mb"
        limit = getattr(self._settings, name)
        size = held = 0
        reason = f"the body's limit is {limit} MB (PROBESERVE_{name.upper()}); received"
        if (declared := int(Headers(scope=scope).get("content-length", 0))) > limit << 20:
            error = TooLarge("body_too_large", f"{reason} {declared / 2**20:.1f} MB")
            await reply(error)(scope, receive, send)
            return

        # FastAPI lets no other kind of error through.
        async def counted() -> Message:
            nonlocal size, held
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit << 20:
                raise HTTPException(TooLarge.status, f"{reason} more")
            if size > max(held, LARGE_BYTES) and not is_upload:
                self._num_held += size - held
                held = size
                if self._num_held > max(self._settings.max_bodies_mb << 20, held):
                    busy = "other large requests fill PROBESERVE_MAX_BODIES_MB; try again"
                    raise HTTPException(Overloaded.status, busy)
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._num_held -= held
