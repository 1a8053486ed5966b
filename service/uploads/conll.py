"""CoNLL: a token and its tags on each line, and a blank line after each text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from probeserve.types import Advice
from schemas.base import notice
from schemas.uploads import UploadOptions
from service.uploads.table import Record, Table
from service.uploads.tags.tokens import OUTSIDE, PREFIXED

_Sentence = list[tuple[int, list[str]]]  # each line's number and columns

_SUFFIXES = (".conll", ".conll2003", ".iob", ".iob2")
_TOKENS, _TAGS = "tokens", "ner_tags"
_TOP_SENTENCES = 50


def is_conll(opening: str, filename: str, options: UploadOptions) -> bool:
    has_columns = options.label_column or options.label_columns or options.header is not None
    if has_columns or options.text_column not in (None, _TOKENS):
        return False
    if filename.endswith(_SUFFIXES):
        return True
    *whole, _ = re.split(r"\r\n?|\n", opening)  # the last line may be cut short
    sentences = list(_sentences(whole))
    lines = [columns for sentence in sentences for _, columns in sentence]
    tags = [columns[-1] for columns in lines if 2 <= len(columns) <= 4 and _is_tag(columns[-1])]
    if not (OUTSIDE in tags and len(tags) > max(1, 0.9 * len(lines)) and _is_tag(lines[0][-1])):
        return False
    # Texts may also end in B or O, or have those as their labels.
    has_tokens = sum(" " in columns[0] for columns in lines) < len(lines) / 2
    has_names = any(len(tag) > 1 for tag in tags)
    return has_tokens and (has_names or 1 < len(sentences) < len(lines))


def read_conll(text: IO[str]) -> Table:
    """The columns keep their positions, so that another can be chosen for the tags."""
    text.seek(0)
    top = list(islice(_sentences(text), _TOP_SENTENCES))
    widths = Counter(len(columns) for sentence in top for _, columns in sentence)
    width = max(2, max(widths, key=lambda one: widths[one], default=2))
    is_numbered = width > 2 and all(map(_is_numbered, top))
    header = [""] * width
    header[is_numbered], header[-1] = _TOKENS, _TAGS
    text.seek(0)
    table = Table("conll", (_record(sentence, width) for sentence in _sentences(text)), header)
    if is_numbered and width > 3:  # as where nested tags follow the outer ones
        message = f"{width - 2} columns follow the tokens; by default the last holds the tags"
        table.notices.append(notice("column_guessed", message, Advice(option="tags_column")))
    return table


def _record(sentence: _Sentence, width: int) -> Record:
    for number, columns in sentence:
        if len(columns) != width:
            return Record(number, [], f"it has {len(columns)} columns, not {width}")
    first, last = sentence[0][0], sentence[-1][0]
    cells = [[columns[at] for _, columns in sentence] for at in range(width)]
    return Record(first, cells, num_lines=last - first + 1)


def _sentences(lines: Iterable[str]) -> Iterator[_Sentence]:
    sentence: _Sentence = []
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\r\n\t ")
        columns = line.split("\t") if "\t" in line else re.findall("[^ ]+", line)
        if not columns or line.startswith("-DOCSTART-"):
            if sentence:
                yield sentence
            sentence = []
        elif sentence or not _is_comment(line, columns):
            sentence.append((number, columns))
    if sentence:
        yield sentence


def _is_comment(line: str, columns: list[str]) -> bool:
    """A text may also open with the token #."""
    return line.startswith("#") and not _is_tag(columns[-1]) and ("=" in line or line[1:2] in " \t")


def _is_tag(column: str) -> bool:
    return column == OUTSIDE or bool(PREFIXED.fullmatch(column))


def _is_numbered(sentence: _Sentence) -> bool:
    firsts = [columns[0] for _, columns in sentence]
    return any(firsts == [str(at + base) for at in range(len(firsts))] for base in (0, 1))
