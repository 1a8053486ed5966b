"""What the API takes and returns, as plain typed dictionaries with its own keys.

Most are generated, in `wire`. Here are the choices that the service's schemas share with the SDK,
and what is not on the wire.
"""

from collections.abc import Sequence
from typing import Literal, TypedDict

from probeserve.wire import *  # noqa: F403
from probeserve.wire import Message

Role = Literal["system", "developer", "user", "assistant", "tool"]
Overflow = Literal["truncate", "error", "window", "keep_end"]
HeadName = Literal["classification", "regression", "multi_label", "tagging"]
Recipe = Literal["fixed", "tuned"]
Purpose = Literal["classify", "monitor"]
Promote = Literal["always", "if_not_worse"]
OnError = Literal["fail", "report"]
Pool = Literal["mean", "last"]
Control = Literal["shuffled_labels", "learning_curve", "held_out_dataset"]
Split = Literal["train", "validation", "test"]
FileFormat = Literal[
    "csv", "tsv", "json", "jsonl", "xlsx", "parquet", "arrow", "text", "fasta", "fasttext", "conll"
]
RowOrder = Literal["score", "miss"]
TableFormat = Literal["csv", "markdown", "latex"]
JobKind = Literal["train", "score", "calibrate", "compare", "read"]
Change = Literal["lost", "gained", "newly_flagged", "cleared"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Content = str | Sequence[Message]


class Window(TypedDict):
    ids: list[int]
    pooled: list[int]
