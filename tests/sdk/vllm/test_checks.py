"""What is refused before vLLM loads its model."""

import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import pytest
from transformers import AutoConfig, AutoTokenizer

from probeserve import InvalidInput
from probeserve.vllm.adapter import refusals
from probeserve.vllm.adapter.versions import check_version
from probeserve.vllm.checks import ServedModel, check_probes
from probeserve.vllm.cli import parse
from probeserve.vllm.probes import ServedProbes
from probeserve.vllm.replies import Scorer
from probeserve.vllm.trial import Trial
from tests.support.models import ROOT
from tests.support.vllm.served import rows_from, save_servable_model


def loaded(*flags):
    return ServedProbes(parse(["serve", *flags])[0])


def warnings_of(served, *flags, **changes):
    model = ServedModel(served.folder, None, served.model.config, served.tokenizer, "float32")
    found = check_probes(loaded(*served.flags("mean"), *flags), model._replace(**changes))
    return [warning.partition(":")[0] for warning in found]


def test_our_flags_are_taken_from_among_vllms():
    line = (
        "serve m --port 1 --probe a=x=y --pro 2 --stop-on a --probe=b=z --probe-roles b=user,tool"
    )
    settings, rest = parse(line.split())
    assert rest == ["m", "--port", "1", "--pro", "2"]
    assert settings["probes"] == {
        "a": {"path": str(Path.cwd() / "x=y"), "roles": None, "stops": True},
        "b": {"path": str(Path.cwd() / "z"), "roles": ["user", "tool"], "stops": False},
    }


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--probe x", "takes NAME="),
        ("--probe a=x --probe a=y", "'a' twice"),
        ("--probe a=x --stop-on b", "--stop-on names 'b', and the probes are 'a'"),
        ("--probe a=x --probe-roles b=user", "--probe-roles names 'b'"),
        ("--probe a=x --probe-roles a=user,bot", "received 'bot'"),
        ("--probe a=/no/such/file", "--probe a: /no/such/file cannot be read"),
        (f"--probe a={ROOT / 'README.md'}", "--probe a: the probe file is damaged"),
    ],
)
def test_a_bad_flag_is_named(flags, reason):
    with pytest.raises(InvalidInput, match=reason):
        loaded(*flags.split())


def test_a_probe_that_cannot_be_served_is_refused_by_name(served):
    def refusal(path):
        try:
            loaded(f"--probe=own={path}")
        except InvalidInput as error:
            return str(error)
        return ""

    newest = " ".join(map(refusal, (ROOT / "tests/stored/0.3.0").glob("probes/*")))
    for form in ("signature", "rfm", "last_rfm", "bhattacharyya", "root_covariance"):
        assert f"has the form '{form}', which needs" in newest
    assert "a tagging probe marks passages" in newest
    older = list(map(refusal, (ROOT / "tests/stored/0.2.0").glob("probes/*")))
    assert {"before 0.3.0" in reason for reason in older} == {True}
    with pytest.raises(InvalidInput, match="--probe mean: --stop-on needs a probe with a thresh"):
        loaded(*served.flags("mean"), "--stop-on", "mean")


def test_a_file_that_is_replaced_while_the_processes_start_is_refused(served, tmp_path):
    settings, _ = parse(["serve", f"--probe=own={shutil.copy(served.files['mean'], tmp_path)}"])
    ServedProbes(settings)
    shutil.copy(served.files["covariance"], tmp_path / "mean")
    with pytest.raises(InvalidInput, match="was replaced"):
        ServedProbes(settings)


def test_the_probes_own_model_passes_and_another_precision_warns(served, tmp_path):
    assert warnings_of(served, name=str(shutil.copytree(served.folder, tmp_path / "copy"))) == []
    assert warnings_of(served, dtype="fp8") == ["precision_differs"]


def test_another_model_is_refused_and_another_revision_warns(served, tiny_folder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_folder("llama"))
    for changes, code in (
        ({"config": AutoConfig.from_pretrained(tiny_folder("llama"))}, "model_mismatch"),
        ({"tokenizer": tokenizer}, "tokenizer_mismatch"),
    ):
        with pytest.raises(InvalidInput, match="--probe mean") as raised:
            warnings_of(served, **changes)
        assert raised.value.code == code
    for name in (save_servable_model("llama", tmp_path, seed=1), "nobody/nothing"):
        assert warnings_of(served, name=name) == ["revision_mismatch"]


def test_the_trial_tells_other_weights_and_other_layers_from_rounding(served):
    probes = loaded(*served.flags("blend", "mean"))
    trial = Trial(Scorer(probes, served.tokenizer))

    def rows(model, shift=0):
        return [
            [(rows_from(model, probes, [*one.ids], shift).tobytes(), [9])] for one in trial.windows
        ]

    assert trial.check(rows(served.model), allows_other_weights=False) == []
    assert trial.check(rows(deepcopy(served.model).bfloat16()), allows_other_weights=False) == []
    tuned = deepcopy(served.model)
    tuned.model.layers[3].mlp.down_proj.weight.data *= 4
    (warning,) = trial.check(rows(tuned), allows_other_weights=True)
    assert warning.startswith("activations_differ: --probe mean: on a fixed sample, layer 4")
    for wrong, reason in (
        (rows(tuned), "--probe mean: .* --allow-other-weights"),
        (rows(served.model, shift=-1), "--probe blend: .* --allow-other-weights"),
        ([[*steps, (b"", [9])] for steps in rows(served.model)], "could not score a sample text"),
    ):
        with pytest.raises(InvalidInput, match=reason):
            trial.check(wrong, allows_other_weights=False)


def test_a_version_that_was_not_tested_is_refused():
    for version in ("0.32.0+cpu", "0.36.1"):
        check_version(version)
    for version in ("0.31.9", "0.37.0", "0.3.2", "1.32.0"):
        with pytest.raises(InvalidInput, match=f"this is vLLM {version}.* 0.32 to 0.36"):
            check_version(version)


def test_every_flag_that_cannot_be_followed_is_named_at_once():
    off = "headless grpc scheduler_cls speculative_config enable_prompt_embeds"
    usual = dict.fromkeys([*off.split(), "enable_lora", "api_server_count"]) | {
        "worker_cls": "auto"
    }
    refusals.refuse(
        refusals.of_flags(SimpleNamespace(**usual), SimpleNamespace(VLLM_USE_RUST_FRONTEND=False))
    )
    flags = SimpleNamespace(**usual | {"api_server_count": 0, "enable_lora": True})
    with pytest.raises(InvalidInput, match=r"RUST.*--headless.*--enable-lora"):
        refusals.refuse(refusals.of_flags(flags, SimpleNamespace(VLLM_USE_RUST_FRONTEND=None)))


def test_without_vllm_the_command_says_so():
    command = [Path(sys.executable).with_name("probeserve-vllm"), "serve", "m", "--probe", "a=x"]
    ended = subprocess.run(command, capture_output=True, text=True)
    reason = "probeserve-vllm: vllm_missing: vLLM is not installed in this environment\n"
    assert (ended.returncode, ended.stderr) == (1, reason)
