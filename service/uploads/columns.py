"""Which column holds what: as the caller says, or by the names that people usually give them."""

import re
from collections.abc import Sequence

from probeserve.errors import InvalidInput, quote
from schemas.base import Notice
from schemas.uploads import UploadOptions

# For each role, groups of names from the surest down. Two matches in one group are ambiguous.
_USUAL = {
    "text": [
        "text messages",
        "review sentence comment content message body tweet document abstract claim prompt "
        "input sequence conversation article post utterance statement question",
    ],
    "label": ["label", "labels class category target sentiment y liked toxic rating score"],
    "id": ["id", "rowid uid uuid"],
    "split": ["split"],
    "group": ["group", "groupid"],
}
SPAN_COLUMNS = {f"span{part}": part for part in ("start", "end", "message", "field")}
_INDEX = re.compile(r"|unnamed\d+|index|indexlevel\d+|idx|no|nr|row")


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


def may_be_chosen(name: str, options: UploadOptions) -> bool:
    given = [getattr(options, f"{role}_column") for role in _USUAL]
    is_given = simplify(name) in map(simplify, filter(None, given))
    is_any_usual = any(is_usual(name, role) for role in _USUAL)
    is_known = is_any_usual or simplify(name) in SPAN_COLUMNS
    return is_given or is_known or not {"text", "label"}.isdisjoint(_words(name))


def assign(header: Sequence[str], options: UploadOptions) -> tuple[dict[str, int], list[Notice]]:
    """Each role's position. `header` has an empty name for a column without one."""
    roles = [role for role in _USUAL if role != "label" or options.labelled]
    given = {role: getattr(options, f"{role}_column") for role in roles}
    found = {role: _look_up(header, name, role) for role, name in given.items() if name}
    if found.get("label", -1) == found.get("text"):
        raise _refusal(header, "label", "the text and the label are the same column")

    def free() -> list[int]:
        return [
            at
            for at, name in enumerate(header)
            if at not in found.values() and not _INDEX.fullmatch(simplify(name))
        ]

    for role in (role for role in roles if role not in found):
        groups = [
            [at for at in free() if simplify(header[at]) in names.split()] for names in _USUAL[role]
        ]
        if role in ("text", "label"):  # such as review_text and claim_label
            groups.append([at for at in free() if role in _words(header[at])])
        if matches := next(filter(None, groups), None):
            if len(matches) > 1:
                names = quote([header[at] for at in matches])
                raise _refusal(header, role, f"the {role} could be in any of {names}")
            found[role] = matches[0]

    notices = []
    for role in (role for role in ("text", "label") if role in roles and role not in found):
        rest = [at for at in free() if "id" not in _words(header[at])]
        if len(rest) == 1:
            found[role] = rest[0]
            message = (
                f"no column has a usual name for the {role}, so {quote(header[rest[0]])} was taken"
            )
            notices.append(Notice(code="column_guessed", message=message))
        elif rest or role == "text":
            raise _refusal(header, role, f"no column has a usual name for the {role}")
    return found, notices


def span_columns(header: Sequence[str]) -> dict[str, int]:
    """Such as `span_start`, or the `span.start` that a nested object becomes."""
    found = {SPAN_COLUMNS.get(simplify(name), ""): at for at, name in enumerate(header)}
    found.pop("", None)
    return found if {"start", "end"} <= found.keys() else {}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _look_up(header: Sequence[str], option: str, role: str) -> int:
    if (at := position_of(option)) is not None and at < len(header):
        return at
    exact = [at for at, name in enumerate(header) if name == option]
    matches = exact or [at for at, name in enumerate(header) if simplify(name) == simplify(option)]
    if len(matches) != 1:
        raise _refusal(header, role, f"{len(matches) or 'no'} columns are named {quote(option)}")
    return matches[0]


def _refusal(header: Sequence[str], role: str, reason: str) -> InvalidInput:
    listed = ", ".join(f"{at} {quote(name[:30])}" for at, name in enumerate(header[:25]))
    otherwise = ", or labelled=false" if role == "label" else ""
    advice = f"set {role}_column to a name or a position{otherwise}. The columns are {listed}"
    return InvalidInput("column_required", f"{reason}; {advice}", f"{role}_column")
