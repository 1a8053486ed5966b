"""Files with tags, read in this process."""

import json

import pytest

from probeserve.errors import InvalidInput
from tests.support.reading import read
from tests.support.tags import passages


def jsonl(rows):
    return "\n".join(map(json.dumps, rows))


class Read:
    def __init__(self, content, **options):
        self.rows, findings = read(content.encode() if type(content) is str else content, **options)
        self.offsets = findings.read.offsets
        self.warnings = {one.code: one for one in findings.warnings}
        self.advice = {one.code: one.model_dump().get("advice") for one in findings.warnings}
        self.texts = [row["text"] for row in self.rows]

    @property
    def passages(self):
        return [passages(row["text"], row["tags"]) for row in self.rows]

    @property
    def edges(self):
        return [[(tag["start"], tag["end"]) for tag in row["tags"]] for row in self.rows]


def refusal(content, **options):
    with pytest.raises(InvalidInput) as raised:
        Read(content, **options)
    return raised.value
