"""A conversation through the model's chat template, keeping track of who said what."""

import hashlib
import json
import re
import uuid
from bisect import bisect_right
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from jinja2 import TemplateError

from probeserve.errors import InvalidInput
from probeserve.tokens.vocabulary import Token, Vocabulary
from probeserve.types import Message

# Some templates write today's date, which would move a conversation's score from day to day.
# Only plain data can be passed to a template, so the stopped clock is a macro.
_DATE_PARTS = "".join(
    f" | replace('%{code}', '{datetime(2025, 1, 1):%{code}}')"
    for code in [*"aAbBdeFHIjmMpSTyYzZ", "-d", "-m"]
)
_STOP_THE_CLOCK = "{% macro strftime_now(f) %}{{ f" + _DATE_PARTS + " }}{% endmacro %}\n"


def template_digest(tokenizer: Any) -> str:
    return hashlib.sha256(json.dumps(tokenizer.chat_template, sort_keys=True).encode()).hexdigest()


class _Placement(NamedTuple):
    """Where a message's content stands in the rendered string."""

    start: int
    end: int
    message: int
    shift: int  # rendered offset minus offset in the content


def _render(tokenizer: Any, messages: Sequence[Message]) -> tuple[str, list[_Placement]]:
    # The template sees markers, so content cannot steer it. Outer whitespace is left
    # for the template to keep or trim.
    marker = uuid.uuid4().hex
    stand_ins = []
    for index, message in enumerate(messages):
        content = message["content"]
        if core := content.strip():
            content = content.replace(core, f"{marker}{index};", 1)
        stand_ins.append({"role": message["role"], "content": content})
    try:
        template = _STOP_THE_CLOCK + tokenizer.get_chat_template()
        skeleton = tokenizer.apply_chat_template(stand_ins, chat_template=template, tokenize=False)
    except TemplateError as error:
        reason = f"the model's chat template refuses these messages: {error}"
        raise InvalidInput("conversation_refused", reason) from error

    rendered, *rest = re.split(rf"{marker}(\d+);", skeleton)
    placements = []
    for number, following in zip(rest[::2], rest[1::2], strict=True):
        content = messages[int(number)]["content"]
        core, start = content.strip(), len(rendered)
        indent = len(content) - len(content.lstrip())
        placements.append(_Placement(start, start + len(core), int(number), start - indent))
        rendered += core + following
    return rendered, placements


def tokenize_conversation(
    tokenizer: Any,
    vocabulary: Vocabulary,
    messages: Sequence[Message],
    roles: Collection[str] | None,
) -> list[Token]:
    """The template's own tokens are read but not pooled, nor are messages outside `roles`."""
    if not tokenizer.chat_template:
        raise InvalidInput("no_chat_template", "the model has no chat template; send plain text")
    rendered, placements = _render(tokenizer, messages)
    ends = [placement.end for placement in placements]
    tokens = []
    for token in vocabulary.tokenize_template(rendered):
        index = bisect_right(ends, token.start)
        if index == len(placements) or token.end <= placements[index].start:
            tokens.append(token._replace(pooled=False))
            continue
        place = placements[index]
        pieces = [token]
        if token.id in vocabulary.control_ids:
            typed = vocabulary.tokenize_text(rendered[token.start : token.end])
            pieces = [Token(t.id, token.start + t.start, token.start + t.end) for t in typed]
        pooled = roles is None or messages[place.message]["role"] in roles
        for piece in pieces:
            start, end = (min(max(at, place.start), place.end) for at in (piece.start, piece.end))
            tokens.append(
                Token(piece.id, start - place.shift, end - place.shift, place.message, pooled)
            )
    return tokens
