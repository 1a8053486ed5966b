"""All that the command line knows about each kind of target. A new kind is one more class."""

from collections.abc import Collection
from typing import Any


class Display:
    """Classification, with two classes or many. The other kinds say how they differ."""

    # They tell the kind, in replies that do not name their `task`.
    own_keys: tuple[str, ...] = ("label", "accuracy")
    metrics = ("accuracy", "auroc", "log_loss")
    name_of_labels = "labels"
    has_mistakes = True
    takes_several_labels = False

    def cells(self, prediction: Any) -> list[str]:
        return [prediction["label"], f"{prediction['probabilities'][prediction['label']]:.3f}"]

    def explanations(self, prediction: Any) -> dict[str, Any]:
        """By their headings, which may be empty."""
        return {"": prediction["explanation"]}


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


# The first whose keys fit is taken, and a multi-label evaluation has an accuracy too.
HEADS = {
    "multi_label": CategoryDisplay(),
    "classification": Display(),
    "regression": RegressionDisplay(),
}


def head_of(reply: Collection[str]) -> Display:
    """Of a prediction, or a data set's summary of labels."""
    return next((head for head in HEADS.values() if set(head.own_keys) & set(reply)), Display())


def head_of_job(job: Any) -> Display:
    tests = [probe["test"] for probe in job["result"]["probes"] if probe["test"]]
    keys = {key for test in tests for key in (*test, *test["metrics"])}
    return HEADS.get(job["request"].get("task")) or head_of(keys)


def tested_thresholds(probe: Any) -> list[tuple[Any, Any]]:
    """A trained probe's one threshold or each category's, with its test figures or None."""
    if by_label := probe.get("thresholds"):
        tests = (probe["test"] or {}).get("by_label", {})
        return [(threshold, tests.get(label)) for label, threshold in by_label.items()]
    return [(probe["threshold"], probe["test"])] if probe["threshold"] else []


def thresholds_of(calibration: Any) -> list[tuple[Any, Any]]:
    """Its one threshold or each category's, with the recall there if that is known."""
    if by_label := calibration.get("thresholds"):
        recalls = calibration.get("recall_by_label", {})
        return [(threshold, recalls.get(label)) for label, threshold in by_label.items()]
    return [(calibration["threshold"], calibration["recall"])]
