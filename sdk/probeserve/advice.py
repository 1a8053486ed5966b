"""The options that would settle an error or a warning. Each front end words them in its own way."""

from collections.abc import Sequence

from probeserve.types import Advice

READ_WHOLE = Advice(option="overflow", value="window")


def with_advice(message: str, advice: Sequence[Advice]) -> str:
    """For a reader of Python, to whom an option is a keyword."""
    options = [f"{a['option']}={a['value']!r}" if "value" in a else a["option"] for a in advice]
    return f"{message}; set {' or '.join(options)}" if options else message
