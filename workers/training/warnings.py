"""Reasons to doubt a job's figures."""

from collections.abc import Iterator, Sequence

from probeserve.tokens.encoding import Encoded
from schemas.base import Notice
from schemas.training import TrainRequest
from store.planning.plans import Plan
from workers.evaluation.thresholds import negatives_needed

_FEW_TEST_ROWS = 100
_HEAVY_TRUNCATION = 0.25
_MANY_UNKNOWN = 0.05


def job_warnings(
    request: TrainRequest, plan: Plan, texts: Sequence[Encoded], max_tokens: int
) -> list[Notice]:
    of_tokens = _of_tokens(texts, max_tokens, request.max_tokens)
    found = [*_of_rows(plan), *of_tokens, *_of_request(request, plan)]
    return [Notice(code=code, message=message) for code, message in found]


def _of_rows(plan: Plan) -> Iterator[tuple[str, str]]:
    if plan.overlap:
        share = f"{len(plan.overlap)} of {len(plan.overlap) + len(plan.test)} test rows"
        effect = "`test` leaves them out, `test_with_overlap` does not"
        yield "test_overlap", f"{share} also stand in the training rows; {effect}"
    if not (num_test := len(plan.test)):
        yield "no_test_rows", "there is no unseen test row, so `test` is null"
    elif num_test < _FEW_TEST_ROWS:
        yield "tiny_test_set", f"only {num_test} test rows: read the intervals, not the values"
    trained = {plan.rows[at].fingerprint for at in plan.train}
    if repeats := sum(plan.rows[at].fingerprint in trained for at in plan.validation):
        fact = f"{repeats} validation rows also stand in the training rows"
        yield "validation_overlap", f"{fact}, which favours probes that memorise"


def _of_tokens(texts: Sequence[Encoded], max_tokens: int, asked: int) -> Iterator[tuple[str, str]]:
    truncated = sum(text.truncated for text in texts)
    if truncated and max_tokens < asked:
        yield "max_tokens_lowered", f"the model reads {max_tokens} tokens at once, not {asked}"
    if truncated > _HEAVY_TRUNCATION * len(texts):
        fact = f"{truncated} of {len(texts)} texts were cut at {max_tokens} tokens"
        advice = 'raise max_tokens, or set overflow to "window" to read them whole'
        yield "heavy_truncation", f"{fact}; {advice}"
    unknown = sum(text.num_unknown for text in texts) / sum(text.num_pooled for text in texts)
    if unknown > _MANY_UNKNOWN:
        fact = f"{unknown:.0%} of the tokens are unknown to the model's tokenizer"
        question = "is this the right model, alphabet and letter case for these texts?"
        yield "unknown_tokens", f"{fact}; {question}"


def _of_request(request: TrainRequest, plan: Plan) -> Iterator[tuple[str, str]]:
    validated = plan.validation or plan.train
    negatives = sum(plan.rows[at].label != plan.positive_label for at in validated)
    if request.target_fpr and negatives < (needed := negatives_needed(request.target_fpr)):
        yield (
            "too_few_negatives",
            f"the threshold rests on {negatives} validation negatives; a false-positive rate of "
            f"{request.target_fpr:g} needs {needed} or more, or the true rate may be far higher",
        )
    several = len(request.specs) > 1 or len(request.layers or []) > 1
    if several and request.recipe == "fixed" and not plan.validation:
        yield "no_validation", "`fixed` holds no rows out, so `best_probe` is just the first probe"
    ranks = {
        method: {getattr(spec, "rank", None) for spec in request.specs if spec.method == method}
        for method in ("mean", "quadratic", "covariance")
    }
    if all(ranks.values()) and not ranks["quadratic"] & ranks["covariance"]:
        yield "ranks_differ", "there is no verdict, since quadratic and covariance share no rank"
