"""Loading a transformer by hub name or from a folder, and pinning what was loaded."""

from logging import getLogger
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file, logging

from probeserve.models.revisions import fingerprint
from workers.activations.model import Transformer
from workers.activations.proving import PackedPassDiffers

logger = getLogger(__name__)


def choose_device(setting: str) -> torch.device:
    if setting != "auto":
        return torch.device(setting)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def choose_dtype(device: torch.device, precision: str) -> torch.dtype:
    """Never fp16: residual streams reach 1e5, past its range."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bfloat16" else torch.float32
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float32


def load_transformer(
    name: str,
    revision: str | None = None,
    device: str = "auto",
    batch_tokens: int | None = None,
    packed: bool = True,
    precision: str = "auto",
    max_text_tokens: int = 1 << 30,
) -> Transformer:
    logging.set_verbosity_error()  # dropping the language-model head is intended
    logging.disable_progress_bar()
    if Path(name).is_dir():
        revision, pinned = None, fingerprint(Path(name))
    else:
        # The hub's cache keeps each snapshot in a folder named after its commit.
        config = Path(str(cached_file(name, "config.json", revision=revision)))
        revision = pinned = config.parent.name
    target = choose_device(device)
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    int8 = precision == "int8"

    def load(packed: bool) -> Transformer:
        model, report = AutoModel.from_pretrained(
            name,
            revision=revision,
            dtype=choose_dtype(target, precision),
            trust_remote_code=False,
            use_safetensors=True,
            output_loading_info=True,
        )
        return Transformer(
            name,
            pinned,
            model.to(target),
            tokenizer,
            batch_tokens,
            packed,
            int8,
            missing_weights=report["missing_keys"],
            max_text_tokens=max_text_tokens,
        )

    try:
        return load(packed)
    except PackedPassDiffers as difference:
        if int8:
            raise
        logger.warning("%s, so %s runs on transformers' own code", difference, name)
    return load(packed=False)  # outside the block, whose traceback holds the first copy
