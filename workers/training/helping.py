"""Doing one subtask of a job that another worker runs."""

from store.tables import Object, TaskKind
from workers.activations.extraction import Shard
from workers.training import saved_fits
from workers.training.preparation import Prepared
from workers.training.subtasks import ExtractTask, FitTask


def do_subtask(job: Prepared, kind: TaskKind, payload: Object) -> None:
    source = job.source
    if kind == "extract":
        layers, start, end = (payload[field] for field in ExtractTask._fields)
        for _ in source.extraction(layers).fill(Shard(start, end)):
            job.progress.check_stop()
        return
    task = FitTask(*(payload[field] for field in FitTask._fields))
    activations = source.extraction([task.layer]).open_layer(task.layer, source.memory_bytes)
    fitted = job.trials(task.round).fit(job.request.specs[task.spec_index], activations)
    saved = saved_fits.pack(fitted, job.purpose.reads_long_inputs)
    job.progress.check_stop()  # nobody would collect it
    source.cache.write(task.key(job.id, source), saved)
