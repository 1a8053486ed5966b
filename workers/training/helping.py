"""Doing one part of a job that another worker runs."""

from store.tables import Object, TaskKind
from workers.activations.extraction import Shard
from workers.training import saved_fits
from workers.training.parts import ExtractPart, FitPart
from workers.training.preparation import Prepared


def do_part(job: Prepared, kind: TaskKind, payload: Object) -> None:
    if kind == "extract":
        layers, start, end = ExtractPart(*map(payload.__getitem__, ExtractPart._fields))
        for _ in job.extraction(layers).fill(Shard(start, end)):
            job.check_stop()
        return
    part = FitPart(*map(payload.__getitem__, FitPart._fields))
    activations = job.extraction([part.layer]).open_layer(part.layer, job.memory_bytes)
    fitted = job.trials(part.round).fit(job.request.specs[part.spec_index], activations)
    job.cache.write(part.key(job.job_id), saved_fits.pack(fitted, job.monitoring is not None))
