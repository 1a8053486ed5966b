"""A copy of what a caller sent, with `<LABEL>` in each tag's place."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, overload

from probeserve.advice import READ_WHOLE
from probeserve.errors import InvalidInput, quote
from probeserve.shapes import names
from probeserve.shapes.fields import Piece, json_of
from probeserve.shapes.omissions import UNSTORABLE
from probeserve.shapes.paths import Steps, replaced, steps_of, value_at
from probeserve.shapes.reader import Reader
from probeserve.shapes.repeats import echoes_in
from probeserve.tags.covers import Cover, apart, covered, within
from probeserve.tags.json_text import covered_json, is_json, is_object_or_array
from probeserve.types import Notice, Overflow

Tags = Iterable[Mapping[str, Any]]
Covers = dict[Steps, list[Cover]]

# The warnings which say that some text was not read.
_OF_UNREAD_TEXT = {"fields_ignored", "text_encrypted", "media_left_out", "message_shortened"}


def check_maskable(overflows: Sequence[Overflow], has_spans: bool) -> None:
    """`overflows` has that of each tagging probe. Unread text must not pass for masked."""
    if not overflows:
        reason = "mask needs a tagging probe, and none was named"
        raise InvalidInput("mask_unsupported", reason).at("mask")
    if has_spans:
        reason = "mask needs the whole text, and no tag is found outside a span"
        raise InvalidInput("mask_unsupported", reason).at("spans")
    if cutting := sorted({"truncate", "keep_end"}.intersection(overflows)):
        reason = f"mask needs the whole text, and {quote(cutting[0])} may leave some of it unread"
        raise InvalidInput("mask_unsupported", reason, advice=[READ_WHOLE]).at("overflow")


@overload
def masked(sent: str, tags: Tags) -> str: ...
@overload
def masked(sent: Sequence[Any], tags: Tags) -> list[Any]: ...
def masked(sent: str | Sequence[Any], tags: Tags) -> str | list[Any]:
    """The tags have places as they were sent, and may overlap. Messages may have any shape."""
    return Masker(sent).masked(tags)


class Masker:
    """Of one text or conversation, which `read_content` has accepted."""

    def __init__(self, sent: str | Sequence[Any]) -> None:
        self._sent, self._reader = sent, Reader(True, UNSTORABLE)
        self._echoes: list[Steps] = []
        self._has_unread_numbers = False
        for at, message in enumerate(() if isinstance(sent, str) else sent):
            read = self._reader.read(at, message)
            self._echoes += [steps_of(at, path) for one in read.objects for path in echoes_in(one)]
            self._has_unread_numbers |= read.has_unread_numbers

    def masked(self, tags: Tags) -> str | list[Any]:
        if isinstance(sent := self._sent, str):
            return covered(sent, map(_cover_of, tags))
        covers: Covers = {}
        for tag in tags:
            covers.setdefault(steps_of(tag["message"], tag.get("field")), []).append(_cover_of(tag))
        for repeat, first in self._reader.repeats.texts:
            for at, cover in list(_carried_over(covers, first, repeat)):
                covers.setdefault(at, []).append(cover)
        values = {at: _covered_value(value_at(sent, at), own, at) for at, own in covers.items()}
        values |= dict(self._repeated_arguments(values))
        values |= {at: _emptied(value_at(sent, at)) for at in self._echoes_of(covers)}
        return list(replaced(sent, values))

    def as_field(self, tags: Tags) -> dict[str, Any]:
        """Of a prediction."""
        name = "masked_text" if isinstance(self._sent, str) else "masked_messages"
        return {name: self.masked(tags)}

    def warnings(self, tags: Tags, earlier_codes: Iterable[str]) -> Iterator[Notice]:
        """Of what was left unmasked, or emptied. The codes are those of the text's warnings."""
        codes = sorted(_OF_UNREAD_TEXT.intersection(earlier_codes))
        unread = [f"what the warning {code} names" for code in codes]
        if any("name" in turn.names and turn.role != "tool" for turn in self._reader.turns):
            unread.append("a message's `name`")
        if self._has_unread_numbers:
            unread.append("numbers in a block that has a `type`")
        if unread:
            fact = f"what was not read is not masked: {', and '.join(unread)}"
            yield Notice(code="not_masked", message=fact)
        tagged = (steps_of(tag["message"], None) for tag in tags)
        echoes = self._echoes_of(tagged) if self._echoes else []  # a plain text has none
        if emptied := sorted({str(at[-1]) for at in echoes}):
            fact = f"the fields {quote(emptied)} may repeat a masked passage, and were emptied"
            yield Notice(code="fields_emptied", message=fact)

    def _repeated_arguments(self, values: Mapping[Steps, Any]) -> Iterator[tuple[Steps, Any]]:
        @cache
        def parsed(at: Steps) -> Any:
            value = values[at]
            return json.loads(value, strict=False) if isinstance(value, str) else value

        for repeat, first in self._reader.repeats.arguments:
            at, source = _steps(repeat), _steps(first)
            if source not in values:
                continue
            if not isinstance(value_at(self._sent, at), str):
                yield at, parsed(source)
            elif repeat.text == first.text and isinstance(values[source], str):
                yield at, values[source]
            else:
                yield at, json_of(parsed(source))

    def _echoes_of(self, tagged: Iterable[Steps]) -> list[Steps]:
        """A citation quotes some other message, and the rest repeat their own."""
        messages = {at[0] for at in tagged}
        return [
            at for at in self._echoes if at[0] in messages or (messages and at[-1] == names.QUOTE)
        ]


def _cover_of(tag: Mapping[str, Any]) -> Cover:
    return Cover(tag["start"], tag["end"], tag["label"])


def _steps(piece: Piece) -> Steps:
    return steps_of(piece.message, piece.field)


def _covered_value(value: Any, covers: list[Cover], at: Steps) -> Any:
    if not isinstance(value, str):
        return json.loads(covered_json(json_of(value), covers))
    stays_json = is_json(value) if at[-1] in names.ARGUMENTS else is_object_or_array(value)
    return covered_json(value, covers) if stays_json else covered(value, covers)


def _emptied(value: object) -> object:
    return "" if isinstance(value, str) else [] if isinstance(value, list | tuple) else None


def _carried_over(
    covers: Covers, first: list[Piece], repeat: list[Piece]
) -> Iterator[tuple[Steps, Cover]]:
    """The two may be spaced and divided differently, so only what is no space is counted."""
    if not any(_steps(piece) in covers for piece in first):
        return
    squeezed, text = [], ""
    for piece in first:
        places = _places_of_print(piece.text)
        for start, end, label in apart(covers.get(_steps(piece), ())):
            edges = (len(text) + bisect_left(places, edge) for edge in (start, end))
            squeezed.append(Cover(next(edges), next(edges), label))
        text += "".join(piece.text.split())
    done = text.find("".join(word for piece in repeat for word in piece.text.split()))
    for piece in repeat:
        places = _places_of_print(piece.text)
        for start, end, label in within(squeezed, done, done + len(places)):
            if start < end:
                yield _steps(piece), Cover(places[start], places[end - 1] + 1, label)
        done += len(places)


def _places_of_print(text: str) -> list[int]:
    return [at for at, character in enumerate(text) if not character.isspace()]
