"""A sitting at a project: one row at a time, each saved as it is answered."""

from collections import deque
from typing import Any

from rich.text import Text

from probeserve import ProjectHandle
from probeserve.messages import strings_of
from probeserve.types import RowToLabel
from service.cli.answers import Command, answers_for
from service.cli.display import out, print_warnings, printable, say
from service.cli.heads import HEADS
from service.cli.projects import print_estimates, progress_of

_BATCH = 10  # few, so that new labels soon steer the choice, and few rows stay held


class Sitting:
    def __init__(self, project: ProjectHandle) -> None:
        self._project = project
        state = project.wait()
        self._answers = answers_for(state["labels"], HEADS[state["task"]].takes_several_labels)
        self._counts = state["counts"]
        self._waiting = deque[RowToLabel]()
        self._answered: list[RowToLabel] = []

    def run(self) -> Command:
        """Until the labeller trains or quits, or no row is left."""
        while self._waiting or self._fetch():
            row = self._waiting[0]
            say("")
            say(f"Row {row['row']}. {progress_of(self._counts)}", "dim")
            print_content(row)
            answer = self._answers.ask()
            if answer is Command.TRAIN or answer is Command.QUIT:
                return answer
            if answer is Command.UNDO:
                self._undo()
                continue
            if answer is Command.SKIP:
                self._counts = self._project.skip(row["row"])
                say("Skipped.")
            else:
                self._counts = self._project.label(row["row"], answer)
                say(f"Saved: {answer if isinstance(answer, str) else ', '.join(answer) or 'none'}")
            self._answered.append(self._waiting.popleft())
        say("No row is left: each is answered, or held for another labeller.")
        return Command.QUIT

    def _fetch(self) -> bool:
        self._waiting.extend(self._project.next(_BATCH))
        if self._waiting:
            state = self._project.state()
            self._counts = state["counts"]
            print_estimates(state)
            print_warnings(state["warnings"])
        return bool(self._waiting)

    def _undo(self) -> None:
        if not self._answered:
            say("There is nothing to undo.")
            return
        say(f"Took back the answer to row {self._project.undo()}.")
        self._waiting.appendleft(self._answered.pop())
        self._counts = self._project.state()["counts"]


def print_content(row: Any) -> None:
    span = row.get("span") or {}
    if "text" in row:
        _print_text(row["text"], span)
    for at, message in enumerate(row.get("messages", [])):
        for string in strings_of(message):
            say(" ".join(filter(None, [message["role"], string.field])) + ":", "cyan")
            has_span = (span.get("message"), span.get("field")) == (at, string.field)
            _print_text(string.text, span if has_span else {})
    if span:
        say("Label the underlined part.", "dim")


def _print_text(text: str, span: Any) -> None:
    """Behind a bar, so that no line of it passes for a role or for the command's own words."""
    shown = Text("\n".join(map(printable, text.split("\n"))))
    if span:
        shown.stylize("underline", span["start"], span["end"])
    for line in shown.wrap(out, max(out.width - 2, 1), overflow="fold"):
        out.print(Text("│ ") + line, soft_wrap=True)
