"""Against a real vLLM. `make test-vllm` runs these."""

import pytest

from tests.support.vllm.calls import Caller
from tests.support.vllm.server import PYTHON, Vllm


def pytest_runtest_setup():
    if not PYTHON:
        pytest.skip("`make test-vllm` runs these")


@pytest.fixture(scope="session")
def switches(tmp_path_factory):
    return tmp_path_factory.mktemp("switches")


@pytest.fixture(scope="session", params=["sync", "async"])
def vllm(request, served, switches, tmp_path_factory):
    """With small steps and a small cache, so that it must chunk, evict and preempt."""
    flags = [
        *served.flags(),
        *("--stop-on", "guard", "--dtype", "float32", "--enforce-eager"),
        *("--max-model-len", 320, "--max-num-batched-tokens", 48, "--max-num-seqs", 8),
        *("--block-size", 32, "--num-gpu-blocks-override", 20, "--kv-cache-memory-bytes", 1 << 26),
        f"--{'' if request.param == 'async' else 'no-'}async-scheduling",
    ]
    environment = {"TEST_SWITCHES": str(switches)}
    environment["TEST_ASYNC_SCHEDULING"] = "1" if request.param == "async" else ""
    with Vllm(tmp_path_factory.mktemp("vllm"), served.folder, *flags, **environment) as server:
        yield server


@pytest.fixture
def caller(vllm, served):
    yield Caller(vllm, served)
    vllm.assert_alive()
