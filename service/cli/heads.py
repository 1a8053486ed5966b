"""All that the command line knows about each kind of target. A new kind is one more class."""

from collections.abc import Collection
from typing import Any


class Display:
    """Classification, with two classes or many. The other kinds say how they differ."""

    # They tell the kind, in replies that do not name their `task`.
    own_keys: tuple[str, ...] = ("label", "accuracy")
    metrics: tuple[str, ...] = ("accuracy", "auroc", "log_loss")
    # Too many to stand side by side with their intervals, so each gets a line.
    listed_metrics: tuple[str, ...] = ()
    name_of_labels = "labels"
    name_of_one, name_of_positives = "category", "positives"  # in the figures for each label
    flag_to_try = "--explain"
    title_of_verdict = "Verdict at layer {layer}"
    has_mistakes = True
    takes_several_labels = False

    def cells(self, prediction: Any) -> list[str]:
        return [prediction["label"], f"{prediction['probabilities'][prediction['label']]:.3f}"]

    def explanations(self, prediction: Any) -> dict[str, Any]:
        """By their headings, which may be empty."""
        return {"": prediction["explanation"]}

    def metrics_by_label(self, overall: list[str]) -> list[str]:
        return [name.removeprefix("macro_") for name in overall]


class RegressionDisplay(Display):
    own_keys = ("value", "rmse")
    metrics = ("r2", "rmse", "spearman")
    has_mistakes = False

    def cells(self, prediction: Any) -> list[str]:
        value = prediction["value"]
        return [f"{value:.6g}" if abs(value) < 1e4 else f"{value:.2f}"]


class CategoryDisplay(Display):
    own_keys = ("labels", "by_label", "multi_label")
    metrics = ("auroc", "macro_f1", "log_loss")
    name_of_labels = "categories"
    takes_several_labels = True

    def cells(self, prediction: Any) -> list[str]:
        chances = (f"{prediction['probabilities'][label]:.3f}" for label in prediction["labels"])
        return [",".join(prediction["labels"]) or "-", ",".join(chances) or "-"]

    def explanations(self, prediction: Any) -> dict[str, Any]:
        chosen = [prediction["explanations"][label] for label in prediction["labels"]]
        return {one["label"]: one for one in chosen or [prediction["explanation"]]}


class TagDisplay(CategoryDisplay):
    """A text's line has the labels that were found in it, as if they were categories."""

    own_keys = ("tags", "char_f1_by_text", "tagging")
    metrics = ("char_f1", "char_f1_by_text", "exact_f1")
    listed_metrics = (*metrics, "mean_f1", "char_precision", "char_recall")
    name_of_labels = "tags"
    name_of_one, name_of_positives = "label", "rows"
    flag_to_try = "--mask"
    title_of_verdict = "Verdict"  # each probe reads all the layers

    def metrics_by_label(self, overall: list[str]) -> list[str]:
        return ["char_f1", "char_precision", "char_recall", "exact_f1"]


# The first whose keys fit is taken, since each kind has some keys of those after it.
HEADS = {
    "tagging": TagDisplay(),
    "multi_label": CategoryDisplay(),
    "classification": Display(),
    "regression": RegressionDisplay(),
}


def head_of(reply: Collection[str]) -> Display:
    """Of a prediction, or a data set's summary of labels."""
    return next((head for head in HEADS.values() if set(head.own_keys) & set(reply)), Display())


def head_of_job(job: Any, probes: list[Any] | None = None) -> Display:
    """Of all its probes, or of some: a scoring job may have several kinds."""
    tests = [probe["test"] for probe in probes or job["result"]["probes"] if probe["test"]]
    keys = {key for test in tests for key in (*test, *test["metrics"])}
    return HEADS.get(job["request"].get("task")) or head_of(keys)


def row_labels(summary: Any) -> dict[str, int]:
    """The counts of a data set's labels for whole rows, without those of its tags."""
    counts: dict[str, int] | None = summary.get(
        "label_counts" if summary.get("tagging") else "counts"
    )
    return counts or {}


def counts_of(summary: Any) -> dict[str, dict[str, int]]:
    """A data set's counts, by the name of what they count."""
    of_rows = {head_of(summary.keys() - {"tagging"}).name_of_labels: row_labels(summary)}
    return {head_of(summary).name_of_labels: summary["counts"]} | of_rows


def tested_thresholds(probe: Any) -> list[tuple[Any, Any]]:
    """A trained probe's one threshold or each category's, with its test figures or None."""
    if by_label := probe.get("thresholds"):
        tests = (probe["test"] or {}).get("by_label", {})
        return [(threshold, tests.get(label)) for label, threshold in by_label.items()]
    return [(probe["threshold"], probe["test"])] if probe["threshold"] else []


def thresholds_of(calibration: Any) -> list[tuple[Any, Any]]:
    """Its one threshold or each category's, with the recall there if known. None for tags."""
    if by_label := calibration.get("thresholds"):
        recalls = calibration.get("recall_by_label", {})
        return [(threshold, recalls.get(label)) for label, threshold in by_label.items()]
    return [(calibration["threshold"], calibration["recall"])] if calibration["threshold"] else []
