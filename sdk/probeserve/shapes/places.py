"""Between places in our messages and places in those that were sent."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any

from probeserve.shapes.fields import Piece
from probeserve.shapes.turns import Origins
from probeserve.spans import check_edges, named_string
from probeserve.types import TextSpan

Place = dict[str, Any]  # a peak, a tag, or an explanation's span
_SentString = tuple[Piece, int, str | None, int]  # with its message, field and offset in ours

# As `tokens` names messages in its warnings and errors.
_NUMBERS = re.compile(r"\bmessage (\d+)|\bmessages \[([\d, ]+?)(, \.\.\.)?\]")


class Places:
    def __init__(self, origins: list[Origins], openers: list[int], num_sent: int) -> None:
        """`origins` and `openers` have an entry for each of our messages."""
        self._origins, self._num_sent = origins, num_sent
        self._starts: dict[tuple[int, str | None], list[int]] = {}
        # For each of ours, the sent messages that it holds, with the first string of each.
        self._sources: list[dict[int, str | None]] = []
        for own, opener in zip(origins, openers, strict=True):
            firsts: dict[int, str | None] = {}
            for piece in (piece for pieces in own.values() for piece in pieces):
                firsts.setdefault(piece.message, _field_of(piece))
            self._sources.append(dict(sorted(firsts.items())) or {opener: None})
        self._shares = Counter(sent for sources in self._sources for sent in sources)

    @property
    def are_unchanged(self) -> bool:
        return len(self._origins) == self._num_sent and all(
            [*self._sources[at]] == [at] and [_field_of(piece) for piece in pieces] == [field]
            for at, own in enumerate(self._origins)
            for field, pieces in own.items()
        )

    @property
    def num_message_scores(self) -> int:
        return self._shares.total()

    def prediction_as_sent(self, prediction: Mapping[str, Any]) -> dict[str, Any]:
        found = dict(prediction)
        for one, several, convert in (
            ("peak", "peaks", self._as_sent),
            ("explanation", "explanations", self._explanation),
        ):
            if found.get(one):
                found[one] = convert(found[one])
            if found.get(several):
                found[several] = {label: convert(own) for label, own in found[several].items()}
        if found.get("tags"):
            found["tags"] = self.tags_as_sent(found["tags"])
        if found.get("messages"):
            found["messages"] = [one for own in found["messages"] for one in self._scores(own)]
        if error := found.get("error"):
            found["error"] = error | {"message": self.renumbered(error["message"])}
        return found

    def tags_as_sent(self, tags: Iterable[Mapping[str, Any]]) -> list[Place]:
        """A tag that crosses from one sent string into the next becomes one in each."""
        return [one for tag in tags for one in self._divided(tag) if one["start"] < one["end"]]

    def renumbered(self, text: str) -> str:
        """A warning or an error about our messages, with the numbers of those that were sent."""

        def numbers(found: re.Match[str]) -> str:
            if found[1]:
                return f"message {self._sent_in(int(found[1]))[0]}"
            sent = {one for at in found[2].split(",") for one in self._sent_in(int(at))}
            listed = sorted(sent)[:10]
            more = ", ..." if found[3] or len(listed) < len(sent) else ""
            return f"messages [{', '.join(map(str, listed))}{more}]"

        return _NUMBERS.sub(numbers, text)

    def span_in_ours(self, span: TextSpan) -> TextSpan:
        piece, at, field, start = self._find(span)
        check_edges(piece.text, span)
        moved = TextSpan(start=start + span["start"], end=start + span["end"], message=at)
        return moved if field is None else moved | {"field": field}

    def string_as_sent(self, span: TextSpan) -> str:
        return self._find(span)[0].text

    def _find(self, span: TextSpan) -> _SentString:
        return named_string(span, self._num_sent, self._sent_strings.__getitem__)

    @cached_property
    def _sent_strings(self) -> list[dict[str | None, _SentString]]:
        """For each sent message, by their fields."""
        found: list[dict[str | None, _SentString]] = [{} for _ in range(self._num_sent)]
        for at, own in enumerate(self._origins):
            for field, pieces in own.items():
                for piece, start in zip(pieces, self._starts_of(at, field), strict=True):
                    found[piece.message][_field_of(piece)] = piece, at, field, start
        # With no field, a span is in the message's plain content, whatever its shape calls that.
        for strings in found:
            for plain in strings.keys() & {"value", "data.content", "kwargs.content"}:
                strings.setdefault(None, strings[plain])
        return found

    def _sent_in(self, at: int) -> list[int]:
        """A watched reply comes after the messages."""
        beyond = at - len(self._sources)
        return [self._num_sent + beyond] if beyond >= 0 else list(self._sources[at])

    def _starts_of(self, at: int, field: str | None) -> list[int]:
        if (at, field) not in self._starts:
            lengths = (len(piece.text) + 1 for piece in self._origins[at][field][:-1])
            self._starts[at, field] = list(accumulate(lengths, initial=0))
        return self._starts[at, field]

    def _as_sent(self, place: Place) -> Place:
        """It may cross from one sent string into the next. The one with most of it has it."""
        return max(self._divided(place), key=lambda one: one["end"] - one["start"])

    def _divided(self, place: Mapping[str, Any]) -> Iterator[Place]:
        at, field = place["message"], place.get("field")
        if at >= len(self._origins) or field not in self._origins[at]:
            yield {**place, "message": self._sent_in(at)[-1]}
            return
        pieces, starts = self._origins[at][field], self._starts_of(at, field)
        start, end = place["start"], place["end"]
        rest = {key: value for key, value in place.items() if key != "field"}
        for k in range(bisect_right(starts, start) - 1, bisect_right(starts, max(start, end - 1))):
            edges = {
                "start": max(start - starts[k], 0),
                "end": min(end - starts[k], len(pieces[k].text)),
            }
            yield rest | edges | _named(pieces[k].message, _field_of(pieces[k]))

    def _explanation(self, explanation: dict[str, Any]) -> dict[str, Any]:
        return explanation | {"spans": list(map(self._as_sent, explanation["spans"]))}

    def _scores(self, scores: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for sent, field in self._sources[scores["message"]].items():
            yield scores | _named(sent, field if self._shares[sent] > 1 else None)


def _field_of(piece: Piece) -> str | None:
    return None if piece.field == "content" else piece.field


def _named(message: int, field: str | None) -> Place:
    return {"message": message} if field is None else {"message": message, "field": field}
