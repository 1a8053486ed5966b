"""Loading a model for a worker, in either mode."""

import torch

from probeserve.errors import Unavailable
from schemas.settings import Settings
from store import models
from store.database import Database
from store.heap import keep_freed_memory
from workers.activations.loading import load_transformer
from workers.activations.model import Transformer


def load_model(settings: Settings, database: Database, name: str) -> Transformer:
    source = settings.source(name)
    try:
        model = load_transformer(
            *source,
            settings.device,
            settings.batch_tokens,
            settings.packed,
            settings.precision,
            settings.max_text_tokens,
        )
    except Exception as error:
        raise Unavailable("model_not_loaded", f"cannot load {name}: {error}") from error
    with database.begin() as session:
        models.record(session, model.info)
    keep_freed_memory()
    return model


def cap_gpu_memory(model: Transformer, fraction: float) -> None:
    if model.device.type == "cuda":
        torch.cuda.set_per_process_memory_fraction(fraction, model.device)
