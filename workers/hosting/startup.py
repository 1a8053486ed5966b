"""Loading a model for a worker, in either mode."""

import logging

import torch

from probeserve.errors import Unavailable
from runtime.heap import cap_kernel_caches, keep_freed_memory
from schemas.settings import Settings
from store import models
from store.database import Database
from workers.activations.loading import load_transformer
from workers.activations.model import Transformer
from workers.activations.precisions import warn_if_slower

logger = logging.getLogger(__name__)


def load_model(settings: Settings, database: Database, name: str) -> Transformer:
    source = settings.source(name)
    cap_kernel_caches()
    try:
        model = load_transformer(
            *source,
            settings.device,
            settings.batch_tokens,
            settings.packed,
            settings.precision,
            settings.max_text_tokens,
            settings.max_layer,
        )
    except Exception as error:
        raise Unavailable("model_not_loaded", f"cannot load {name}: {error}") from error
    facts = model.info.deepest, name, model.placement, model.info.dtype
    logger.info("loaded %d blocks of %s on %s in %s", *facts)
    if model.device.type == "cpu":
        warn_if_slower(settings.precision)
    with database.begin() as session:
        models.record(session, model.info)
    keep_freed_memory()
    return model


def cap_gpu_memory(model: Transformer, fraction: float) -> None:
    for device in model.devices:
        if device.type == "cuda":
            torch.cuda.set_per_process_memory_fraction(fraction, device)
