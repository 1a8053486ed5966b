"""A chunk of the chat completions API, added to its choices' drafts."""

from collections import defaultdict
from collections.abc import Hashable

from probeserve.streams.drafts import Call, Draft
from probeserve.streams.fields import Fields, strings_in


def read_chunk(chunk: Fields, drafts: defaultdict[int, Draft]) -> None:
    for choice in chunk.each("choices"):
        draft, delta = drafts[choice.index("index") or 0], choice.open("delta")
        _read_reasoning(delta, draft)
        draft.add_text(0, "content", delta.text("content") + choice.text("text"))
        draft.add_text(0, "refusal", delta.text("refusal"))
        read_citations(delta.take("annotations"), draft)
        for call in delta.each("tool_calls"):
            _read_tool_call(call, draft)
        if delta.left.get("function_call"):
            _add_to(draft.open("function_call", Call()), delta.open("function_call"))
        if choice.take("finish_reason"):  # until then, any of its calls may go on
            draft.end()


def read_citations(annotations: object, draft: Draft) -> None:
    """A caller shows their titles and addresses with the reply."""
    for _, text in strings_in(annotations):
        draft.repeat_text(("citation", text), "content", text)


def _read_reasoning(delta: Fields, draft: Draft) -> None:
    """Gateways send the same piece under several names."""
    pieces = []
    for holder in (delta, delta.open("provider_specific_fields")):
        pieces += [holder.text(name) for name in ("reasoning_content", "reasoning", "thinking")]
        for name in ("reasoning_details", "thinking_blocks"):
            pieces.append("".join(map(_text_of_block, holder.each(name))))
    for at, piece in enumerate(dict.fromkeys(filter(None, pieces))):
        draft.add_text(at, "reasoning_content", piece)


def _text_of_block(block: Fields) -> str:
    if block.kind in ("reasoning.encrypted", "redacted_thinking"):
        block.take("data")
    return block.text("text") + block.text("summary") + block.text("thinking")


def _read_tool_call(sent: Fields, draft: Draft) -> None:
    call_id = sent.text("id")
    key: Hashable = sent.index("index")
    if key is None:  # some servers number no call, and give an id only with its first piece
        key = call_id or draft.last_call
    draft.last_call = key
    call = draft.open(key, Call())
    call.id = call.id or call_id
    _add_to(call, sent.open("function"))
    _add_to(call, sent.open("custom"))


def _add_to(call: Call, piece: Fields) -> None:
    call.name += piece.text("name")
    call.arguments += piece.text_or_json("arguments") + piece.text_or_json("input")
