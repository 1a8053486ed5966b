"""Which head a job's labels call for."""

from planning.categories import all_categories
from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import Categories, Head, as_number, make_head
from probeserve.types import Advice
from schemas.rows import RowFacts
from schemas.training import TrainRequest

_MAX_REGRESSION_LABEL = 1e15


def find_head(request: TrainRequest, rows: list[RowFacts], num_own: int, max_classes: int) -> Head:
    if unlabelled := [at for at, row in enumerate(rows) if row.truth is None]:
        reason = f"training needs a label on every row, and {len(unlabelled)} have none"
        raise InvalidInput("label_missing", reason).at(f"{row_field(unlabelled[0], num_own)}.label")
    several = next((at for at, row in enumerate(rows) if row.labels is not None), None)
    task = request.task or ("multi_label" if several is not None and several < num_own else None)
    head: Head
    if task == "multi_label":
        head = Categories(all_categories(rows))
    elif several is not None:
        reason = f"{task or 'classification'} needs one label for each row, and this has a list"
        advice = [Advice(option="task", value="multi_label")]
        error = InvalidInput("task_unsupported", reason, advice=advice)
        raise error.at(f"{row_field(several, num_own)}.labels")
    else:
        _check_numbers(request, rows, num_own)
        head = make_head(task or "classification", sorted({str(row.label) for row in rows}))
    if len(head.labels) > max_classes:
        reason = f"there are {len(head.labels)} distinct labels; the limit is {max_classes} classes"
        raise InvalidInput("too_many_classes", reason, "dataset")
    return head


def row_field(at: int, num_own: int) -> str:
    return f"rows[{at}]" if at < num_own else f"test_dataset.rows[{at - num_own}]"


def _check_numbers(request: TrainRequest, rows: list[RowFacts], num_own: int) -> None:
    numbers = {str(row.label): as_number(str(row.label)) for row in rows}
    if request.task == "regression":
        for at, row in enumerate(rows):
            number = numbers[str(row.label)]
            if number is None or abs(number) > _MAX_REGRESSION_LABEL:
                reason = f"regression needs numbers within ±1e15; received {quote(row.label)}"
                raise InvalidInput("label_not_numeric", reason).at(
                    f"{row_field(at, num_own)}.label"
                )
    elif request.task is None and None not in numbers.values():
        fractional = any(number % 1 for number in numbers.values() if number)
        if len(numbers) > 10 and (fractional or len(numbers) > len(rows) / 5):
            raise InvalidInput(
                "labels_look_continuous",
                f"the labels are {len(numbers)} distinct numbers and look continuous",
                "task",
                [Advice(option="task", value=task) for task in ("regression", "classification")],
            )
