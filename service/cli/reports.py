"""A finished job, as tables and a few lines of a terminal."""

from typing import Any

from service.cli.display import figure, out, print_table, print_warnings, printable


def print_report(job: Any) -> None:
    by_kind = {"train": _print_training, "score": _print_scoring, "calibrate": _print_calibration}
    by_kind[job["kind"]](job["request"], job["result"])
    print_warnings(job["warnings"])


def _metric_names(request: Any) -> list[str]:
    if request.get("task") == "regression":
        return ["r2", "rmse", "spearman"]
    if request.get("target_fpr"):
        return ["auroc" if request["purpose"] == "monitor" else "accuracy", "fpr", "recall"]
    return ["accuracy", "auroc", "log_loss"]


def _figures(test: Any, names: list[str]) -> list[str]:
    return [figure(test, name, interval=name == names[0]) for name in names]


def _print_scoring(request: Any, result: Any) -> None:
    names = _metric_names(request)
    print_table(["id", *names], ([p["id"], *_figures(p["test"], names)] for p in result["probes"]))


def _print_training(request: Any, result: Any) -> None:
    names, best, rows = _metric_names(request), result["best_probe"], []
    for probe in result["probes"]:
        method = probe["method"] + (" *" if probe["id"] == best else "")
        rows.append([method, probe["layers"][0], *_figures(probe["test"], names)])
    for baseline in result["baselines"]:
        rows.append([baseline["name"].replace("_", " "), "", *_figures(baseline["test"], names)])
    print_table(["method", "layer", f"test {names[0]} (95%)", *names[1:]], rows)
    if lengths := [at for at in result["by_length"] if at["probe"] == best]:
        out.print("The best probe, on test rows buried among test negatives:")
        rows = [[at["num_tokens"], *(figure(at["test"], n, True) for n in names)] for at in lengths]
        print_table(["tokens", *names], rows)
    for verdict in result["verdicts"]:
        out.print(f"Layer {verdict['layer']}, {verdict['gain_from']}: {verdict['message']}\n")
    has_moved = result["promotion"]["moved"] if result["promotion"] else bool(request["alias"])
    if has_moved and request["promote"] != "always":
        _say(f"{request['alias']} moved: {result['promotion']['reason']}")
    advice = (
        f'Try: probeserve score {request["alias"] if has_moved else best} "Some text" --explain'
    )
    _say(f"* Best on validation data. {advice}")


def _print_calibration(request: Any, result: Any) -> None:
    threshold, rows = result["threshold"], []
    for name, prefix in (("flag", ""), ("review", "review_")):
        if (value := threshold[f"{prefix}value"]) is not None:
            interval = threshold[f"{prefix}fpr_interval"]
            rate = "{:.2%} to {:.2%}".format(*interval) if interval else "-"
            rows.append([name, f"{value:.6g}", rate])
    print_table(["to", f"p({printable(threshold['label'])}) above", "false positives (95%)"], rows)
    if recall := result["recall"]:
        _say(f"Recall on the rows with that label: {recall['value']:.3f}")
    _say(
        f"The new probe is {result['probe']}"
        + (f", or {request['alias']}" if request["alias"] else "")
    )


def _say(line: str) -> None:
    out.print(printable(line), soft_wrap=True)
