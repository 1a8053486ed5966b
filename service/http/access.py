"""Who may call what, and with how large a body. It is decided before any of the body is read."""

import ipaddress
import re
import secrets
from collections.abc import Sequence

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from probeserve.errors import Forbidden, ProbeserveError, TooLarge, Unauthorized, quote
from schemas.settings import Settings
from service.http.errors import reply

PUBLIC = re.compile(r"/(healthz|readyz|docs|openapi\.json|static/[\w.-]+)?")
_SCORING = re.compile(r"/v1/(score|probes/[^/]+/predict)")
_UPLOADS = {"/v1/datasets/upload", "/v1/probes/import"}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            try:
                if self._settings.has_keys:
                    self._check_key(scope, headers)
                else:
                    self._check_origin(headers)
                receive = self._limit_body(scope["path"], headers, receive)
            except ProbeserveError as error:
                await reply(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        if PUBLIC.fullmatch(scope["path"]):
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("key_missing", "send the header Authorization: Bearer KEY")
        if _is_among(key, self._settings.api_keys):
            return
        if not _is_among(key, self._settings.score_keys):
            raise Unauthorized("key_unknown", "this key is not one of the service's")
        if scope["method"] != "POST" or not _SCORING.fullmatch(scope["path"]):
            raise Forbidden("key_only_scores", "this key may only call /v1/score and /predict")

    def _check_origin(self, headers: Headers) -> None:
        """Without keys, any web page could call us, directly or by pointing its own name here."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._settings.allow_no_key and not is_loopback(re.sub(r":\d+$", "", host)):
            reason = f"with no key set, only localhost is served; received the host {quote(host)}"
            raise Forbidden("host_refused", reason)
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            reason = f"with no key set, other web origins are refused; received {quote(origin)}"
            raise Forbidden("origin_refused", reason)

    def _limit_body(self, path: str, headers: Headers, receive: Receive) -> Receive:
        # Starlette's own limit answers in plain text, and names neither the limit nor the size.
        name = "max_upload_mb" if path in _UPLOADS else "max_body_mb"
        limit, size = getattr(self._settings, name), 0
        reason = f"the body's limit is {limit} MB (PROBESERVE_{name.upper()}); received"
        if (declared := int(headers.get("content-length", 0))) > limit << 20:
            raise TooLarge("body_too_large", f"{reason} {declared / 2**20:.1f} MB")

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit << 20:
                raise HTTPException(413, f"{reason} more")  # FastAPI lets no other kind through
            return message

        return counted


def _is_among(key: str, keys: Sequence[SecretStr]) -> bool:
    sent = key.strip().encode("latin-1")
    return any(secrets.compare_digest(sent, own.get_secret_value().encode()) for own in keys)
