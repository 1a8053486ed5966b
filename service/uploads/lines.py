"""Formats without columns: a text a line, fastText and FASTA."""

import re
from collections.abc import Iterator
from typing import IO

from service.uploads.table import Record, Table

FASTA = re.compile(r"\s*+(?=>.*+\s++[A-Za-z]{10})(>[^\r\n]*+[A-Za-z*.\r\n-]*+)++")
FASTTEXT = re.compile(r"\s*+(__label__\S++\s*+)++")


def read_lines(text: IO[str]) -> Table:
    return Table("text", (Record(number, [line]) for number, line in filled_lines(text)), ["text"])


def read_fasttext(text: IO[str]) -> Table:
    def records() -> Iterator[Record]:
        for number, line in filled_lines(text):
            marks = found[0] if (found := FASTTEXT.match(line)) else ""
            labels = [mark.removeprefix("__label__") for mark in marks.split()]
            yield Record(number, [line.removeprefix(marks), labels or None])

    return Table("fasttext", records(), ["text", "label"])


def read_fasta(text: IO[str]) -> Table:
    def records() -> Iterator[Record]:
        start, name, parts = 1, None, list[str]()
        for number, line in filled_lines(text):
            if not line.lstrip().startswith(">"):
                parts.append(line.strip())
                continue
            if name is not None or parts:
                yield Record(start, [name, "".join(parts)])
            start, name, parts = number, line.lstrip()[1:], []
        if name is not None or parts:
            yield Record(start, [name, "".join(parts)])

    return Table("fasta", records(), ["id", "sequence"])


def filled_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    text.seek(0)
    for number, line in enumerate(text, 1):
        if line.strip():
            yield number, line.rstrip("\r\n")
