import os

import pytest
import torch
from torch.testing import assert_close

from probeserve.errors import InvalidInput
from probeserve.models.revisions import fingerprint
from probeserve.tokens.encoding import TokenHandling
from tests.support.models import save_tiny_model
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.loading import load_transformer

TEXTS = [" warm kind lovely", " cold rude stale"]


def extract(model, folder, max_tokens=9, layers=(2,), keep_tokens=True):
    texts = [model.encoder.encode(text, TokenHandling(max_tokens=max_tokens)) for text in TEXTS]
    extraction = Extraction(model, ActivationCache(folder, 1 << 20), texts, layers, keep_tokens)
    with extraction.run(lambda *_: None):
        return extraction


def test_only_the_same_weights_dtype_layer_and_tokens_hit(tiny, tmp_path, monkeypatch):
    model, other = tiny("llama"), save_tiny_model("llama", tmp_path / "other", seed=1)
    assert extract(model, tmp_path).num_cached_tokens == 0
    assert extract(model, tmp_path, max_tokens=50).num_cached_tokens == 6
    assert extract(model, tmp_path, max_tokens=2).num_cached_tokens == 0
    assert extract(model, tmp_path, layers=[3]).num_cached_tokens == 0
    assert extract(load_transformer(other, device="cpu"), tmp_path).num_cached_tokens == 0
    monkeypatch.setattr(model.info, "dtype", "bfloat16")
    assert extract(model, tmp_path).num_cached_tokens == 0


def test_pooled_methods_keep_no_tokens(tiny, tmp_path):
    extract(tiny("llama"), tmp_path, keep_tokens=False)
    assert [path.name.split("-")[-2] for path in (tmp_path / "entries").iterdir()] == [
        "summary"
    ] * 2


@pytest.mark.parametrize("keep", [None, 0, 20, -8])
def test_a_file_deleted_or_cut_short_is_made_again(tiny, tmp_path, keep):
    extraction = extract(tiny("llama"), tmp_path)

    def read():
        activations = extraction.open_layer(2, 1 << 20)
        return activations.tokens(0), activations.mean, activations.last, activations.norm

    expected = read()
    for path in (tmp_path / "entries").iterdir():
        path.unlink() if keep is None else path.write_bytes(path.read_bytes()[:keep])
    assert_close(read(), expected)


def test_the_oldest_are_evicted_but_never_a_running_jobs(tmp_path):
    cache = ActivationCache(tmp_path, max_bytes=10_000)

    def job(key):
        with cache.reserve({key: 4100}):
            cache.write(key, {"x": torch.zeros(1000)})

    with cache.reserve({"running": 4100}):
        cache.write("running", {"x": torch.zeros(1000)})
        job("older")
        job("newer")
        assert [key in cache for key in ("running", "older", "newer")] == [True, False, True]
    job("newest")
    assert sum(path.stat().st_size for path in (tmp_path / "entries").iterdir()) <= 10_000


@pytest.fixture
def listed(monkeypatch):
    """How many files each listing of a cache's entries has seen."""
    counts, scandir = [], os.scandir

    def counting(path):
        if str(path).endswith("entries"):
            counts.append(len(os.listdir(path)))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", counting)
    return counts


def add(cache, *keys):
    with cache.reserve(dict.fromkeys(keys, 4096)):
        for key in keys:
            cache.write(key, {"x": torch.zeros(1000)})


def size_of(folder):
    return sum(
        (folder / "entries" / name).stat().st_size for name in os.listdir(folder / "entries")
    )


@pytest.mark.parametrize("capacity", [50, 200])
def test_workers_keep_a_shared_cache_under_its_cap_at_a_fixed_cost(tmp_path, listed, capacity):
    one, other = (ActivationCache(tmp_path, capacity * 4096) for _ in range(2))
    add(one, *(f"old{at}" for at in range(capacity)))
    listed.clear()
    for at in range(40):
        one.write(f"fit{at}", {"x": torch.zeros(1000)})  # as a helper does, with no reservation
        add(other, f"new{at}")
        assert 0.8 * one.max_bytes < size_of(tmp_path) <= one.max_bytes
    assert sum(listed) <= 12 * 80


def test_a_cache_with_room_is_listed_only_if_its_size_is_unknown(tmp_path, listed):
    for key in "abc":
        add(ActivationCache(tmp_path, 1 << 20), key)
    assert listed == [0]
    (tmp_path / "listing.json").write_text("{")
    add(ActivationCache(tmp_path, 10_000))
    assert (listed, size_of(tmp_path) < 10_000) == ([0, 3], True)


def test_a_job_over_the_cap_does_not_slow_others_and_is_trimmed_when_it_ends(tmp_path, listed):
    cache, keys = ActivationCache(tmp_path, 100 * 4096), [f"large{at}" for at in range(120)]
    with cache.reserve(dict.fromkeys(keys, 4096)):
        add(cache, *keys)
        listed.clear()
        for at in range(8):
            add(cache, f"small{at}")
        assert listed == []
    assert size_of(tmp_path) <= cache.max_bytes


def test_a_job_larger_than_the_disk_is_refused_with_its_size_and_evicts_nothing(tmp_path):
    cache = ActivationCache(tmp_path, 10_000)
    cache.write("kept", {"x": torch.zeros(9)})
    with pytest.raises(InvalidInput, match=r"need 1000000\.00 GB"), cache.reserve({"a": 10**15}):
        pass
    assert "kept" in cache


def test_a_folders_revision_follows_only_what_the_model_reads(tmp_path):
    save_tiny_model("llama", tmp_path)
    first = fingerprint(tmp_path)
    for name in ("LICENSE.txt", "results.json", "generation_config.json"):
        (tmp_path / name).write_text("{}")
    assert fingerprint(tmp_path) == first
    for name in ("config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"):
        before = fingerprint(tmp_path)
        (tmp_path / name).write_text("{}")
        assert fingerprint(tmp_path) != before
