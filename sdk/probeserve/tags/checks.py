"""Known tags must lie within their text, and apart."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import cast

from probeserve.errors import InvalidInput, quote
from probeserve.shapes.reading import Reading
from probeserve.spans import check_edges
from probeserve.tags.strings import Place, in_order
from probeserve.types import Tag, TextSpan


def checked_tags(reading: Reading, sent: Sequence[Tag]) -> list[Tag]:
    """In order, and with places in our shape."""
    tags = in_order(_in_ours(reading, sent))
    for one, other in pairwise(tags):
        if Place.of(one) == Place.of(other) and other["start"] < one["end"]:
            fact = f"the tags {_described(one)} and {_described(other)} overlap"
            raise InvalidInput("tags_overlap", f"{fact}; a character may have only one tag")
    return tags


def _in_ours(reading: Reading, sent: Sequence[Tag]) -> Iterator[Tag]:
    for at, tag in enumerate(sent):
        span = cast(TextSpan, {key: value for key, value in tag.items() if key != "label"})
        try:
            check_edges(reading.string_as_sent(span), span)
        except InvalidInput as error:
            reason = error.message.replace("span", "tag")
            raise InvalidInput("tag_invalid", f"in tags[{at}], {reason}") from None
        yield cast(Tag, {**(reading.span_in_ours(span) or span), "label": tag["label"]})


def _described(tag: Tag) -> str:
    return f"{quote(tag['label'])} at {tag['start']} to {tag['end']}"
