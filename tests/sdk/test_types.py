"""`probeserve.types` says what the service says, and keeps what it has offered."""

from probeserve import types
from sdk import generate_wire

NAMES_IN_0_2_0 = """
    Alias AtLength Baseline CalibrateOptions CalibrateResult CalibratedJob Capabilities
    CheckedProbe Comparison Content Control ControlResult Dataset Direction Directions
    EmbedOptions ErrorDetail Evaluation Explanation ExtractionReport FailedFit FileFormat
    FittedProbe HeadName Job JobKind JobStatus LabelEvaluation LabelScore LabelSummary Message
    MessageScores Metric Moderation Notice OnError Overflow Peak Pool Prediction Preview
    ProbeCard Progress Promote Promotion Purpose Recipe Recommendation ResultOptions Role Row
    RowResult ScoreJobResult ScoredJob Scores ServedModel Similarity Span Split SuspectRow
    TableFormat TextResult TextSpan Threshold Tokenization TrainOptions TrainResult TrainedJob
    UploadOptions Usage Verdict WhatWasRead Window WorkerDetails
"""


def test_the_generated_types_are_up_to_date():
    assert generate_wire.TARGET.read_text() == generate_wire.source(), "run `make types`"


def test_every_released_name_is_still_there():
    assert set(NAMES_IN_0_2_0.split()) <= vars(types).keys()
