"""A finished job, as tables and a few lines of a terminal."""

from typing import Any

from service.cli.comparisons import print_comparison
from service.cli.display import (
    figure,
    layers_of,
    out,
    percent,
    print_table,
    print_warnings,
    printable,
    say,
    with_interval,
)
from service.cli.heads import Display, head_of_job, tested_thresholds, thresholds_of


def print_report(job: Any) -> None:
    by_kind = {
        "train": _print_training,
        "score": _print_scoring,
        "calibrate": _print_calibration,
        "compare": print_comparison,
        "read": _print_reading,
    }
    by_kind[job["kind"]](job)
    print_warnings(job["warnings"])


def _metric_names(job: Any) -> list[str]:
    metrics = head_of_job(job).metrics
    if not job["request"].get("target_fpr"):
        return list(metrics)
    return ["auroc" if job["request"]["purpose"] == "monitor" else metrics[0], "fpr", "recall"]


def _figures(test: Any, names: list[str]) -> list[str]:
    return [figure(test, name, interval=name == names[0]) for name in names]


def _print_reading(job: Any) -> None:
    result, project = job["result"], job["request"]["project"]
    counts = "{num_errors} could not be read, and {num_truncated} were cut short".format(**result)
    say(f"Read {result['num_rows']} rows at layers {layers_of(result)}: {counts}.")
    say(f"To label them: probeserve label {project}")


def _print_scoring(job: Any) -> None:
    by_head: dict[Display, list[Any]] = {}
    for probe in job["result"]["probes"]:
        by_head.setdefault(head_of_job(job, [probe] if probe["test"] else None), []).append(probe)
    for head, probes in by_head.items():
        if any(probe["test"] for probe in probes):
            _print_scored(probes, head)
    for probe in job["result"]["probes"]:
        _print_totals(probe, job["result"]["num_rows"])


def _print_totals(probe: Any, num_rows: int) -> None:
    totals = probe.get("totals") or {"by_label": {}}
    decisions = {"flagged": totals.get("num_flagged"), "for review": totals.get("num_review")}
    counts = [f"{count} {name}" for name, count in decisions.items() if count is not None]
    counts += [f"{count} predicted {label}" for label, count in totals["by_label"].items() if count]
    say(f"{probe['id']}: {', '.join([f'{num_rows} rows', *counts])}")


def _print_scored(probes: list[Any], head: Display) -> None:
    names = list(head.metrics[:1] if head.listed_metrics else head.metrics)  # ids are wide
    rows = []
    for probe in probes:
        rows.append([probe["id"], "all", *_figures(probe["test"], names)])
        if len(parts := probe.get("by_dataset", {})) > 1:
            rows += (["", dataset, *_figures(test, names)] for dataset, test in parts.items())
    print_table(["id", "data set", *names], rows)
    for probe in probes:
        _print_details(probe["id"], probe["test"], head, names)


def _print_details(probe: str, test: Any, head: Display, names: list[str]) -> None:
    if test and head.listed_metrics:
        out.print(f"{probe}, on {test['num_rows']} rows:")
        listed = ([name, figure(test, name, interval=True)] for name in head.listed_metrics)
        print_table(["metric", "value (95%)"], listed)
    if by_label := test and test.get("by_label"):
        names = head.metrics_by_label(names)
        out.print(f"{probe}, by {head.name_of_one}:")
        rows = [[c, own["num_positives"], *_figures(own, names)] for c, own in by_label.items()]
        print_table([head.name_of_one, head.name_of_positives, *names], rows)


def _print_training(job: Any) -> None:
    result = job["result"]
    names = _metric_names(job)
    best = result["best_probe"]
    (chosen,) = (probe for probe in result["probes"] if probe["id"] == best)
    split = _split_shown(chosen)
    rows = []
    for probe in result["probes"]:
        method = _method_of(probe, job["request"]["specs"]) + (" *" if probe["id"] == best else "")
        rows.append([method, layers_of(probe), *_figures(probe[split], names)])
    for baseline in result["baselines"]:
        if split == "test" or baseline.get(split):
            rows.append([baseline["name"].replace("_", " "), "", *_figures(baseline[split], names)])
    print_table(["method", "layer", f"{split} {names[0]} (95%)", *names[1:]], rows)
    _print_details("The best probe", chosen[split], head_of_job(job), names)
    if threshold := chosen.get("tag_threshold"):
        metrics = chosen["test"]["metrics"] if chosen["test"] else {}
        reached = {name: metrics.get(f"char_{name}") for name in ("recall", "precision")}
        _print_tag_threshold(threshold, reached, "the test rows")
    for threshold, test in tested_thresholds(chosen):
        rates = _rate_on_traffic(threshold), _rate_on_test_rows(test)
        say(" ".join(filter(None, [_how_it_was_set(threshold), *rates])))
    _print_datasets(result, names)
    own_controls = [one for one in result.get("controls", []) if one["probe"] == best]
    if controls := [one for one in own_controls if "dataset" not in one]:
        out.print("The best probe's controls:")
        rows = [[c["name"], c["num_rows"], *_figures(c["test"], names)] for c in controls]
        print_table(["control", "training rows", *names], rows)
    if lengths := [at for at in result["by_length"] if at["probe"] == best]:
        out.print("The best probe, on longer texts built from the test rows:")
        rows = [[at["num_tokens"], *(figure(at["test"], n, True) for n in names)] for at in lengths]
        print_table(["tokens", *names], rows)
    for verdict in result["verdicts"]:
        title = head_of_job(job).title_of_verdict.format(**verdict)
        out.print(f"{title}: {verdict['gain_from']}. {verdict['message']}\n")
    if recommendation := result.get("recommendation"):
        out.print(printable(recommendation["message"]) + "\n", style="bold")
    if suspects := list(map(_name_of_row, result.get("suspect_rows", []))):
        say(f"Rows whose labels the probe doubts most: {', '.join(suspects[:10])}")
    _print_next_steps(job, split)


def _name_of_row(suspect: Any) -> str:
    if "project_row" in suspect:
        return "{index} (the project's row {project_row})".format(**suspect)
    return str(suspect["index"])


def _split_shown(probe: Any) -> str:
    """A project holds no labels out, so its job seldom has test rows."""
    return "validation" if probe["validation"] and not probe["test"] else "test"


def _print_datasets(result: Any, names: list[str]) -> None:
    controls = (one for one in result.get("controls", []) if one["probe"] == result["best_probe"])
    held_out = {one.get("dataset"): one["test"] for one in controls}
    rows = []
    for dataset, own in result.get("by_dataset", {}).items():
        split = "test" if own["test"] else "validation"
        for kind, found in ((split, own[split]), ("held out", held_out.get(dataset))):
            if found:
                rows.append(
                    [own["name"] or dataset, kind, found["num_rows"], *_figures(found, names)]
                )
    if rows:
        out.print("The best probe, by data set:")
        print_table(["data set", "as", "rows", *names], rows)


def _method_of(probe: Any, specs: list[Any]) -> str:
    """With the options that tell it from the job's other specs of that method."""
    own = specs[probe["spec_index"]]
    alike = [spec for spec in specs if spec["method"] == own["method"]]
    telling = [name for name in own if any(spec.get(name) != own[name] for spec in alike)]
    return " ".join([own["method"], *(f"{name}={own[name]}" for name in telling)])


def _print_next_steps(job: Any, split: str) -> None:
    request, result = job["request"], job["result"]
    has_moved = result["promotion"]["moved"] if result["promotion"] else bool(request["alias"])
    if has_moved and request["promote"] != "always":
        say(f"{request['alias']} moved: {result['promotion']['reason']}")
    name = request["alias"] if has_moved else result["best_probe"]
    head = head_of_job(job)
    say(f'* Best on validation data. Try: probeserve score {name} "Some text" {head.flag_to_try}')
    if result.get("recommendation") and head.has_mistakes:
        say(f"Its {split} mistakes: probeserve results {job['id']} --split {split} --wrong")


def _how_it_was_set(threshold: Any) -> str:
    count = threshold["num_negatives"]
    basis = f"was set on {count} negative{'' if count == 1 else 's'}"
    rate = threshold["target_fpr"]
    aim = f"aiming at a false-positive rate of {percent(rate)}" if rate else "for the best F1"
    return f"The threshold for {threshold['label']} {basis}, {aim}."


def _print_tag_threshold(threshold: Any, reached: Any, rows: str) -> None:
    """`reached` may have a `recall` and a `precision` at that threshold, measured on `rows`."""
    sentences = [f"A word is tagged if its chance is above {threshold['value']:.6g}."]
    if count := threshold["num_tags"]:
        recall = threshold["target_recall"]
        aim = f"aiming at a recall of {percent(recall)}" if recall else "for the best F1"
        sentences.append(f"That was set on {count} tag{'' if count == 1 else 's'}, {aim}.")
    names = [name for name in ("recall", "precision") if reached.get(name)]
    if figures := [f"{name} {with_interval(name, reached[name])}" for name in names]:
        sentences.append(f"On {rows}, it has character {' and '.join(figures)}.")
    say(" ".join(sentences))


def _rate_on_traffic(threshold: Any) -> str:
    if not threshold.get("fpr_interval"):
        return ""
    return f"On texts like the project's, expect {_expected_rate(threshold, '')} false flags."


def _rate_on_test_rows(test: Any) -> str:
    reached = test and test["metrics"].get("fpr")
    return (
        f"On the test rows it reached {_rate(reached['value'], reached['interval'])}."
        if reached
        else ""
    )


def _expected_rate(threshold: Any, prefix: str) -> str:
    interval = threshold[f"{prefix}fpr_interval"]
    return _rate(threshold.get(f"{prefix}expected_fpr"), interval) if interval else "-"


def _rate(value: float | None, interval: list[float]) -> str:
    """Release 0.2.0 stored only the interval of a calibrated rate."""
    ends = " to ".join(map(percent, interval))
    return ends if value is None else f"{percent(value)} ({ends})"


def _print_calibration(job: Any) -> None:
    if tag_threshold := job["result"].get("tag_threshold"):
        _print_tag_threshold(tag_threshold, job["result"], "the rows that set it")
        if recalls := job["result"].get("recall_by_label"):
            by_label = ([label, with_interval("recall", one)] for label, one in recalls.items())
            print_table(["label", "char_recall (95%)"], by_label)
    for threshold, recall in thresholds_of(job["result"]):
        rows = []
        for name, prefix in (("flag", ""), ("review", "review_")):
            if (value := threshold[f"{prefix}value"]) is not None:
                rows.append([name, f"{value:.6g}", _expected_rate(threshold, prefix)])
        label = printable(threshold["label"])
        print_table(["action", f"if P({label}) exceeds", "expected false-positive rate"], rows)
        if threshold["target_fpr"]:
            say(_how_it_was_set(threshold))
        if recall:
            say(f"Recall on the rows with that label: {with_interval('recall', recall)}")
    promotion = job["result"].get("promotion")  # a job of 0.2.0 has none, and always moved it
    alias = job["request"]["alias"] if not promotion or promotion["moved"] else None
    say(f"The new probe is {job['result']['probe']}" + (f", now named {alias}" if alias else ""))
