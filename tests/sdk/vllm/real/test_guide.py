"""The guide, typed in as it stands, on a monitor that was trained as it says."""

import shlex

from tests.support.comparing import assert_holds
from tests.support.deployments import Deployment
from tests.support.manual import Reader, examples_of
from tests.support.vllm.server import Vllm

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_monitor_goes_from_the_service_into_vllm(tmp_path, capsys, monkeypatch):
    export, _, serve, *calls = examples_of("docs/guides/vllm.md")
    training = examples_of("docs/monitoring.md")
    steps = [one for one in training if one.code.startswith(("probeserve train", "probeserve cal"))]
    with Deployment(tmp_path, [MODEL], forked=True) as service:
        reader, names = Reader(service.url, tmp_path), {}
        monkeypatch.setenv("PROBESERVE_URL", service.url)
        for example in (*steps[:2], export):
            reader.sh(example.code)
        _, _, model, *flags = shlex.split(serve.code.replace("\\\n", " "))
        del flags[flags.index("--port") : flags.index("--port") + 2]
        small = ("--enforce-eager", "--kv-cache-memory-bytes", 1 << 27)
        with Vllm(tmp_path, model, *flags, *small) as vllm:
            for example in calls:
                exec(example.code.replace("http://127.0.0.1:8001", vllm.url), names)
    assert_holds(names["chunk"].probes, names["result"]["predictions"])
    assert names["chunk"].probes["abuse"]["peak"]["message"] == 1, "the reply should set the score"
    fine, abusive, *_ = capsys.readouterr().out.splitlines()
    assert (fine.split()[1], abusive.split()[:2]) == ("False", ["content_filter", "True"])
