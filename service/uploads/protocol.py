"""What passes between the API and a reader: a request, then lists of rows, then a reply."""

from pydantic import BaseModel

from probeserve.labels import Truth, named
from schemas.base import Notice
from schemas.batches import Failure
from schemas.datasets import Preview
from schemas.uploads import UploadOptions, WhatWasRead


class ReadRequest(BaseModel):
    path: str
    filename: str
    options: UploadOptions


class Respelling(BaseModel):
    """What is known about the labels only once all the rows have been sent."""

    merged: dict[str, str]  # each rarer spelling, and what it becomes
    unwraps: bool  # every list holds one label, so these are classes

    def apply(self, truth: Truth) -> Truth:
        if isinstance(truth, dict):
            return truth
        labels = list(dict.fromkeys(self.merged.get(label, label) for label in named(truth)))
        return labels[0] if self.unwraps or isinstance(truth, str) else labels


class Findings(BaseModel):
    read: WhatWasRead
    warnings: list[Notice]
    respelling: Respelling


class ReadReply(BaseModel):
    outcome: Findings | Preview | Failure
    is_reusable: bool  # whether the reader is still small and sound enough to keep
