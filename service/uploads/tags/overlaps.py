"""Tags of one label that overlap, as where two annotators marked the same passage."""

from probeserve.errors import quote
from probeserve.tags.strings import Place, in_order
from probeserve.types import Advice, Tag
from service.uploads.cells import invalid

_MERGE = Advice(option="tag_overlaps", value="merge")


def without_overlaps(tags: list[Tag], may_merge: bool) -> list[Tag]:
    """Those of different labels stay, for a row's own checks to refuse."""
    kept: list[Tag] = []
    for tag in in_order(tags):
        if not (kept and _overlap(last := kept[-1], tag)):
            kept.append(tag)
        elif may_merge:
            kept[-1] = last | {"end": max(last["end"], tag["end"])}
        else:
            both = " and ".join(f"at {one['start']} to {one['end']}" for one in (last, tag))
            raise invalid(f"the tags {quote(tag['label'])} {both} overlap", _MERGE)
    return kept


def _overlap(one: Tag, later: Tag) -> bool:
    is_alike = one["label"] == later["label"] and Place.of(one) == Place.of(later)
    return is_alike and later["start"] < one["end"]
