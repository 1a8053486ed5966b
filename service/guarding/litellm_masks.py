"""A mask in the terms that LiteLLM applies, or the reason why it cannot.

LiteLLM takes back a list of texts, or a request's whole conversation. It takes no tool calls, and
drops a stream's changes in silence. Its body does not say which it will do, so its config must.
"""

from collections import Counter
from typing import Any

from probeserve.errors import InvalidInput
from schemas.litellm import LiteLLMReply, LiteLLMRequest
from service.guarding.litellm import Object

APPLIES_MASKS = "x-probeserve-applies-masks"


def rewriting(
    body: LiteLLMRequest, applies_masks: bool, sent: list[Object], masked: list[Object]
) -> LiteLLMReply:
    """`sent` is what was checked. An error's message is for the end user."""
    is_reply = body.input_type == "response"
    if not applies_masks:
        way_on = "Ask again without streaming. If that fails too, the" if is_reply else "The"
        raise _cannot(f"this call. {way_on} proxy is not set up for masks ({APPLIES_MASKS}).")
    # Texts come first: from a conversation, LiteLLM builds a request anew, and may lose blocks.
    if texts := _as_texts(body.texts or [], sent, masked):
        return LiteLLMReply(action="GUARDRAIL_INTERVENED", texts=texts)
    if is_reply:
        raise _cannot("a reply's tool calls.")
    if sent != body.structured_messages or not all(isinstance(m.get("role"), str) for m in sent):
        raise _cannot("a request of this shape. Remove personal or private details from it.")
    return LiteLLMReply(action="GUARDRAIL_INTERVENED", structured_messages=masked)


def _cannot(what: str) -> InvalidInput:
    reason = f"it holds text that must be masked, and LiteLLM cannot mask {what}"
    return InvalidInput("mask_unsupported", reason)


def _as_texts(texts: list[str], sent: list[Object], masked: list[Object]) -> list[str] | None:
    """None unless putting these in the place of `texts` makes every change, and no other."""
    before, after = _texts_in(sent), _texts_in(masked)
    changes = {old: new for old, new in zip(before, after, strict=True) if old != new}
    in_messages, in_list = Counter(before), Counter(texts)
    are_listed = all(in_list[old] == in_messages[old] for old in changes)
    if not are_listed or [_changed(message, changes) for message in sent] != masked:
        return None
    return [changes.get(text, text) for text in texts]


def _texts_in(messages: list[Object]) -> list[str]:
    contents = (message.get("content") for message in messages)
    parts = (part for own in contents for part in (own if isinstance(own, list) else [own]))
    found = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in found if isinstance(text, str)]


def _changed(message: Object, changes: dict[str, str]) -> Object:
    def change(part: Any) -> Any:
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            return part | {"text": change(part["text"])}
        return changes.get(part, part) if isinstance(part, str) else part

    if not (content := message.get("content")):
        return message
    is_list = isinstance(content, list)
    return message | {"content": list(map(change, content)) if is_list else change(content)}
