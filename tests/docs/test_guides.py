"""The README and the guides on the pretrained model. Most guides share a training job."""

import pytest
import torch
import transformers

from probeserve import Client, ProbeserveWarning, load_probe
from tests.support.comparing import assert_holds
from tests.support.deployments import Deployment
from tests.support.manual import GUIDES, Reader, is_shown
from tests.support.models import PRETRAINED

FROM_A_LOG = "docs/guides/log-to-monitor.md"
MASKING = "docs/guides/mask.md"
# The last two need a chat model. One runs on a tiny one, and the other with `make test-vllm`.
APART = FROM_A_LOG, MASKING, "docs/guides/guard.md", "docs/guides/vllm.md"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("guides"), [PRETRAINED]) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def reader(served, tmp_path_factory):
    return Reader(served.url, tmp_path_factory.mktemp("reader"))


@pytest.fixture(scope="module")
def readme(reader):
    return [printed for _, printed in reader.follow("README.md") if printed]


def test_the_readme_trains_a_probe_and_scores_in_three_ways(readme):
    command_line, curl, python = readme
    assert is_shown("Use the blend probe…positive 0.978 A lovely meal.", command_line)
    assert '"label":"positive"' in curl
    assert "'label': 'positive'" in python


@pytest.mark.parametrize("guide", [guide for guide in GUIDES if guide not in APART])
def test_a_guide_prints_what_it_shows(reader, guide):
    for example, printed in reader.follow(guide):
        assert is_shown(example.shown, printed), f"{example.code}printed:\n{printed}"
    assert reader.num_trained == 1, "a second job on the pretrained model costs too much"


def test_a_log_becomes_a_monitor_that_replaces_the_live_probe(served, tmp_path):
    for example, printed in Reader(served.url, tmp_path).follow(FROM_A_LOG):
        assert is_shown(example.shown, printed), f"{example.code}printed:\n{printed}"
    with Client(served.url) as client:
        assert client.alias("abuse")["probe"] == client.alias("abuse-next")["probe"]
        (own,) = next(client.jobs(kind="compare"))["result"]["by_dataset"].values()
    false_flags = own["by_label"]["abusive"]["fpr"]
    assert false_flags["probe"]["value"] < false_flags["against"]["value"] / 2


def test_a_probe_masks_personal_data_that_it_has_not_seen(served, tmp_path):
    for example, printed in Reader(served.url, tmp_path).follow(MASKING):
        assert is_shown(example.shown, printed), f"{example.code}printed:\n{printed}"


@pytest.mark.usefixtures("readme")
@pytest.mark.filterwarnings("error:start_token", "error:activations_")
def test_an_exported_probe_scores_and_steers_the_real_model(served, tmp_path):
    texts = ["A lovely meal.", "The soup was cold and the waiter was rude."]
    with Client(served.url) as client:
        fitted = client.job(client.probe("tone")["job"])["result"]["probes"]
        (mean,) = (one["id"] for one in fitted if one["method"] == "mean")
        expected = [result["predictions"][mean] for result in client.score([mean], texts)]
        probe = load_probe(client.export(mean, tmp_path / "probe.safetensors"))
    source = {"pretrained_model_name_or_path": PRETRAINED, "revision": probe.card["revision"]}
    tokenizer = transformers.AutoTokenizer.from_pretrained(**source)
    model = transformers.AutoModelForCausalLM.from_pretrained(**source, dtype=torch.float32)
    assert [prediction["label"] for prediction in expected] == ["positive", "negative"]
    assert_holds(probe.score(model, tokenizer, texts), expected, within=1e-4)

    prompt = tokenizer("<|endoftext|>I saw the film last night, and it was", return_tensors="pt")
    good, bad = tokenizer([" great", " terrible"])["input_ids"]

    def preference(strength):
        with probe.steer(model, strength), torch.no_grad():
            logits = model(**prompt).logits[0, -1]
        return float(logits[good] - logits[bad])

    assert preference(-0.3) + 0.25 < preference(0) < preference(0.3) - 0.25

    # The two mistakes that a caller's own activations invite, on a model that has a sink.
    whole = model(**prompt, output_hidden_states=True).hidden_states[15][0]
    probe.score_activations({15: whole[1:]})  # with neither, there is no warning
    for wrong, code in ((whole, "start_token"), (model.model.norm(whole)[1:], "unlike_training")):
        with pytest.warns(ProbeserveWarning, match=code):
            probe.score_activations({15: wrong})
