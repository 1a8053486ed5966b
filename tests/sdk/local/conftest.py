from functools import cache

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from probeserve import Client, load_probe
from tests.support.needles import monitor_rows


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


@pytest.fixture(scope="session")
def probes(embedded, exported, blend):
    """A monitor, and probes of other layers, methods and roles."""
    api, rows = embedded.api, monitor_rows(45)
    monitor = api.train_probe(
        rows, purpose="monitor", positive_label="bad", specs=[{"method": "rolling"}], layers=[1]
    )
    monitor = api.calibrate(monitor, threshold=0.5)["result"]["probe"]
    chats = [{"messages": [{"role": "assistant", "content": r.pop("text")}], **r} for r in rows]
    others = api.train(chats, specs=[{"method": "attention"}], layers=[0, 4], roles=["assistant"])
    return [exported(p) for p in (monitor, *(p["id"] for p in others["result"]["probes"]))] + [
        blend
    ]
