"""Who may call what. It is decided before any of the body is read."""

import hashlib
import ipaddress
import re
import secrets
from collections.abc import Sequence

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from probeserve.errors import Forbidden, ProbeserveError, Unauthorized, quote
from schemas.settings import Settings
from service.http.errors import reply

PUBLIC = re.compile(r"/(healthz|readyz|docs|openapi\.json|static/(\w+/)?[\w.-]+)?")
_LITELLM = re.compile(r"/v1/guards/[^/]+/beta/litellm_basic_guardrail_api")
_SCORING = re.compile(
    rf"/v1/(score|moderations|probes/[^/]+/predict|guards/[^/]+/check)|{_LITELLM.pattern}"
)
_CALLER = "probeserve.caller"


def caller_of(scope: Scope) -> str:
    """The same for requests with one key, and for all if the service has no keys."""
    return str(scope.get(_CALLER, ""))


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
            except ProbeserveError as error:
                await reply(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        if PUBLIC.fullmatch(scope["path"]):
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if "x-api-key" in headers and _LITELLM.fullmatch(scope["path"]):
            key = headers["x-api-key"]
        elif scheme.lower() != "bearer":
            raise Unauthorized("key_missing", "send the header Authorization: Bearer KEY")
        scope[_CALLER] = hashlib.blake2b(key.strip().encode(), digest_size=16).hexdigest()
        if _is_among(key, self._settings.api_keys):
            return
        if not _is_among(key, self._settings.score_keys):
            raise Unauthorized("key_unknown", "this key is not one of the service's")
        if scope["method"] != "POST" or not _SCORING.fullmatch(scope["path"]):
            reason = (
                "this key may only call /v1/score, /predict, /v1/moderations and a guard's check"
            )
            raise Forbidden("key_only_scores", reason)

    def _check_origin(self, headers: Headers) -> None:
        """Without keys, any web page could call us, directly or by pointing its own name here."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._settings.allow_no_key and not is_loopback(re.sub(r":\d+$", "", host)):
            reason = f"with no key set, only localhost is served; received the host {quote(host)}"
            raise Forbidden("host_refused", reason)
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            reason = f"with no key set, other web origins are refused; received {quote(origin)}"
            raise Forbidden("origin_refused", reason)


def _is_among(key: str, keys: Sequence[SecretStr]) -> bool:
    sent = key.strip().encode("latin-1")
    return any(secrets.compare_digest(sent, own.get_secret_value().encode()) for own in keys)
