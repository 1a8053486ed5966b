"""`load_probe` against `/v1/score`."""

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from probeserve import Client, InvalidInput, ProbeserveWarning, load_probe
from probeserve.probes.forms.base import Form
from tests.stored.record import SPECS
from tests.support.api import make_rows
from tests.support.comparing import assert_holds
from tests.support.models import DEPTH
from workers.fitting.methods.registry import METHODS

pytestmark = pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning")

# Mixed words, so that no probability is near enough to 0 or 1 to hide a difference.
TEXTS = ["a", "warm rude 😀 <s> menu", " cold kind table" * 20]
CHATS = [
    [{"role": "system", "content": "rude"}, {"role": "user", "content": " warm <|turn|> cold"}],
    [{"role": role, "content": " stale lovely" * 9} for role in ("user", "assistant", "user")],
]


def assert_agrees(api, probe, model, tokenizer, texts=TEXTS, chats=CHATS):
    name, explain = probe.card["id"], probe.card["capabilities"]["explain"]
    expected = api.predict(name, texts, explain=explain)
    expected += api.predict(name, None, conversations=chats, explain=explain) if chats else []
    found = probe.score(model, tokenizer, texts + chats, explain=explain)
    assert_holds(found, expected, probe.card["method"], within=1e-4)
    assert_holds(expected, found, probe.card["method"], within=1e-4)


def test_every_method_agrees_on_texts_conversations_and_windows(
    embedded, exported, model, tokenizer
):
    rows = make_rows(30)
    rows[0] = {"messages": [{"role": "user", "content": rows[0]["text"]}], "label": "zebra"}
    handling = {"max_tokens": 24, "overflow": "window", "roles": ["user"]}
    job = embedded.api.train(rows, specs=SPECS, positive_label="apple", target_fpr=0.2, **handling)
    probes = [exported(fitted["id"]) for fitted in job["result"]["probes"]]
    assert {probe.card["method"] for probe in probes} == set(METHODS)
    never_alone = {"network", "attention", "rolling"}  # a blend's member, and two older forms
    of_texts = {name for name, form in Form.by_name.items() if not form.is_per_token}
    assert {probe._probe.form.name for probe in probes} == of_texts - never_alone
    assert [len(probes[0].windows(tokenizer, text)) for text in TEXTS + CHATS] == [1, 1, 3, 2, 3]
    for probe in probes:
        assert_agrees(embedded.api, probe, model, tokenizer)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_first_and_the_last_layer_agree_for_other_heads(
    embedded, exported, model, tokenizer, task
):
    rows = make_rows(45, ("zebra", "apple", "mango"))
    if task == "regression":
        rows = [row | {"label": at % 3} for at, row in enumerate(rows)]
    for fitted in embedded.api.train(rows, task=task, layers=[0, DEPTH])["result"]["probes"]:
        assert_agrees(embedded.api, exported(fitted["id"]), model, tokenizer)


def test_encoders_agree(embedded, exported):
    bert, esm = embedded.models[1:3]
    dna = [{"text": "GA"[at % 2] * 3 + "CT" * at, "label": at % 2} for at in range(30)]
    for folder, rows, texts in ((bert, None, TEXTS), (esm, dna, ["GATTACA", "G"])):
        probe = exported(embedded.api.train_probe(rows, model=folder))
        own = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
        assert_agrees(embedded.api, probe, *own, texts, chats=[])


def test_a_text_that_is_cut_agrees_and_is_named(embedded, mean_probe, model, tokenizer):
    with pytest.warns(ProbeserveWarning, match=r"truncated: .* 127 tokens.*\[1\]"):
        assert_agrees(embedded.api, mean_probe, model, tokenizer, ["warm", " kind rude" * 99], [])


def hidden_states(model, window):
    states = model(torch.tensor([window["ids"]]), output_hidden_states=True).hidden_states
    return [state[0] for state in states]


def test_a_callers_own_activations_score_as_their_text_does(mean_probe, model, tokenizer):
    (window,) = mean_probe.windows(tokenizer, TEXTS[1])
    tokens = hidden_states(model, window)[3][window["pooled"]]
    (expected,) = mean_probe.score(model, tokenizer, TEXTS[1:2])
    for given in (tokens, tokens.detach().double().numpy()):
        assert_holds(mean_probe.score_activations({3: given}), expected, within=1e-5)

    for wrong in (tokens, {2: tokens}, {3: tokens[None]}, {3: tokens[:, 1:]}, {3: tokens[:0]}):
        with pytest.raises(InvalidInput, match=r"^activations: "):
            mean_probe.score_activations(wrong)
    with pytest.raises(InvalidInput, match="no finite score"):
        mean_probe.score_activations({3: tokens * torch.nan})
    with pytest.warns(ProbeserveWarning, match="start_token_pooled"):
        mean_probe.score_activations({3: torch.cat([tokens[:1], 100 * tokens[:1], tokens])})
    with pytest.warns(ProbeserveWarning, match="activations_unlike_training"):
        mean_probe.score_activations({3: tokens / 10})


@pytest.mark.parametrize(
    "bad",
    [
        " ",
        "\x04",
        [],
        [{"role": "robot", "content": "a"}],
        [{"role": "user", "content": None}],
        [{"role": "user", "mood": "unread"}],
    ],
    ids=range(6),
)
def test_what_the_service_refuses_is_refused(embedded, mean_probe, model, tokenizer, bad):
    sent = {"texts": [bad]} if isinstance(bad, str) else {"texts": None, "conversations": [bad]}
    assert embedded.api.try_score(mean_probe.card["id"], **sent).status_code == 422
    with pytest.raises(InvalidInput) as raised:
        mean_probe.score(model, tokenizer, ["warm", bad])
    assert raised.value.field == "texts[1]"


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_model_on_a_gpu_agrees(embedded, mean_probe, model, tokenizer, tmp_path, device):
    path = Client(embedded.url).export(mean_probe.card["id"], tmp_path / "probe")
    found = load_probe(path, device).score(model.cuda(), tokenizer, TEXTS)
    assert_holds(found, mean_probe.score(model.cpu(), tokenizer, TEXTS))


def test_a_blend_of_layers_agrees_with_spans_and_on_activations(
    embedded, exported, blend, model, tokenizer
):
    assert len(blend.card["layers"]) > 1
    assert_agrees(embedded.api, blend, model, tokenizer)
    spans = [None, {"start": 5, "end": 11}, {"start": 20, "end": 40}]
    served = embedded.api.predict(blend.card["id"], TEXTS, spans=spans)
    assert_holds(blend.score(model, tokenizer, TEXTS, spans=spans), served, within=1e-4)

    (window,) = blend.windows(tokenizer, TEXTS[0])
    states = model(torch.tensor([window["ids"]]), output_hidden_states=True).hidden_states
    by_layer = {k: states[k][0, window["pooled"]] for k in blend.card["layers"]}
    assert_holds(blend.score_activations(by_layer), served[0], within=1e-4)
    with pytest.raises(InvalidInput, match="dictionary by layer"):
        blend.score_activations(dict([by_layer.popitem()]))
