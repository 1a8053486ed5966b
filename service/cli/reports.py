"""A finished job, as tables and a few lines of a terminal."""

from typing import Any

from service.cli.display import figure, layers_of, out, print_table, print_warnings, printable, say
from service.cli.heads import head_of_job, thresholds_of


def print_report(job: Any) -> None:
    by_kind = {"train": _print_training, "score": _print_scoring, "calibrate": _print_calibration}
    by_kind[job["kind"]](job)
    print_warnings(job["warnings"])


def _metric_names(job: Any) -> list[str]:
    metrics = head_of_job(job).metrics
    if not job["request"].get("target_fpr"):
        return list(metrics)
    return ["auroc" if job["request"]["purpose"] == "monitor" else metrics[0], "fpr", "recall"]


def _figures(test: Any, names: list[str]) -> list[str]:
    return [figure(test, name, interval=name == names[0]) for name in names]


def _print_scoring(job: Any) -> None:
    names = _metric_names(job)
    rows = []
    for probe in job["result"]["probes"]:
        rows.append([probe["id"], "all", *_figures(probe["test"], names)])
        if len(parts := probe.get("by_dataset", {})) > 1:
            rows += (["", dataset, *_figures(test, names)] for dataset, test in parts.items())
    print_table(["id", "data set", *names], rows)
    for probe in job["result"]["probes"]:
        _print_categories(probe["id"], probe["test"], names)


def _print_categories(probe: str, test: Any, names: list[str]) -> None:
    if by_label := test and test.get("by_label"):
        names = [name.removeprefix("macro_") for name in names]
        out.print(f"{probe}, by category:")
        rows = [[c, own["num_positives"], *_figures(own, names)] for c, own in by_label.items()]
        print_table(["category", "positives", *names], rows)


def _print_training(job: Any) -> None:
    result = job["result"]
    names = _metric_names(job)
    best = result["best_probe"]
    rows = []
    for probe in result["probes"]:
        method = _method_of(probe, job["request"]["specs"]) + (" *" if probe["id"] == best else "")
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
        out.print("The best probe, on longer texts built from the test rows:")
        rows = [[at["num_tokens"], *(figure(at["test"], n, True) for n in names)] for at in lengths]
        print_table(["tokens", *names], rows)
    for verdict in result["verdicts"]:
        out.print("Verdict at layer {layer}: {gain_from}. {message}\n".format(**verdict))
    if recommendation := result.get("recommendation"):
        out.print(recommendation["message"] + "\n", style="bold")
    if suspects := [str(row["index"]) for row in result.get("suspect_rows", [])]:
        say(f"Rows whose labels the probe doubts most: {', '.join(suspects[:10])}")
    _print_next_steps(job)


def _method_of(probe: Any, specs: list[Any]) -> str:
    """With the options that tell it from the job's other specs of that method."""
    own = specs[probe["spec_index"]]
    alike = [spec for spec in specs if spec["method"] == own["method"]]
    telling = [name for name in own if any(spec.get(name) != own[name] for spec in alike)]
    return " ".join([own["method"], *(f"{name}={own[name]}" for name in telling)])


def _print_next_steps(job: Any) -> None:
    request, result = job["request"], job["result"]
    has_moved = result["promotion"]["moved"] if result["promotion"] else bool(request["alias"])
    if has_moved and request["promote"] != "always":
        say(f"{request['alias']} moved: {result['promotion']['reason']}")
    name = request["alias"] if has_moved else result["best_probe"]
    say(f'* Best on validation data. Try: probeserve score {name} "Some text" --explain')
    if result.get("recommendation") and head_of_job(job).has_mistakes:
        say(f"Its test mistakes: probeserve results {job['id']} --split test --wrong")


def _print_calibration(job: Any) -> None:
    for threshold, recall in thresholds_of(job["result"]):
        rows = []
        for name, prefix in (("flag", ""), ("review", "review_")):
            if (value := threshold[f"{prefix}value"]) is not None:
                interval = threshold[f"{prefix}fpr_interval"]
                rate = "{:.2%} to {:.2%}".format(*interval) if interval else "-"
                rows.append([name, f"{value:.6g}", rate])
        label = printable(threshold["label"])
        print_table(["action", f"if P({label}) exceeds", "expected false-positive rate"], rows)
        if recall:
            say(f"Recall on the rows with that label: {recall['value']:.3f}")
    promotion = job["result"].get("promotion")  # a job of 0.2.0 has none, and always moved it
    alias = job["request"]["alias"] if not promotion or promotion["moved"] else None
    say(f"The new probe is {job['result']['probe']}" + (f", now named {alias}" if alias else ""))
