"""An event of the Responses API, added to the reply's draft."""

from collections.abc import Hashable

from probeserve.errors import quote
from probeserve.streams.completions import read_citations
from probeserve.streams.drafts import Call, Draft, Item, TextField
from probeserve.streams.fields import Fields, strings_in, unreadable

# By the type of a part, or the subject of an event.
_TEXTS: dict[str, TextField] = {
    "output_text": "content",
    "refusal": "refusal",
    "reasoning_text": "reasoning_content",
    "reasoning_summary_text": "reasoning_content",
    "summary_text": "reasoning_content",
}
_ARGUMENTS = ("function_call_arguments", "custom_tool_call_input")
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_MEDIA = ("response.audio.delta", "response.image_generation_call.partial_image")


def is_event(chunk: Fields) -> bool:
    return chunk.kind.startswith("response.") or chunk.kind in ("error", "keepalive")


def read_event(event: Fields, draft: Draft) -> None:
    subject, _, stage = event.kind.removeprefix("response.").partition(".")
    at = event.index("output_index")
    place = at, event.index("content_index"), event.index("summary_index")
    if event.kind in _MEDIA:
        raise unreadable(f"the event {quote(event.kind)}", event.kind)
    if event.kind == "error":
        event.left.clear()  # the provider's words, and not the model's
    elif "response" in event.left:
        _read_response(event.open("response"), draft)
    elif subject == "output_item":
        _read_item(event.open("item"), at, draft)
    elif "part" in event.left:
        _read_part(event.open("part"), place, draft)
    elif subject in _TEXTS:
        draft.add_text(place, _TEXTS[subject], event.text("delta"))
        draft.repeat_text(place, _TEXTS[subject], event.text("text") + event.text("refusal"))
        read_citations(event.take("annotation"), draft)
    elif subject in _ARGUMENTS and stage == "delta":
        draft.open(at, Call()).arguments += event.text("delta")
    elif subject in _ARGUMENTS:
        _repeat_call(event, at, draft)
    elif "_call" in subject:
        _read_tool_event(event, subject, draft.open(at, Item()))
    if event.kind in _ENDS:
        draft.end()
    elif stage == "done" and (subject == "output_item" or subject in _TEXTS):
        draft.end_touched()


def _read_response(response: Fields, draft: Draft) -> None:
    for at, item in enumerate(response.each("output")):
        _read_item(item, at, draft)
    draft.repeat_text("output_text", "content", response.text("output_text"))
    response.left.clear()  # the rest repeats the request, or says how it went


def _read_item(item: Fields, at: int | None, draft: Draft) -> None:
    if item.kind in ("message", "reasoning"):
        for index, part in enumerate(item.each("summary")):
            _read_part(part, (at, None, index), draft)
        for index, part in enumerate(item.each("content")):
            _read_part(part, (at, index, None), draft)
    elif item.kind in ("function_call", "custom_tool_call"):
        _repeat_call(item, at, draft)
    else:
        tool = draft.open(at, Item())
        tool.latest = dict(item.left)
        for _, text in strings_in(item.left):
            tool.repeat(text)
        item.left.clear()


def _read_part(part: Fields, place: Hashable, draft: Draft) -> None:
    if field := _TEXTS.get(part.kind):
        draft.repeat_text(place, field, part.text("text") + part.text("refusal"))
        read_citations(part.take("annotations"), draft)


def _repeat_call(sent: Fields, at: int | None, draft: Draft) -> None:
    """A call from its start. If it is not what came in pieces, both are checked."""
    name, arguments = sent.text("name"), sent.text_or_json("arguments") + sent.text("input")
    call = draft.open(at, Call())
    if not (arguments.startswith(call.arguments) and (name or call.name).startswith(call.name)):
        call = draft.open((at, name or call.name, arguments), Call(name or call.name))
    call.id = sent.text("call_id") or call.id
    call.name, call.arguments = name or call.name, arguments


def _read_tool_event(event: Fields, subject: str, item: Item) -> None:
    command = event.index("command_index")
    for path, text in strings_in(event.take("delta")):
        item.extend((subject, command, path), text)
    for _, text in strings_in(event.left):
        item.repeat(text)
    event.left.clear()
