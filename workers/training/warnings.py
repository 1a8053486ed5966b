"""Reasons to doubt a job's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence

from planning.categories import count_texts
from planning.folds import MIN_TEXTS_PER_CLASS
from planning.plans import Plan
from probeserve.errors import quote
from probeserve.labels import applying
from probeserve.notices import Summary
from probeserve.probes.heads import Categories
from probeserve.tokens.encoding import Encoded
from schemas.base import Notice
from schemas.evaluations import Evaluation
from schemas.probes import ProbeCard
from schemas.training import FailedFit, TrainRequest
from workers.evaluation.thresholds import negatives_needed
from workers.evaluation.verdicts import few_groups

_FEW_TEST_ROWS = 100
_HEAVY_TRUNCATION = 0.25
_MANY_UNKNOWN = 0.05
_FAR_RARER = 3
_LOST_RECALL = 0.1
_FEW_OF_A_CATEGORY = 20


def job_warnings(
    request: TrainRequest, plan: Plan, texts: Sequence[Encoded], max_tokens: int
) -> list[Notice]:
    of_tokens = [*_of_tokens(texts, max_tokens, request.max_tokens), *_of_templates(plan, texts)]
    found = [
        *_of_rows(plan),
        *_of_categories(plan),
        *_of_validation(plan),
        *of_tokens,
        *_of_request(request, plan),
    ]
    return [Notice(code=code, message=message) for code, message in found]


def fit_warnings(cards: Sequence[ProbeCard], failed: Sequence[FailedFit]) -> Iterator[Notice]:
    if failed:
        first = f"{failed[0].method} at layer {failed[0].layers[0]} ({failed[0].error.message})"
        fact = f"{len(failed)} of {len(failed) + len(cards)} fits gave no probe, such as {first}"
        yield Notice(code="fit_failed", message=f"{fact}; `failed_fits` lists them")
    if cut := [card for card in cards if card.memory_cuts]:
        kept = " and ".join(f"{count} {what}" for what, count in cut[0].memory_cuts.items())
        yield Notice(
            code="fit_memory_low",
            message=f"{len(cut)} probes were made smaller to suit PROBESERVE_FIT_MEMORY_MB, such "
            f"as {cut[0].method} with {kept}; each card's `memory_cuts` says how",
        )
    if cards[0].test:
        yield from few_groups(cards[0].test)


def monitor_warnings(
    best: ProbeCard, by_length: Sequence[tuple[int, Evaluation]], num_refused: int
) -> Iterator[Notice]:
    if num_refused:
        fact = f"the chat template refused {num_refused} sets of rows as one conversation"
        yield Notice(code="rows_not_buried", message=f"{fact}, so the model read those rows apart")
    if not (best.all_thresholds and len(by_length) > 1):
        return
    (short, alone), (long, buried) = by_length[0], by_length[-1]
    if not {"fpr", "recall"} <= alone.metrics.keys() & buried.metrics.keys():
        return
    fpr, recall = ([e.metrics[name].value for e in (alone, buried)] for name in ("fpr", "recall"))
    has_more_alarms = fpr[1] > 2 * max(fpr[0], best.all_thresholds[0].target_fpr or 0)
    if has_more_alarms or recall[1] < recall[0] - _LOST_RECALL:
        yield Notice(
            code="threshold_depends_on_length",
            message=f"from {short} to {long} tokens, false positives go from {fpr[0]:.0%} to "
            f"{fpr[1]:.0%} and recall from {recall[0]:.0%} to {recall[1]:.0%}; calibrate the "
            "probe on harmless texts as long as those that it will watch",
        )


def _of_rows(plan: Plan) -> Iterator[tuple[str, str]]:
    if plan.overlap:
        share = f"{len(plan.overlap)} of {len(plan.overlap) + len(plan.test)} test rows"
        effect = "`test` leaves them out, `test_with_overlap` does not"
        yield "test_overlap", f"{share} also stand in the training rows; {effect}"
    if not (num_test := len(plan.test)):
        yield "no_test_rows", "there is no unseen test row, so `test` is null"
    elif num_test < _FEW_TEST_ROWS:
        yield "tiny_test_set", f"only {num_test} test rows: read the intervals, not the values"
    learned = plan.train + plan.validation + plan.threshold_only
    groups = {plan.rows[at].group for at in learned} - {None}
    if shared := sum(plan.rows[at].group in groups for at in plan.test):
        fact = f"{shared} of {num_test} test rows share a group with training rows"
        yield "group_overlap", f"{fact}, so `test` may flatter the probes"


def _of_categories(plan: Plan) -> Iterator[tuple[str, str]]:
    if not isinstance(plan.head, Categories):
        return
    if plan.left_out:
        lack = f"fewer than {MIN_TEXTS_PER_CLASS} training texts say yes, or say no"
        yield "labels_left_out", f"the probes lack {_listed(plan.left_out)}, on which {lack}"
    if rare := _rare(plan, plan.train, _FEW_OF_A_CATEGORY):
        lack = f"fewer than {_FEW_OF_A_CATEGORY} training texts say yes, or say no"
        yield "rare_labels", f"on {_listed(rare)}, {lack}; read `by_label`, and add rows"
    if untested := _rare(plan, plan.test, 1) if plan.test else []:
        effect = "so the average AUROC leaves them out"
        yield "labels_untested", f"no test row says yes, or no, to {_listed(untested)}, {effect}"


def _rare(plan: Plan, rows: list[int], least: int) -> list[str]:
    """The classes or categories of which these rows have too few."""
    if isinstance(plan.head, Categories):
        sides = count_texts([plan.rows[at] for at in rows], plan.head.labels)
        return [category for category in sides if min(sides[category]) < least]
    counts = _count(plan, rows)
    return [label for label in plan.head.labels if counts[label] < least]


def _count(plan: Plan, rows: list[int]) -> Counter[str]:
    return Counter(label for at in rows for label in applying(plan.rows[at].truth or []))


def _listed(categories: list[str]) -> str:
    return ", ".join(map(quote, categories))


def _of_validation(plan: Plan) -> Iterator[tuple[str, str]]:
    trained = {plan.rows[at].fingerprint for at in plan.train}
    marked = plan.validation or plan.threshold_only
    if repeats := sum(plan.rows[at].fingerprint in trained for at in marked):
        fact = f"{repeats} validation rows also stand in the training rows"
        yield "validation_overlap", f"{fact}, which favours probes that memorise"

    counts = _count(plan, marked)
    if plan.threshold_only:
        rare = _rare(plan, marked, MIN_TEXTS_PER_CLASS)
        lack = (
            f"have fewer than {MIN_TEXTS_PER_CLASS} of {quote(rare)}" if rare else "are all equal"
        )
        effect = "so they set a threshold only, and do not tune, calibrate or choose a probe"
        yield "validation_incomplete", f"the {len(marked)} validation rows {lack}, {effect}"

    in_training = _count(plan, plan.train)
    for label in plan.head.labels if plan.validation else []:
        share, usual = counts[label] / len(marked), in_training[label] / len(plan.train)
        if share < usual / _FAR_RARER:
            fact = f"{quote(label)} is {share:.1%} of validation rows and {usual:.1%} in training"
            yield "validation_imbalanced", f"{fact}; calibration and `best_probe` follow the first"
            break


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


def _of_templates(plan: Plan, texts: Sequence[Encoded]) -> Iterator[tuple[str, str]]:
    for notice in Summary(plan.field, (text.warnings for text in texts)):
        yield notice["code"], notice["message"]


def _of_request(request: TrainRequest, plan: Plan) -> Iterator[tuple[str, str]]:
    if rate := request.target_fpr:
        validated = plan.threshold_only or plan.validation or plan.train
        negatives = [at for at in validated if plan.rows[at].label != plan.positive_label]
        if isinstance(plan.head, Categories):  # of the category that has the fewest
            says_no = plan.answers[validated] == 0
            negatives = [validated[at] for at in says_no[:, says_no.sum(0).argmin()].nonzero()[0]]
        if (count := plan.clusters(negatives).max() + 1) < (needed := negatives_needed(rate)):
            basis = f"{count} {'groups of ' if count < len(negatives) else ''}validation negatives"
            yield (
                "too_few_negatives",
                f"the threshold rests on {basis}; a false-positive rate of {rate:g} needs "
                f"{needed} or more, or the true rate may be far higher",
            )
    several = len(request.specs) > 1 or request.layers == "all" or len(request.layers or []) > 1
    if several and request.recipe == "fixed" and not plan.validation:
        yield "no_validation", "`fixed` holds no rows out, so `best_probe` is just the first probe"
    on_means = [spec for spec in request.specs if getattr(spec, "pool", "mean") == "mean"]
    ranks = {
        method: {getattr(spec, "rank", None) for spec in on_means if spec.method == method}
        for method in ("mean", "quadratic", "covariance")
    }
    if all(ranks.values()) and not ranks["quadratic"] & ranks["covariance"]:
        yield "ranks_differ", "there is no verdict, since quadratic and covariance share no rank"
