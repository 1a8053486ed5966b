"""A real vLLM on loopback, from the environment that VLLM_PYTHON names."""

import os
from pathlib import Path

import httpx
import openai
from prometheus_client.parser import text_string_to_metric_families

from tests.support.models import ROOT
from tests.support.processes import Process, eventually, free_port

PYTHON = os.environ.get("VLLM_PYTHON")
# Triton's interpreter cannot run vLLM's kernel for grammars, which its warm-up also calls.
IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
PLAIN = ("-m", "vllm.entrypoints.cli.main")
_OURS = (Path(__file__).with_name("launcher.py"),)
_OFFLINE_AND_SMALL = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
}


class Vllm(Process):
    def __init__(self, folder, model, *flags, program=_OURS, **environment):
        port, self.program = free_port(), program
        self.url, self.model = f"http://127.0.0.1:{port}", model
        self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0)
        paths = os.pathsep.join(filter(None, [str(ROOT / "sdk"), os.environ.get("PYTHONPATH")]))
        environment = {**_OFFLINE_AND_SMALL, **os.environ, "PYTHONPATH": paths, **environment}
        command = [PYTHON, *program, "serve", model, "--host", "127.0.0.1", "--port", port, *flags]
        super().__init__(list(map(str, command)), folder, env=environment, cwd=folder)

    def __enter__(self):
        def is_ready():
            self.assert_alive()
            return httpx.get(f"{self.url}/health").is_success

        try:
            eventually(is_ready, 600, ignoring=[httpx.TransportError], pause=0.5)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.stop()

    def refusal(self):
        """The log of a server that does not start."""
        try:
            assert self.popen.wait(300) != 0, self.log
        finally:
            self.kill()
        return self.log

    def metric(self, name):
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == f"vllm:{name}"]
        assert samples, name
        return sum(sample.value for sample in samples)
