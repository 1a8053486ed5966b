"""A finished job, as tables and a few lines of a terminal."""

from typing import Any

from service.cli.display import figure, layers_of, out, print_table, print_warnings, printable


def print_report(job: Any) -> None:
    by_kind = {"train": _print_training, "score": _print_scoring, "calibrate": _print_calibration}
    by_kind[job["kind"]](job["request"], job["result"])
    if job["kind"] == "train" and job["result"].get("recommendation") and job["result"]["labels"]:
        _say(f"Its mistakes: probeserve results {job['id']} --wrong")
    print_warnings(job["warnings"])


def _metric_names(request: Any, result: Any) -> list[str]:
    if any("by_label" in (probe["test"] or {}) for probe in result["probes"]):
        has_thresholds = request.get("target_fpr")
        return ["auroc", "fpr", "recall"] if has_thresholds else ["auroc", "macro_f1", "log_loss"]
    if request.get("task") == "regression":
        return ["r2", "rmse", "spearman"]
    if request.get("target_fpr"):
        return ["auroc" if request["purpose"] == "monitor" else "accuracy", "fpr", "recall"]
    return ["accuracy", "auroc", "log_loss"]


def _figures(test: Any, names: list[str]) -> list[str]:
    return [figure(test, name, interval=name == names[0]) for name in names]


def _print_scoring(request: Any, result: Any) -> None:
    names, rows = _metric_names(request, result), []
    for probe in result["probes"]:
        rows.append([probe["id"], "all", *_figures(probe["test"], names)])
        if len(parts := probe.get("by_dataset", {})) > 1:
            rows += (["", dataset, *_figures(test, names)] for dataset, test in parts.items())
    print_table(["id", "data set", *names], rows)
    for probe in result["probes"]:
        _print_categories(probe["id"], probe["test"], names)


def _print_categories(probe: str, test: Any, names: list[str]) -> None:
    if by_label := test and test.get("by_label"):
        names = [name.removeprefix("macro_") for name in names]
        out.print(f"{probe}, by category:")
        rows = [[c, own["num_positives"], *_figures(own, names)] for c, own in by_label.items()]
        print_table(["category", "positives", *names], rows)


def _print_training(request: Any, result: Any) -> None:
    names, best, rows = _metric_names(request, result), result["best_probe"], []
    for probe in result["probes"]:
        method = probe["method"] + (" *" if probe["id"] == best else "")
        rows.append([method, layers_of(probe), *_figures(probe["test"], names)])
    for baseline in result["baselines"]:
        rows.append([baseline["name"].replace("_", " "), "", *_figures(baseline["test"], names)])
    print_table(["method", "layer", f"test {names[0]} (95%)", *names[1:]], rows)
    (tested,) = (probe["test"] for probe in result["probes"] if probe["id"] == best)
    _print_categories("The best probe", tested, names)
    if controls := [one for one in result.get("controls", []) if one["probe"] == best]:
        out.print("The best probe's controls:")
        rows = [[c["name"], c["num_rows"], *_figures(c["test"], names)] for c in controls]
        print_table(["control", "training rows", *names], rows)
    if lengths := [at for at in result["by_length"] if at["probe"] == best]:
        out.print("The best probe, on test rows buried among test negatives:")
        rows = [[at["num_tokens"], *(figure(at["test"], n, True) for n in names)] for at in lengths]
        print_table(["tokens", *names], rows)
    for verdict in result["verdicts"]:
        out.print(f"Layer {verdict['layer']}, {verdict['gain_from']}: {verdict['message']}\n")
    if recommendation := result.get("recommendation"):
        out.print(recommendation["message"] + "\n", style="bold")
    if suspects := [str(row["index"]) for row in result.get("suspect_rows", [])]:
        _say(f"The labels most likely wrong are those of rows {', '.join(suspects[:10])}.")
    has_moved = result["promotion"]["moved"] if result["promotion"] else bool(request["alias"])
    if has_moved and request["promote"] != "always":
        _say(f"{request['alias']} moved: {result['promotion']['reason']}")
    advice = (
        f'Try: probeserve score {request["alias"] if has_moved else best} "Some text" --explain'
    )
    _say(f"* Best on validation data. {advice}")


def _print_calibration(request: Any, result: Any) -> None:
    for threshold in result.get("thresholds", {}).values() or [result["threshold"]]:
        label, rows = threshold["label"], []
        for name, prefix in (("flag", ""), ("review", "review_")):
            if (value := threshold[f"{prefix}value"]) is not None:
                interval = threshold[f"{prefix}fpr_interval"]
                rate = "{:.2%} to {:.2%}".format(*interval) if interval else "-"
                rows.append([name, f"{value:.6g}", rate])
        print_table(["to", f"p({printable(label)}) above", "false positives (95%)"], rows)
        if recall := result["recall"] or result.get("recall_by_label", {}).get(label):
            _say(f"Recall on the rows with that label: {recall['value']:.3f}")
    _say(
        f"The new probe is {result['probe']}"
        + (f", or {request['alias']}" if request["alias"] else "")
    )


def _say(line: str) -> None:
    out.print(printable(line), soft_wrap=True)
