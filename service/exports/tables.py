"""A finished job's test figures as one table: CSV, Markdown or LaTeX."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from probeserve.figures import format_metric
from probeserve.types import TableFormat
from schemas.comparison_jobs import CompareRequest, CompareResult, LabelComparison
from schemas.evaluations import Evaluation, LabelEvaluation, Metric
from schemas.scoring_jobs import ScoreJobResult
from schemas.specs import Spec
from schemas.training import TrainRequest
from schemas.training_results import TrainResult
from service.exports.spreadsheets import write_csv

_IN_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_IN_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_IN_LATEX |= {"[": "{[}", "*": "{*}"}  # either would be read as an option of the \\ before it
_IN_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


class Line(NamedTuple):
    names: Mapping[str, object]
    test: Evaluation | LabelEvaluation | None


def training_lines(request: TrainRequest, result: TrainResult) -> Iterator[Line]:
    """A row for each probe, then the baselines, the data sets and the controls."""
    by_id: dict[str, dict[str, object]] = {}
    for probe in result.probes:
        method, layers = _describe(request.specs[probe.spec_index]), map(str, sorted(probe.layers))
        by_id[probe.id] = {"probe": probe.id, "method": method, "layers": " ".join(layers)}
        mark = "yes" if probe.id == result.best_probe else None
        yield Line(by_id[probe.id] | {"best": mark}, probe.test)
    for baseline in result.baselines:
        yield Line({"method": baseline.name}, baseline.test)
    datasets = {key: {"dataset": key, "name": own.name} for key, own in result.by_dataset.items()}
    for key, own in result.by_dataset.items():
        yield Line(by_id[result.best_probe] | datasets[key], own.test)
    for control in result.controls:
        names = {"control": control.name, "training_rows": control.num_rows}
        held_out = datasets[control.dataset] if control.dataset else {}
        yield Line(by_id[control.probe] | names | held_out, control.test)


def scoring_lines(
    result: ScoreJobResult, probe_names: Mapping[str, str], dataset_names: Mapping[str, str | None]
) -> Iterator[Line]:
    for probe in result.probes:
        name = probe_names[probe.id]
        for dataset, test in probe.by_dataset.items():
            names = {"probe": name, "dataset": dataset, "name": dataset_names.get(dataset)}
            yield Line(names, test)
        if len(probe.by_dataset) != 1:
            yield Line({"probe": name, "dataset": "all"}, probe.test)


def comparison_lines(request: CompareRequest, result: CompareResult) -> Iterator[Line]:
    """Each probe at its own threshold, for each data set and label."""
    for dataset, own in result.by_dataset.items():
        place = {"dataset": dataset, "name": own.name, "passed": "yes" if own.passed else "no"}
        if not own.by_label:
            yield Line(place, None)
        for label, found in own.by_label.items():
            for side in ("probe", "against"):
                names = place | {"label": label, "probe": getattr(request, side)}
                yield Line(names, _of_side(found, side))


def _of_side(found: LabelComparison, side: str) -> LabelEvaluation:
    pairs = {"recall": found.recall, "fpr": found.fpr}
    shares = {name: getattr(pair, side) for name, pair in pairs.items() if pair}
    metrics = {n: Metric(**dict(s), seed_mean=s.value, seed_std=0) for n, s in shares.items()}
    num_rows = found.num_positives + found.num_negatives
    return LabelEvaluation(num_rows=num_rows, num_positives=found.num_positives, metrics=metrics)


def write_table(lines: list[Line], format: TableFormat) -> str:
    lines = [one for line in lines for one in (line, *_of_categories(line))]
    names = list(dict.fromkeys(name for line in lines for name in line.names))
    metrics = list(dict.fromkeys(name for _, test in lines if test for name in test.metrics))
    if format == "csv":
        ends = [f"{name}{end}" for name in metrics for end in ("", "_low", "_high")]
        body = []
        for own, test in lines:
            figures = [figure for metric in metrics for figure in _figures(test, metric)]
            body.append([*map(own.get, names), test and test.num_rows, *figures])
        return write_csv([[*names, "rows", *ends], *body])

    if "method" in names:
        names.remove("probe")  # an id is of no use to a reader
    escape = _as_markdown if format == "markdown" else _as_latex
    header = list(map(escape, [*names, "rows", *metrics]))
    rows = [
        [*(escape(own.get(name)) for name in names), escape(test and test.num_rows)]
        + [_cell(test, metric, format) for metric in metrics]
        for own, test in lines
    ]
    if format == "markdown":
        rule = ["---"] * len(names) + ["---:"] * (1 + len(metrics))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    first, *rest = (" & ".join(row) + r" \\" for row in (header, *rows))
    opening = rf"\begin{{tabular}}{{{'l' * len(names)}{'r' * (1 + len(metrics))}}}"
    return "\n".join([opening, r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}", ""])


def _of_categories(line: Line) -> Iterator[Line]:
    if isinstance(line.test, Evaluation):
        for label, own in line.test.by_label.items():
            yield Line({**line.names, "label": label}, own)


def _describe(spec: Spec) -> str:
    options = spec.model_dump(exclude_defaults=True, exclude={"method"})
    return " ".join([spec.method, *(f"{name}={value}" for name, value in options.items())])


def _figures(test: Evaluation | LabelEvaluation | None, metric: str) -> tuple[float | None, ...]:
    found = test.metrics.get(metric) if test else None
    return (found.value, *found.interval) if found else (None, None, None)


def _cell(test: Evaluation | LabelEvaluation | None, metric: str, format: TableFormat) -> str:
    if not (test and (found := test.metrics.get(metric))):
        return ""
    numbers = (format_metric(metric, number) for number in (found.value, *found.interval))
    cell = "{} [{}, {}]".format(*numbers)
    return cell.replace("-", "$-$") if format == "latex" else cell


def _on_one_line(value: object) -> str:
    return "" if value is None else " ".join(str(value).split())


def _as_markdown(value: object) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", _on_one_line(value))


def _as_latex(value: object) -> str:
    return _on_one_line(value).translate(str.maketrans(_IN_LATEX))
