"""Progress bars. They show on a terminal or in a notebook, and never in a log."""

from typing import Any

from probeserve.types import Progress


def progress_bar(stage: str, total: int | None, shown: bool) -> Any:
    from tqdm.auto import tqdm  # here, since in a notebook importing it may print a warning

    options: dict[str, Any] = {"disable": None if shown else True, "leave": False, "unit": ""}
    return tqdm(desc=stage, total=total, miniters=0, delay=0.2, **options)


def follow(bar: Any, progress: Progress) -> None:
    if bar.disable:
        return
    if bar.desc != progress["stage"]:  # each stage has its own pace
        bar.desc = progress["stage"]
        bar.reset()
    bar.total = progress["total"] or None
    bar.update(progress["done"] - bar.n)
