"""Directions as files for other tools, and two probes' directions side by side."""

import json
import tempfile
from pathlib import Path

import numpy as np
from gguf import GGUFWriter
from safetensors.numpy import save

from probeserve.errors import InvalidInput
from schemas.probes import Directions, Similarity


def as_safetensors(found: Directions) -> bytes:
    described = found.model_dump(exclude={"directions": {"__all__": {"vector"}}})
    metadata = {k: v if isinstance(v, str) else json.dumps(v) for k, v in described.items()}
    return save({"vectors": _vectors(found).astype(np.float32)}, metadata)


def as_control_vector(found: Directions) -> bytes:
    """The strongest direction. llama.cpp adds `direction.N` after block N, counted from 0."""
    block = found.layer - 1
    if block < 1:
        reason = f"llama.cpp can steer layer 2 and deeper; this probe reads layer {found.layer}"
        raise InvalidInput("layer_not_steerable", reason, "format")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vector.gguf"
        writer = GGUFWriter(path, "controlvector")
        writer.add_string("controlvector.model_hint", found.model)
        writer.add_uint32("controlvector.layer_count", 1)
        writer.add_tensor(f"direction.{block}", _vectors(found)[0].astype(np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path.read_bytes()


def similarity(a: Directions, b: Directions) -> Similarity:
    if a.revision != b.revision:
        weights = f"{a.model}@{a.revision}, {b.model}@{b.revision}"
        reason = f"the probes read different weights: {weights}"
        raise InvalidInput("models_differ", reason)
    cosine = float(np.clip(_vectors(a)[0] @ _vectors(b)[0], -1, 1))
    signed = a.directions[0].signed and b.directions[0].signed
    overlaps = np.linalg.svdvals(_span(a) @ _span(b).T)
    angles = np.arccos(np.clip(overlaps, 0, 1))
    return Similarity(cosine=cosine if signed else abs(cosine), principal_angles=angles.tolist())


def _vectors(found: Directions) -> np.ndarray:
    return np.array([direction.vector for direction in found.directions])


def _span(found: Directions) -> np.ndarray:
    """Orthonormal rows. The directions of C classes span only C − 1 dimensions."""
    _, sizes, rows = np.linalg.svd(_vectors(found), full_matrices=False)
    return rows[sizes > 1e-4 * sizes[0]]
