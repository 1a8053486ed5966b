"""A guard as LiteLLM's `generic_guardrail_api` calls it."""

import json
from typing import Any, cast

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError

from probeserve.errors import InvalidInput, TooLarge
from schemas.base import Name
from schemas.guards import CheckReply
from schemas.litellm import LiteLLMReply, LiteLLMRequest
from schemas.settings import Settings
from service.guarding.checker import Check
from service.guarding.litellm import check_of
from service.guarding.litellm_masks import APPLIES_MASKS, rewriting
from service.http.access import caller_of
from service.http.bodies import LARGE_BYTES, parse_body
from service.http.hangups import while_connected
from service.routes.context import Context

router = APIRouter(prefix="/v1/guards", tags=["guards"])

_BODY = {"content": {"application/json": {"schema": LiteLLMRequest.model_json_schema()}}}
_TOO_LONG = "Shorten the conversation, or start a new one."
_ADVICE = {  # by the code of a rule's failure
    "content_unsupported": "Send only text, without images, audio or files.",
    "text_too_large": _TOO_LONG,
    "text_too_long": _TOO_LONG,
    "too_many_messages": _TOO_LONG,
}


@router.post(
    "/{name}/beta/litellm_basic_guardrail_api",
    response_model=LiteLLMReply,
    openapi_extra={"requestBody": {"required": True, **_BODY}},
)
async def check_for_litellm(name: Name, request: Request, context: Context) -> Response:
    """LiteLLM's generic guardrail API. A body that cannot be read fails the guard's rules."""
    raw = await request.body()
    applies_masks = request.headers.get(APPLIES_MASKS, "").lower() == "true"
    answer = LiteLLMReply(action="NONE")

    def apply_mask(masked: Any) -> None:
        nonlocal answer
        assert body
        answer = rewriting(body, applies_masks, cast(list[Any], asked.sent), masked)

    arguments = raw, caller_of(request.scope), context.settings
    with while_connected(request):
        guard = await context.policies.find_together(name)
        is_small = len(raw) < LARGE_BYTES
        body, asked = _read(*arguments) if is_small else await context.off_loop(_read, *arguments)
        asked.apply_mask = apply_mask
        reply = await context.checker.check(guard, asked)
    if reply.action == "block":
        reason = _reason(reply, is_reply=asked.metadata.get("input_type") == "response")
        answer = LiteLLMReply(action="BLOCKED", blocked_reason=f"{reason} Reference: {reply.id}")
    # What was sent may hold half a surrogate pair, which only JSON's escapes can carry.
    return Response(json.dumps(answer.model_dump(exclude_none=True)), media_type="application/json")


def _read(raw: bytes, caller: str, settings: Settings) -> tuple[LiteLLMRequest | None, Check]:
    """It refuses nothing: LiteLLM would fail the call, even for a guard in shadow mode."""
    try:
        body = parse_body(raw, LiteLLMRequest, settings)
    except (InvalidInput, TooLarge, RequestValidationError):
        body = None
    if not isinstance(body, LiteLLMRequest):
        return None, Check([], caller)  # with no messages, every rule fails with `invalid_request`
    return body, check_of(body, caller, is_large=len(raw) >= LARGE_BYTES)


def _reason(reply: CheckReply, is_reply: bool) -> str:
    """For the end user, who must learn nothing that helps to get round a probe."""
    subject = "reply" if is_reply else "request"
    if reply.error and reply.error.code == "mask_unsupported":
        return f"The {subject} was blocked because {reply.error.message}"
    if reply.error:
        advice = _ADVICE.get(reply.error.code, "Try again later, or start a new conversation.")
        return f"The {subject} was blocked because it could not be checked. {advice}"
    if is_reply:
        return "The reply was blocked by a safety check. Try again, or ask in another way."
    advice = "To go on, remove the message that was blocked, or start a new conversation."
    return f"The request was blocked by a safety check. {advice}"
