"""A prompt as the service would give it to the model, against the ids that the model was given."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from probeserve.local.matching import compared
from probeserve.tokens.vocabulary import Token
from probeserve.types import Notice


class Expected(NamedTuple):
    ids: list[int]  # and then some of a reply's, and the template's end
    length: int  # up to the reply's next token
    tokens: dict[int, Token]  # by position, those of every role
    of_replies: set[int]  # the positions of what a model wrote


def placed(
    tokenizer: Any, expected: Expected, pooled: dict[int, Token], ids: list[int]
) -> dict[int, Token] | None:
    """The pooled tokens, by their positions in `ids`. None if some of their text is not there."""
    start = expected.ids[: max(pooled, default=0) + 1]
    if ids[: len(start)] == start:
        return pooled
    same = (one for one in compared(start, ids) if one.is_same)
    places = {at: one.first + at - one.start for one in same for at in range(one.start, one.end)}
    if pooled.keys() <= places.keys():
        return {places[at]: token for at, token in pooled.items() if places[at]}
    if not _spelled(tokenizer, ids).startswith(_spelled(tokenizer, start)):
        return None
    # As when an earlier reply is there in the tokens that the model chose.
    return {at: token for at, token in _respelled(pooled, expected.ids, ids).items() if at}


def differences(
    tokenizer: Any, expected: Expected, ids: list[int], controls: set[int]
) -> Iterator[Notice]:
    """The model reads all of a prompt, so any part of it can move a score."""
    ours = expected.ids[: expected.length]
    if ids == ours:
        return
    if ids[:1] != ours[:1]:
        fact = "the prompt lacks the probe's start token, and position 0 is never pooled"
        yield _notice("start_token_missing", fact)
    elif not _has_the_same_text(tokenizer, expected, ids, controls):
        fact = "the text around the prompt's own, such as tools or a date, is not the service's"
        yield _notice("prompt_differs", fact)
    elif _is_respelled(expected, ids, controls):
        fact = "the prompt has other tokens than its text should, as when a control token is typed"
        yield _notice("prompt_respelled", fact)


def decoded(tokenizer: Any, ids: Sequence[int]) -> str:
    return tokenizer.decode(ids, clean_up_tokenization_spaces=False)


def _notice(code: str, fact: str) -> Notice:
    return Notice(code=code, message=f"{fact}; scores will differ from the service's")


def _spelled(tokenizer: Any, ids: list[int]) -> str:
    """Without the space that a template may trim."""
    return "".join(decoded(tokenizer, ids).split())


def _has_the_same_text(
    tokenizer: Any, expected: Expected, ids: list[int], controls: set[int]
) -> bool:
    """A template may open a whole reply with a block that it otherwise leaves to the model."""
    ours, theirs = _spelled(tokenizer, expected.ids[: expected.length]), _spelled(tokenizer, ids)
    messages = _spelled(tokenizer, expected.ids[: max(expected.tokens, default=0) + 1])
    is_a_start = ours.startswith(theirs) and theirs.startswith(messages)
    marks = (decoded(tokenizer, [one]) for one in controls.intersection(expected.ids))
    return is_a_start and not any(mark in ours[len(theirs) :] for mark in marks)


def _is_respelled(expected: Expected, ids: list[int], controls: set[int]) -> bool:
    """A model may spell its own words as it likes."""
    for is_same, start, end, first, last in compared(expected.ids[: expected.length], ids):
        touched = [] if is_same else [*range(start, max(end, start + 1))]
        own = {at for at in touched if at in expected.tokens}
        if own - expected.of_replies or (own and controls.intersection(ids[first:last])):
            return True
    return False


def _respelled(own: dict[int, Token], expected: list[int], ids: list[int]) -> dict[int, Token]:
    """Where the ids differ, each one stands for the whole of the text that differs."""
    found: dict[int, Token] = {}
    for is_same, start, end, first, last in compared(expected, ids):
        if is_same:
            found |= {first + at - start: own[at] for at in range(start, end) if at in own}
            continue
        is_inside = start - 1 in own and start in own
        covered = [own[at] for at in range(start, max(end, start + is_inside)) if at in own]
        for at in range(first, last) if covered else ():
            found[at] = covered[0]._replace(id=ids[at], end=covered[-1].end)
    return found
