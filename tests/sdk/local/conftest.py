from functools import cache

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from probeserve import Client, load_probe


@pytest.fixture(scope="session")
def exported(embedded, tmp_path_factory):
    folder, client = tmp_path_factory.mktemp("exported"), Client(embedded.url)
    return cache(lambda probe: load_probe(client.export(probe, folder / probe)))


@pytest.fixture(scope="session")
def mean_probe(embedded, exported):
    return exported(embedded.api.train_probe(layers=[3]))


@pytest.fixture
def model(tiny_folder):
    """With its language-model head, as a caller would have it."""
    return AutoModelForCausalLM.from_pretrained(tiny_folder("llama"))


@pytest.fixture
def tokenizer(tiny_folder):
    return AutoTokenizer.from_pretrained(tiny_folder("llama"))


@pytest.fixture(scope="session")
def blend(embedded, exported):
    job = embedded.api.train(specs=[{"method": "mean"}, {"method": "blend"}], layers=[3, 0, 2])
    return exported(job["result"]["probes"][-1]["id"])
