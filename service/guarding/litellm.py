"""From LiteLLM's body to a check.

LiteLLM sends a request twice: as a conversation, and as lists of its texts, tool calls and images.
Either may hold what the other lacks. So we read the conversation, then what only the lists have.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from schemas.guards import MAX_METADATA_CHARS, Scalar
from schemas.litellm import LiteLLMRequest
from service.guarding.checker import Check
from store.guards.writing import digest_of

Object = dict[str, Any]

_OWNERS = {
    "user": "user_api_key_user_id",
    "end_user": "user_api_key_end_user_id",
    "team": "user_api_key_team_id",
    "org": "user_api_key_org_id",
    "key_alias": "user_api_key_alias",
}
_NO_QUESTION = {"role": "user", "content": ""}  # some templates refuse a reply that comes first
_MOST_MISSES = 32  # each reads the whole conversation; after that many, a text may be read twice


def check_of(body: LiteLLMRequest, caller: str, is_large: bool) -> Check:
    messages, is_reply = body.structured_messages or [], body.input_type == "response"
    # A reply may repeat an earlier turn, and must be read all the same.
    last_reply = [one for one in messages[-1:] if one.get("role") == "assistant"]
    known = last_reply if is_reply else messages
    texts = _other_texts(body.texts or [], known)
    images = _other_images(body.images or [], known)
    calls = _other_calls(body.tool_calls or [], known)
    content: list[Object] = [{"type": "text", "text": text} for text in texts]
    content += [{"type": "image_url", "image_url": {"url": url}} for url in images]
    if is_reply:
        messages = (messages or [_NO_QUESTION]) + _turn("assistant", content, calls)
    else:
        messages = _with_users(messages + _turn("assistant", [], calls), content)
    ids = _ids(body)
    counts = {
        "num_tools_unread": len(body.tools) if isinstance(body.tools, list) else 0,
        "num_roles_guessed": len(content) if known and not is_reply else 0,
    }
    metadata: dict[str, Scalar] = {**ids, **{key: count for key, count in counts.items() if count}}
    stream = _stream(ids) if is_reply else None
    return Check(messages or "", caller, metadata, stream, is_large)


def _with_users(messages: list[Object], parts: list[Object]) -> list[Object]:
    """They join a last turn of the user's, since some chat templates refuse two in a row."""
    last = messages[-1] if parts and messages else {}
    if last.get("role") != "user" or not isinstance(own := last.get("content"), str | list):
        return messages + _turn("user", parts, [])
    own = [{"type": "text", "text": own}] if isinstance(own, str) else own
    return [*messages[:-1], last | {"content": own + parts}]


def _turn(role: str, parts: list[Any], calls: list[Object]) -> list[Object]:
    if not (parts or calls):
        return []
    is_one_text = len(parts) == 1 and "text" in parts[0]
    turn = {"role": role, "content": parts[0]["text"] if is_one_text else parts or None}
    return [turn | {"tool_calls": calls} if calls else turn]


def _other_texts(texts: list[str], messages: list[Object]) -> list[str]:
    contents = (part.get("text") for part in _parts(messages))
    unmatched = Counter(text for text in contents if isinstance(text, str))
    inexact = [text for text in texts if text.strip() and not _take(unmatched, text)]
    # LiteLLM joins some of a message's texts into one.
    joined, start, others = "\0".join(unmatched.elements()), 0, list[str]()
    for text in inexact:
        if len(others) < _MOST_MISSES and (found := joined.find(text, start)) >= 0:
            start = found + len(text)
        else:
            others.append(text)
    return others


def _other_images(urls: list[str], messages: list[Object]) -> list[str]:
    images = (part.get("image_url") for part in _parts(messages))
    found = (image.get("url") if isinstance(image, dict) else image for image in images)
    known = {url for url in found if isinstance(url, str)}
    return [url for url in urls if url not in known]


def _other_calls(calls: list[Object], messages: list[Object]) -> list[Object]:
    known = (call for message in messages for call in _objects(message.get("tool_calls")))
    unmatched = Counter(map(_signature, known))
    return [call for call in calls if not _take(unmatched, _signature(call))]


def _signature(call: Object) -> str:
    """Without its name, which LiteLLM shortens in the conversation."""
    function = call.get("function")
    return repr((call.get("id"), function.get("arguments") if isinstance(function, dict) else None))


def _take(counts: Counter[str], key: str) -> bool:
    if is_there := counts[key] > 0:
        counts[key] -= 1
    return is_there


def _parts(messages: list[Object]) -> Iterator[Object]:
    for message in messages:
        content = message.get("content")
        yield from [{"text": content}] if isinstance(content, str) else _objects(content)


def _objects(sent: object) -> list[Object]:
    """What has another shape is left for `receive` to judge."""
    return [one for one in sent if isinstance(one, dict)] if isinstance(sent, list) else []


def _ids(body: LiteLLMRequest) -> dict[str, str]:
    owner = body.request_data if isinstance(body.request_data, dict) else {}
    sent = {
        "input_type": body.input_type,
        "call_id": body.litellm_call_id,
        "trace_id": body.litellm_trace_id,
        "model": body.model,
        **{key: owner.get(name) for key, name in _OWNERS.items()},
    }
    return {key: _storable(str(one)) for key, one in sent.items() if isinstance(one, str | int)}


def _storable(text: str) -> str:
    return text[:MAX_METADATA_CHARS].encode(errors="replace").decode().replace("\0", "?")


def _stream(ids: Mapping[str, str]) -> str | None:
    """LiteLLM's callers may choose a call's id, so it alone could join two people's replies."""
    if not ids.get("call_id"):
        return None
    return digest_of(*(ids.get(key, "") for key in ("call_id", "trace_id", *_OWNERS)))
