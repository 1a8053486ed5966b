import sys

import psutil
import pytest

from tests.support.api import ok
from tests.support.deployments import Deployment


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's count of resident memory")
def test_texts_of_ever_new_lengths_do_not_make_a_worker_grow(tmp_path, tiny_folder):
    """In a process of its own, where oneDNN has not yet filled its caches."""
    with Deployment(tmp_path, [tiny_folder("llama")], forked=True) as deployment:
        server = psutil.Process(deployment.server.popen.pid)

        def size_after(lengths):
            for length in lengths:
                body = {"input": " warm" * length, "layer": 1}
                ok(deployment.api.post("/v1/embeddings", json=body))
            return server.memory_info().rss >> 20

        before = size_after(range(200, 190, -1))
        growth = size_after(range(190, 40, -1)) - before
    assert growth < 15
