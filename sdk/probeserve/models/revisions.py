"""Telling one set of a model's weights from another."""

import hashlib
from pathlib import Path

# Cards store the fingerprint, so a change to this list would make their probes unusable.
_FINGERPRINTED = (
    "*.safetensors",
    "config.json",
    "tokenizer*.json",
    "*.model",
    "vocab.*",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.*",
)


def fingerprint(folder: Path) -> str:
    """Stands in for a commit: it changes with the weights, the configuration or the tokenizer."""
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _FINGERPRINTED for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()[:40]}"
