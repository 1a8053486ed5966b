import gc
from contextlib import ExitStack
from functools import cache

import pytest
import torch
from hypothesis import settings

import migrations
from schemas.settings import Settings
from store.database import engine_of, open_database
from tests.support.deployments import Deployment
from tests.support.forks.client import fork_server
from tests.support.models import PRETRAINED, save_tiny_model
from tests.support.processes import Postgres, clean_environment
from tests.support.quick import is_quick
from tests.support.tags import train_tagger
from workers.activations.loading import load_transformer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the tensors are tiny, and servers run beside the tests


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # pytest's workers share its fork server
        return
    held = ExitStack()
    held.enter_context(fork_server(clean_environment()))
    config.add_cleanup(held.close)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of one deployment go to one of pytest's workers, so that it starts only once."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        chosen = (parameters.get(name) for name in ("deployment", "database"))
        used = {*item.fixturenames, *chosen}
        if is_quick(item.nodeid, used):
            item.add_marker(pytest.mark.quick)
        shared = [
            name for name in ("cluster", "distributed", "embedded", "guarded") if name in used
        ]
        item.add_marker(pytest.mark.xdist_group(shared[0] if shared else item.path.stem))


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all of torch


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return cache(
        lambda architecture: save_tiny_model(architecture, tmp_path_factory.mktemp("model"))
    )


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    return cache(lambda architecture: load_transformer(tiny_folder(architecture), device="cpu"))


@pytest.fixture(scope="session")
def pretrained():
    return load_transformer(PRETRAINED, device="cpu")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, tiny_folder):
    models = [tiny_folder(architecture) for architecture in ("llama", "bert", "esm", "qwen2")]
    folder = tmp_path_factory.mktemp("embedded")
    with Deployment(folder, models, forked=True, lease_seconds=4, max_reply_mb=4) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, tiny_folder, postgres):
    models = [tiny_folder("llama"), tiny_folder("bert")]  # no worker serves the second
    folder = tmp_path_factory.mktemp("distributed")
    settings = {"lease_seconds": 4, "idle_seconds": 6}
    with Deployment(folder, models, postgres, forked=True, **settings) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def guarded(tmp_path_factory, tiny_folder):
    """With keys, and limits low enough to reach."""
    limits = {"max_body_mb": 1, "max_upload_mb": 2, "max_unpacked_mb": 4, "max_text_chars": 1000}
    limits |= {"max_dataset_rows": 100, "max_texts_per_request": 10, "max_fits": 20, "max_rank": 64}
    limits |= {"idle_seconds": 6, "max_connections": 100, "max_bodies_mb": 1}
    limits |= {"reader_memory_mb": 300, "max_training_rows": 150}
    keys = {"api_keys": "full-key", "score_keys": "spare-key, score-key"}
    folder = tmp_path_factory.mktemp("guarded")
    with Deployment(folder, [tiny_folder("llama")], forked=True, **keys, **limits) as deployment:
        yield deployment


@pytest.fixture(scope="session", params=["embedded", "distributed"])
def deployment(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def api(deployment):
    return deployment.api


@pytest.fixture(scope="session")
def probe(api):
    return api.train_probe(specs=[{"method": "covariance", "rank": 4}])


@pytest.fixture(scope="session")
def tagger(api):
    return train_tagger(api)["result"]["best_probe"]


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    url = (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )
    opened = open_database(Settings(data_dir=tmp_path, database_url=url))
    migrations.upgrade(engine_of(opened))
    yield opened
    engine_of(opened).dispose()
