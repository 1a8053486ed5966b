"""Finding and replacing a value in a sent message, by a path such as `content[1].text`."""

import re
from collections.abc import Mapping
from typing import Any

from probeserve.shapes.fields import dumped

Steps = tuple[str | int, ...]

_STEP = re.compile(r"\[(\d+)\]|([^.\[]+)")


def steps_of(message: int, field: str | None) -> Steps:
    """From the conversation."""
    found = _STEP.findall(field or "content")
    return message, *(int(index) if index else name for index, name in found)


def value_at(sent: Any, steps: Steps) -> Any:
    for step in steps:
        sent = dumped(sent)[step]
    return sent


def replaced(sent: Any, values: Mapping[Steps, Any]) -> Any:
    """A copy. What holds no new value is shared with `sent`, which is not changed."""
    if () in values:
        return values[()]
    inner: dict[str | int, dict[Steps, Any]] = {}
    for steps, value in values.items():
        inner.setdefault(steps[0], {})[steps[1:]] = value
    sent = dumped(sent)
    copy: Any = dict(sent) if isinstance(sent, Mapping) else list(sent)
    for step, own in inner.items():
        copy[step] = replaced(copy[step], own)
    return copy
