"""Reasons to doubt a job's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence

from labelling.estimates import has_many_unknowns
from planning.folds import MIN_TEXTS_PER_CLASS
from planning.plans import Plan
from probeserve.advice import READ_WHOLE
from probeserve.errors import listed, quote
from probeserve.labels import applying
from probeserve.notices import Summary
from probeserve.tokens.encoding import Encoded
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from schemas.training import TrainRequest
from schemas.training_results import FailedFit
from workers.evaluation.thresholds import negatives_needed
from workers.evaluation.verdicts import few_groups
from workers.training.datasets import dataset_warnings

_FEW_TEST_ROWS = 100
_HEAVY_TRUNCATION = 0.25
_MANY_UNKNOWN = 0.05
_FAR_RARER = 3


def job_warnings(
    request: TrainRequest, plan: Plan, texts: Sequence[Encoded], max_tokens: int
) -> list[Notice]:
    return [
        *_of_rows(plan),
        *plan.rules.warnings(plan.facts(plan.train), plan.facts(plan.test), plan.left_out),
        *dataset_warnings(plan),
        *_of_validation(plan),
        *_of_tokens(texts, max_tokens, request.max_tokens),
        *map(Notice.model_validate, Summary(plan.field, (text.warnings for text in texts))),
        *_of_threshold(request, plan),
        *_of_weights(request, plan),
        *_of_specs(request, plan),
    ]


def fit_warnings(cards: Sequence[ProbeCard], failed: Sequence[FailedFit]) -> Iterator[Notice]:
    if failed:
        first = f"{failed[0].method} at layer {failed[0].layers[0]} ({failed[0].error.message})"
        fact = f"{len(failed)} of {len(failed) + len(cards)} fits gave no probe, such as {first}"
        yield notice("fit_failed", f"{fact}; the job's result lists them all")
    if cut := [card for card in cards if card.memory_cuts]:
        kept = " and ".join(f"{count} {what}" for what, count in cut[0].memory_cuts.items())
        fact = f"{len(cut)} probes were made smaller to suit PROBESERVE_FIT_MEMORY_MB"
        example = f"such as {cut[0].method} with {kept}"
        yield notice("fit_memory_low", f"{fact}, {example}; each probe's card says how")
    if cards[0].test:
        yield from few_groups(cards[0].test)


def _of_rows(plan: Plan) -> Iterator[Notice]:
    if plan.overlap:
        share = f"{len(plan.overlap)} of {len(plan.overlap) + len(plan.test)} test rows"
        message = f"{share} are also training rows, so the test figures leave them out"
        yield notice("test_overlap", f"{message}; the job's result also has figures with them")
    num_test, is_from_a_project = len(plan.test), plan.weights(plan.train) is not None
    if not (num_test or is_from_a_project):
        yield notice("no_test_rows", "there is no unseen test row, so there are no test figures")
    elif 0 < num_test < _FEW_TEST_ROWS:
        effect = "so the true figures may be anywhere in their intervals"
        yield notice("tiny_test_set", f"there are only {num_test} test rows, {effect}")
    learned = plan.train + plan.validation + plan.threshold_only
    groups = {plan.rows[at].group for at in learned} - {None}
    if shared := sum(plan.rows[at].group in groups for at in plan.test):
        fact = f"{shared} of {num_test} test rows share a group with training rows"
        yield notice("group_overlap", f"{fact}, so the test figures may be too high")


def _count(plan: Plan, rows: list[int]) -> Counter[str]:
    return Counter(label for at in rows for label in applying(plan.rows[at].truth or []))


def _of_validation(plan: Plan) -> Iterator[Notice]:
    trained = {plan.rows[at].fingerprint for at in plan.train}
    marked = plan.validation or plan.threshold_only
    if repeats := sum(plan.rows[at].fingerprint in trained for at in marked):
        fact = f"{repeats} validation rows are also training rows"
        yield notice("validation_overlap", f"{fact}, which favours probes that memorise")

    if plan.threshold_only:
        rare = plan.rules.rare(plan.facts(marked), MIN_TEXTS_PER_CLASS)
        lack = f"have under {MIN_TEXTS_PER_CLASS} of {listed(rare)}" if rare else "are all equal"
        effect = "so they set a threshold only, and do not tune, calibrate or choose a probe"
        yield notice("validation_incomplete", f"the {len(marked)} validation rows {lack}, {effect}")

    if not plan.validation:
        return
    counts, in_training = _count(plan, marked), _count(plan, plan.train)
    for label in plan.head.labels:
        share, usual = counts[label] / len(marked), in_training[label] / len(plan.train)
        if share < usual / _FAR_RARER:
            fact = f"{quote(label)} is {share:.1%} of validation rows and {usual:.1%} in training"
            effect = "probes are calibrated and chosen on the validation rows"
            yield notice("validation_imbalanced", f"{fact}; {effect}")
            break


def _of_tokens(texts: Sequence[Encoded], max_tokens: int, asked: int) -> Iterator[Notice]:
    truncated = sum(text.truncated for text in texts)
    if truncated and max_tokens < asked:
        fact = f"the model reads {max_tokens} tokens at once, not {asked}"
        yield notice("max_tokens_lowered", fact)
    if truncated > _HEAVY_TRUNCATION * len(texts):
        fact = f"{truncated} of {len(texts)} texts were cut at {max_tokens} tokens"
        yield notice("heavy_truncation", fact, READ_WHOLE, Advice(option="max_tokens"))
    unknown = sum(text.num_unknown for text in texts) / sum(text.num_pooled for text in texts)
    if unknown > _MANY_UNKNOWN:
        fact = f"{unknown:.0%} of the tokens are unknown to the model's tokenizer"
        question = "is this the right model, alphabet and letter case for these texts?"
        yield notice("unknown_tokens", f"{fact}; {question}")


def _of_threshold(request: TrainRequest, plan: Plan) -> Iterator[Notice]:
    if not (rate := request.target_fpr):
        return
    validated = plan.threshold_only or plan.validated
    if (weights := plan.weights(validated)) is not None:
        validated = [row for row, weight in zip(validated, weights, strict=True) if weight]
    says_no = min(plan.answers[validated].T == 0, key=lambda column: column.sum())
    negatives = [validated[at] for at in says_no.nonzero()[0]]
    if (count := len(set(plan.clusters(negatives)))) < (needed := negatives_needed(rate)):
        basis = f"{count} {'groups of ' if count < len(negatives) else ''}validation negatives"
        need = f"a false-positive rate of {rate:g} needs {needed} or more"
        fact = f"the threshold was set on only {basis}"
        yield notice("too_few_negatives", f"{fact}; {need}, or the true rate may be far higher")


def _of_weights(request: TrainRequest, plan: Plan) -> Iterator[Notice]:
    if plan.weights(plan.test) is not None:
        fact = "a project chose most test rows for being hard"
        effect = (
            "the test metrics are weighted, but the plots and any comparison for an alias are not"
        )
        yield notice("chosen_rows", f"{fact}; {effect}")
    if (weights := plan.weights(plan.train)) is None:
        return
    is_marked = plan.validation or (plan.threshold_only and request.target_fpr)
    if is_marked or request.recipe == "fixed":
        cause = "other rows are marked validation" if is_marked else "the recipe is fixed"
        effect = "so the figures and any threshold may not hold for the project's pool"
        yield notice("weights_unused", f"{cause}, {effect}")
        return
    said = plan.answers[plan.train][weights > 0]
    for label, own in zip(plan.flagged, said.T, strict=True):
        if has_many_unknowns(own, weights[weights > 0]):
            fact = f"too many of the project's random rows leave {quote(label)} unknown"
            yield notice("unknown_answers", f"{fact}, so its figures do not hold for the pool")
        elif not ((own == 1).any() and (own == 0).any()):
            fact = f"the pool's labelled rows say only yes, or only no, to {quote(label)}"
            yield notice("pool_one_sided", f"{fact}, so its threshold is a guess; label more")


def _of_specs(request: TrainRequest, plan: Plan) -> Iterator[Notice]:
    several = len(request.specs) > 1 or request.layers == "all" or len(request.layers or []) > 1
    if several and request.recipe == "fixed" and not plan.validation:
        message = "the fixed recipe holds no rows out, so the first probe is called the best"
        yield notice("no_validation", message)
    on_means = [spec for spec in request.specs if getattr(spec, "pool", "mean") == "mean"]
    ranks = {
        method: {getattr(spec, "rank", None) for spec in on_means if spec.method == method}
        for method in ("mean", "quadratic", "covariance")
    }
    if all(ranks.values()) and not ranks["quadratic"] & ranks["covariance"]:
        yield notice("ranks_differ", "no verdict, as quadratic and covariance share no rank")
