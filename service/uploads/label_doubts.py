"""Labels that are probably not what they were read as."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import SequenceMatcher

from planning.folds import MIN_TEXTS_PER_CLASS
from probeserve.errors import quote
from probeserve.labels import as_number
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.texts import squeeze
from service.uploads.columns import words_of
from service.uploads.decimals import lists_numbers, may_be_number
from service.uploads.label_changes import LabelChanges

_SEPARATORS = "#|,;+/&"
_NO_ANSWERS = (
    *("-1", "?", "??", "???", "-", "na", "<na>", "n/a", "#n/a", "nan", "null"),
    *("unsure", "not sure", "unclear", "skip", "skipped", "tbd", "unlabelled", "unlabeled"),
)
_MIN_ROWS = MIN_TEXTS_PER_CLASS + 1  # since one is set aside for the test
_MIN_COMMON_ROWS, _MAX_CLASSES, _MAX_NAMED = 5, 300, 10


def is_no_answer(label: object) -> bool:
    return str(label).lower() in _NO_ANSWERS


def joined_label(labels: Collection[str]) -> tuple[str, str] | None:
    """One that may be several, as each of its parts is in another label too; and its separator."""
    words = [label for label in labels if as_number(label.replace(",", ".")) is None]
    if numbers := next(filter(lists_numbers, words), None):
        return numbers, ","
    for separator in _SEPARATORS:
        parts = {label: set(map(squeeze, label.split(separator))) for label in labels}
        seen = Counter(part for own in parts.values() for part in own)
        for label in words:
            if len(parts[label]) > 1 and all(seen[part] > 1 for part in parts[label]):
                return label, separator
    return None


def stray_classes(
    counts: Mapping[str, int], places_of: Callable[[str], object], changes: LabelChanges
) -> Iterator[Notice]:
    def named(labels: Collection[str]) -> str:
        shown = [f"{quote(label)} ({places_of(label)})" for label in labels][:_MAX_NAMED]
        return "; ".join(shown) + ("; and more" if len(labels) > len(shown) else "")

    words = [label for label in counts if as_number(label) is None and not may_be_number(label)]
    num_rows, num_in_words = sum(counts.values()), sum(counts[label] for label in words)
    are_quantities = len(counts) - len(words) > 10 and num_in_words < num_rows / 4
    is_a_rating = "-1" in counts and not counts.keys() - set(words) <= {"-1", "0", "1"}
    is_one_of_two = len(counts) <= 2
    unscored = [one for one in counts if is_no_answer(one) and not (one == "-1" and is_a_rating)]
    if unscored and not is_one_of_two:
        message = f"these were read as labels, but may mean that a row has none: {named(unscored)}"
        yield notice("labels_unscored", message, changes.dropping(*unscored))
    others = {label: counts[label] for label in counts if is_one_of_two or label not in unscored}
    if are_quantities:
        if strays := [label for label in words if label in others][:_MAX_CLASSES]:
            message = f"most labels are numbers, but these are not: {named(strays)}"
            yield notice("labels_stray", message, changes.dropping(*strays))
        return
    if len(words) > _MAX_NAMED and 4 * len(words) > 3 * num_rows:
        message = f"most rows have a label that no other row has, such as {quote(words[0])}"
        yield notice("labels_stray", message, Advice(option="label_column"))
        return
    if not 1 < len(others) <= _MAX_CLASSES or max(others.values()) < _MIN_COMMON_ROWS:
        return
    typos = {label: meant for label in others if (meant := _meant(label, others))}
    strays = [label for label in others if label in typos or others[label] < _MIN_ROWS]
    if strays and sum(others[label] for label in strays) <= num_rows / 4:
        advice = [changes.merging(typos)] if typos else []
        if len(others) - len(strays) > 1:
            advice.append(changes.dropping(*strays))
        message = f"these labels are too rare to learn, or may be mistyped: {named(strays)}"
        yield notice("labels_stray", message, *advice or [Advice(option="label_column")])


def few_quantities(labels: Collection[str], column: str) -> Iterator[Notice]:
    """With more values than these, a job refuses to guess."""
    numbers = [number for label in labels if (number := as_number(label)) is not None]
    is_named_so = not {"rating", "score", "stars"}.isdisjoint(words_of(column))
    has_fractions = any(number % 1 for number in numbers)
    if 2 < len(numbers) == len(labels) <= 10 and (is_named_so or has_fractions):
        message = "the labels look like quantities, but a job takes each number for its own class"
        advice = [Advice(option="task", value=task) for task in ("regression", "classification")]
        yield notice("labels_look_numeric", message, *advice)


def _meant(label: str, counts: Mapping[str, int]) -> str | None:
    """The one far more common label of which it is a slip."""
    least = max(5 * counts[label], _MIN_COMMON_ROWS)
    alike = [other for other in counts if counts[other] >= least and _is_slip(label, other)]
    return alike[0] if len(alike) == 1 else None


def _is_slip(typed: str, meant: str) -> bool:
    """Strict, since 'unsafe' is also close to 'safe', and 'class b' to 'class a'."""
    own, others = (
        re.split(r"[\s_.!-]+", label.casefold().strip(".! ")) for label in (typed, meant)
    )
    if len(own) != len(others):
        return False
    differing = [(one, other) for one, other in zip(own, others, strict=True) if one != other]
    if len(differing) != 1:
        return not differing and as_number(typed) is None
    ((one, other),) = differing
    is_comparable = (one + other).isalpha() and len(other) > 3 and abs(len(one) - len(other)) < 2
    return (
        is_comparable and one[:1] == other[0] and SequenceMatcher(None, one, other).ratio() >= 0.75
    )
