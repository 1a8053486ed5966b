"""Refusing a job that is too large, before any work is done, with the size it needs."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence

from planning.controls import count_controls
from planning.footprints import Footprint, footprints
from planning.plans import Plan
from planning.schedules import asked_layers, count_steps, schedule
from probeserve.errors import InvalidInput
from schemas.models import ModelInfo
from schemas.probes import ProbeCard
from schemas.settings import Settings
from schemas.training import TrainRequest

_CHUNK_BYTES = 16 << 20
_TAG_BYTES, _PLACE_BYTES = 70, 60  # of JSON, without the label


def check_request(
    request: TrainRequest, settings: Settings, model: ModelInfo | None = None
) -> None:
    """With no `model`, as far as can be told without it."""
    num_steps = count_steps(request, model)
    num_fits = num_steps * (request.num_seeds + count_controls(request))
    if num_fits > settings.max_fits:
        repeats = "(num_seeds + the controls' fits)" if request.controls else "num_seeds"
        reason = f"specs × layers × {repeats} is {num_fits}; the limit is {settings.max_fits}"
        raise InvalidInput("too_many_fits", reason).at("specs")
    if "held_out_dataset" in request.controls and len(request.training_datasets) < 2:
        reason = "held_out_dataset needs two or more `datasets`, to train on the others"
        raise InvalidInput("controls_unsupported", reason).at("controls")
    if request.promote != "always" and not request.alias:
        raise InvalidInput("alias_required", "name the alias that may move").at("alias")
    for at, spec in enumerate(request.specs):
        if (rank := getattr(spec, "rank", 0)) > settings.max_rank:
            reason = f"the limit is {settings.max_rank}; received {rank}"
            raise InvalidInput("rank_too_large", reason).at(f"specs[{at}].rank")


def check_rows(request: TrainRequest, count: int, settings: Settings) -> None:
    """Planning holds the facts of every row."""
    if count > (limit := settings.max_training_rows):
        fact = f"a training job takes {limit} rows (PROBESERVE_MAX_TRAINING_ROWS)"
        reason = f"{fact}; received {count}"
        raise InvalidInput("too_many_rows", reason).at(request.training_field)


def rows_per_chunk(dataset_sizes: Sequence[int], result_bytes: int, settings: Settings) -> int:
    """Of a scoring job. A chunk's results are held and stored whole."""
    size = max(min(settings.chunk_rows, _CHUNK_BYTES // result_bytes), 1)
    check_chunks(sum(math.ceil(num_rows / size) for num_rows in dataset_sizes), size, settings)
    return size


def check_chunks(count: int, size: int | str, settings: Settings) -> None:
    if count > (limit := settings.max_chunks):
        reason = f"these rows make {count} chunks of {size}; PROBESERVE_MAX_CHUNKS is {limit}"
        raise InvalidInput("too_many_rows", f"{reason}, so split the job").at("datasets")


def label_bytes(labels: Sequence[str]) -> int:
    return max(len(json.dumps(label)) for label in labels)


def tag_bytes(labels: Sequence[str], has_messages: bool = True) -> int:
    return _TAG_BYTES + _PLACE_BYTES * has_messages + label_bytes(labels)


def bytes_per_char(cards: Iterable[ProbeCard]) -> int:
    """How a row's result may grow with its text. At worst, each character is a tag."""
    return sum(tag_bytes(card.labels) for card in cards if card.head.is_per_token)


def cut_into_chunks(
    row_bytes: Iterable[int], most_rows: int, most_bytes: int = _CHUNK_BYTES
) -> Iterator[int]:
    """The number of rows in each. A row that is too large for a chunk has one to itself."""
    num_rows = num_bytes = 0
    for size in row_bytes:
        if num_rows and (num_rows == most_rows or num_bytes + size > most_bytes):
            yield num_rows
            num_rows = num_bytes = 0
        num_rows, num_bytes = num_rows + 1, num_bytes + size
    if num_rows:
        yield num_rows


def check_probes(request: TrainRequest, plan: Plan, model: ModelInfo, settings: Settings) -> None:
    every = job_footprints(request, plan, model)
    for at, (spec, needs) in enumerate(zip(request.specs, every, strict=True)):
        if (size := _megabytes(needs.probe)) > settings.max_probe_mb:
            need = f"this {spec.method} probe would take {size} MB to store"
            reason = f"{need}, and PROBESERVE_MAX_PROBE_MB is {settings.max_probe_mb}"
            raise InvalidInput("probe_too_large", reason).at(f"specs[{at}]")


def check_memory(request: TrainRequest, plan: Plan, model: ModelInfo, settings: Settings) -> None:
    """For the worker, since the budget is its own."""
    every = job_footprints(request, plan, model)
    kept = sum(every[step.spec_index].probe for step in schedule(request, model))
    for at, (spec, needs) in enumerate(zip(request.specs, every, strict=True)):
        size = _megabytes(needs.fit + request.num_seeds * needs.probe + kept)
        if size > settings.fit_memory_mb:
            need = f"fitting {spec.method} on {len(plan.rows)} rows would need {size} MB"
            reason = f"{need}, and PROBESERVE_FIT_MEMORY_MB is {settings.fit_memory_mb}"
            raise InvalidInput("memory_too_small", reason).at(f"specs[{at}]")


def job_footprints(request: TrainRequest, plan: Plan, model: ModelInfo) -> list[Footprint]:
    num_layers = len(asked_layers(request, model)) if plan.head.is_per_token else 1
    width = num_layers * model.width
    return footprints(request.specs, len(plan.rows), width, plan.head.num_outputs)


def _megabytes(num_values: int) -> int:
    return -(-4 * num_values // 2**20)
