"""Which column holds what: as the caller says, or by the names that people usually give them."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from probeserve.errors import InvalidInput, first_of, listed, quote
from probeserve.option_lists import read_list
from probeserve.types import Advice
from schemas.uploads import NONE, UploadOptions
from service.uploads.table import READ_NO_LABELS, is_prose, unsupported

# For each role, groups of names from the surest down. Two matches in one group are ambiguous.
_USUAL = {
    "text": [
        "text messages",
        "review sentence comment content message body tweet document abstract claim prompt "
        "input sequence conversation article post utterance statement question",
        "conversations",
    ],
    "response": [],
    "label": ["label", "labels class category target sentiment y liked toxic rating score"],
    "id": ["id", "rowid uid uuid"],
    "split": ["split"],
    "group": ["group", "groupid"],
}
TAG_NAMES = ("tags", "spans", "entities", "ents", "nertags", "ner", "nerlabels", "biotags")
SPAN_COLUMNS = {f"span{part}": part for part in ("start", "end", "message", "field")}
_SWITCHABLE = ("id", "split", "group", "tags")
_ALL_OTHERS = "*"
_INDEX = re.compile(r"|unnamed\d+|index|indexlevel\d+|idx|no|nr|row")


class ColumnRoles(NamedTuple):
    """Positions in the header."""

    single: dict[str, int]
    categories: list[int]
    span: dict[str, int]
    guessed: list[str]  # the roles that went to the one column left
    unread_tags: Sequence[int] = ()  # tags that were passed over for the labels
    pair: Sequence[int] = ()
    kept: Sequence[int] = ()  # as metadata

    @property
    def by_role(self) -> dict[str, Sequence[int]]:
        several = {"labels": self.categories, "pair": self.pair, "span": [*self.span.values()]}
        return {role: [at] for role, at in self.single.items()} | several

    @property
    def taken(self) -> set[int]:
        return set(chain.from_iterable(self.by_role.values()))


def name_of(header: Sequence[str], at: int) -> str:
    return header[at] or str(at)


def reference_to(header: Sequence[str], at: int) -> str:
    """What an option takes for it. A name that is a number, or is shared, would choose another."""
    is_unique = header[at] and header.count(header[at]) == 1
    return header[at] if is_unique and position_of(header[at]) is None else str(at)


def simplify(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name if name is not None else "")).casefold()


def position_of(option: str | None) -> int | None:
    return int(option) if option and re.fullmatch(r"[0-9]{1,6}", option) else None


def names_text(cells: Sequence[object], options: UploadOptions) -> bool:
    """Whether a row looks like a header, by holding the text column's name."""
    if options.text_column and position_of(options.text_column) is None:
        return simplify(options.text_column) in map(simplify, cells)
    return any(simplify(cell) in " ".join(_USUAL["text"]).split() for cell in cells)


def is_usual(name: object, role: str) -> bool:
    return simplify(name) in " ".join(_USUAL[role]).split()


def named_columns(options: UploadOptions) -> dict[str, str]:
    """Each, with an option that names it."""
    single = [f"{role}_column" for role in (*_USUAL, "tags")]
    found = {name: option for option in single if (name := getattr(options, option))}
    for option in ("label_columns", "pair_columns", "keep_columns"):
        found |= dict.fromkeys(read_list(getattr(options, option)), option)
    found.pop(_ALL_OTHERS, None)
    return found


def is_off(header: Sequence[str], options: UploadOptions, role: str) -> bool:
    is_none = role in _SWITCHABLE and getattr(options, f"{role}_column") == NONE
    return is_none and NONE not in header


def chooser(options: UploadOptions) -> Callable[[str], bool]:
    """Says whether a column of that name could get a role."""
    given = named_columns(options)
    usual = " ".join(chain.from_iterable(_USUAL.values())).split()
    known = {*map(simplify, given), *usual, *SPAN_COLUMNS, *TAG_NAMES, "tokens"}
    known |= {simplify(path[: dot.start()]) for path in given for dot in re.finditer(r"\.", path)}
    return lambda name: simplify(name) in known or not {"text", "label"}.isdisjoint(words_of(name))


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(simplify(name)))


def assign(
    header: Sequence[str], options: UploadOptions, settled: dict[str, int] | None = None
) -> ColumnRoles:
    """`header` has an empty name for a column without one. `settled` has the roles of tags."""
    if not settled:
        _refuse_label_studio(header, options)
    categories = _look_up_all(header, options, "label_columns") if options.labelled else []
    pair = _look_up_all(header, options, "pair_columns")
    if options.pair_columns and len(pair) != 2:
        raise refusal(header, "pair_columns", f"a pair needs two columns; received {len(pair)}")
    seeks_label = options.labelled and not (categories or pair)
    seeks_label &= bool(options.label_column) or not options.labels_optional
    roles = [role for role in _USUAL if role != "label" or seeks_label]
    roles = [role for role in roles if not is_off(header, options, role)]
    given = {role: getattr(options, f"{role}_column") for role in roles}
    found = {role: look_up(header, name, f"{role}_column") for role, name in given.items() if name}
    if found.get("text") in pair:  # the pair's cells are whole texts
        del found["text"]
        roles.remove("text")
    for role in ("label", "response"):
        if role in found and found[role] == found.get("text"):
            raise refusal(header, f"{role}_column", f"the text and the {role} are the same column")

    found |= settled or {}

    def free() -> list[int]:
        taken = {*found.values(), *categories, *pair}
        return [at for at, name in enumerate(header) if at not in taken and not is_index(name)]

    for role in roles:
        if role not in found and (matches := by_name(header, free(), role)):
            if len(matches) > 1:
                names = listed(header[at] for at in matches)
                raise refusal(header, f"{role}_column", f"the {role} could be in any of {names}")
            found[role] = matches[0]

    guessed: list[str] = []
    missing = [role for role in ("text", "label") if role in roles and role not in found]
    for role in [] if pair else missing:
        is_only_column = role == "text" and len(header) == 1 and not found
        rest = [0] if is_only_column else [at for at in free() if "id" not in words_of(header[at])]
        if len(rest) == 1:
            found[role] = rest[0]
            if header[0] or not is_only_column:
                guessed.append(role)
        elif rest or role == "text":
            raise refusal(header, f"{role}_column", f"no column has a usual name for the {role}")
    span = span_columns(header) if options.spans and not pair else {}
    return ColumnRoles(found, categories, span, guessed, pair=pair)


def with_kept(header: Sequence[str], roles: ColumnRoles, options: UploadOptions) -> ColumnRoles:
    if (options.keep_columns or "").strip() != _ALL_OTHERS:
        return roles._replace(kept=_look_up_all(header, options, "keep_columns"))
    last = max((at for at, name in enumerate(header) if name), default=len(header) - 1)
    others = set(range(last + 1)) - roles.taken  # without any padding
    unshown = {at for role, at in roles.single.items() if role in ("group", "split")}  # in results
    return roles._replace(kept=sorted(others | unshown))


def _look_up_all(header: Sequence[str], options: UploadOptions, option: str) -> list[int]:
    """Pieces that are no column by themselves are joined again, for a name that has commas."""
    pieces, found = read_list(getattr(options, option)), []
    while pieces:
        joined = (",".join(pieces[:size]) for size in range(1, min(len(pieces), 10) + 1))
        size = next((size for size, name in enumerate(joined, 1) if matching(header, name)), 1)
        found.append(look_up(header, ",".join(pieces[:size]), option))
        del pieces[:size]
    return list(dict.fromkeys(found))


def _refuse_label_studio(header: Sequence[str], options: UploadOptions) -> None:
    is_export = "annotations" in header and any(name.startswith("data.") for name in header)
    is_label_elsewhere = options.label_columns or options.label_column not in (None, "annotations")
    if is_export and "total_annotations" in header and options.labelled and not is_label_elsewhere:
        layout = "a Label Studio export, with the labels inside each row's annotations"
        raise unsupported(layout, "export it as CSV or JSON-MIN", READ_NO_LABELS)


def by_name(header: Sequence[str], free: list[int], role: str) -> list[int]:
    """The columns in the surest group that has any."""
    groups = [
        [at for at in free if simplify(header[at]) in names.split()] for names in _USUAL[role]
    ]
    if role in ("text", "label"):  # such as review_text and claim_label; label_text is a label
        words = {at: words_of(header[at]) for at in free}
        wanted = (at for at in free if role in words[at])
        groups.insert(2, [at for at in wanted if role == "label" or "label" not in words[at]])
    return next(filter(None, groups), [])


def span_columns(header: Sequence[str]) -> dict[str, int]:
    """Such as `span_start`, or the `span.start` that a nested object becomes."""
    found = {SPAN_COLUMNS.get(simplify(name), ""): at for at, name in enumerate(header)}
    found.pop("", None)
    return found if {"start", "end"} <= found.keys() else {}


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def matching(header: Sequence[str], name: str) -> list[int]:
    if (at := position_of(name)) is not None and at < len(header):
        return [at]
    if header.count(name) == 1:
        return [header.index(name)]
    return [at for at, other in enumerate(header) if simplify(other) == simplify(name)]


def look_up(header: Sequence[str], name: str, option: str) -> int:
    if len(matches := matching(header, name)) != 1:
        raise refusal(header, option, f"{len(matches) or 'no'} columns are named {quote(name)}")
    return matches[0]


def refusal(header: Sequence[str], option: str, reason: str) -> InvalidInput:
    shown = [f"{at} {quote(name)}" if name else str(at) for at, name in enumerate(header[:25])]
    columns = first_of(shown, len(header))
    advice = [Advice(option=option)]
    if option == "label_column":
        advice += [Advice(option="label_columns"), READ_NO_LABELS]
    elif option == "text_column" and _may_be_one_text(header):
        advice.append(Advice(option="format", value="text"))
    return InvalidInput("column_required", f"{reason}. The columns are {columns}", option, advice)


def _may_be_one_text(header: Sequence[str]) -> bool:
    """A sentence that its commas cut up, and not a text beside its label."""
    return is_prose(header[-1]) and not any(is_usual(cell, "label") for cell in header)
