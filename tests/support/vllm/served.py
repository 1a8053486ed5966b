"""A tiny model that vLLM can run, and a probe of each kind that it can serve."""

from contextlib import ExitStack
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from probeserve import Client, load_probe
from tests.support.api import WORDS
from tests.support.categories import category_rows
from tests.support.comparing import assert_holds
from tests.support.models import CHAT_TEMPLATE, DEPTH, save_tiny_model
from tests.support.needles import monitor_rows

POSITIONS = 1024


def save_servable_model(architecture, folder, **more):
    """vLLM's kernels need larger heads. A reply begins with a space, so none is trimmed."""
    sizes = {"head_dim": 32, "hidden_size": 128, "max_position_embeddings": POSITIONS}
    save_tiny_model(architecture, folder, like="llama", head=True, **sizes | more)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = CHAT_TEMPLATE.replace(" | trim", "")
    tokenizer.save_pretrained(folder)
    return str(folder)


def train_each_kind(api, **common):
    """Ids by name. `guard` flags the words of `WORDS["apple"]`."""
    rows, common = monitor_rows(60), {"max_tokens": POSITIONS - 8, **common}
    replies = [{"messages": [{"role": "assistant", "content": r["text"]}], **r} for r in rows]
    replies = [{key: row[key] for key in ("messages", "label")} for row in replies]
    members = [{"method": name} for name in ("mean", "last", "quadratic", "rolling", "blend")]
    monitor = {"purpose": "monitor", "specs": [{"method": "rolling", "window": 4}]}

    def train(rows, **request):
        return api.train(rows, **common | request)["result"]["probes"][-1]["id"]

    guard = train(rows, positive_label="bad", layers=[0], **monitor)
    return {
        "guard": api.calibrate(guard, threshold=0.9)["result"]["probe"],
        "mean": train(rows, layers=[DEPTH]),
        "attention": train(replies, specs=[{"method": "attention"}], roles=["assistant"]),
        "covariance": train(rows, specs=[{"method": "covariance", "rank": 4}], layers=[1]),
        "blend": train(rows, specs=members, layers=[3, 1]),
        "moods": train(category_rows(60), layers=[2], **monitor),
    }


def rows_from(model, probes, ids, shift=0):
    """As a worker would write them. With a `shift`, they are of the wrong layers."""
    streams, inner = [], model.model
    with ExitStack() as hooks, torch.no_grad():
        for block in (inner.embed_tokens, *inner.layers):
            hooks.enter_context(
                block.register_forward_hook(lambda *call: streams.append(call[2][0]))
            )
        inner(torch.tensor([ids]))
    rows = torch.empty(len(ids), probes.width)
    by_layer = {layer: streams[layer + shift] for layer in probes.layers}
    probes.write(rows, torch.tensor(ids), torch.arange(len(ids)), by_layer)
    return rows.numpy()


def _text_at(content, peak):
    text = content[peak["message"]]["content"] if "message" in peak else content
    return text[peak["start"] : peak["end"]]


class Served:
    """The exported probes, and what they give on the same model in transformers."""

    def __init__(self, deployment, model, ids, folder):
        client, self.folder = Client(deployment.url), model
        self.files = {name: client.export(ids[name], Path(folder, name)) for name in ids}
        self.probes = {name: load_probe(file) for name, file in self.files.items()}
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self.model = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)

    def flags(self, *names):
        return [f"--probe={name}={self.files[name]}" for name in names or self.files]

    def words(self, *kinds):
        """Ids that are tokenized again as they were written, unlike most of a random model's."""
        spelled = [f" {word}" for kind in kinds or WORDS for word in WORDS[kind]]
        found = self.tokenizer(spelled, add_special_tokens=False)["input_ids"]
        return [token for (token,) in found]

    def assert_scores(self, predictions, content, **options):
        assert predictions
        for name, found in predictions.items():
            options |= {"on_error": "report"}
            (expected,) = self.probes[name].score(self.model, self.tokenizer, [content], **options)
            if "error" in expected:
                assert found["error"]["code"] == expected["error"]["code"] == "no_tokens"
                continue
            if self.probes[name].card["layers"] == [0]:  # where runs of the same words tie
                words = [
                    sorted(_text_at(content, one["peak"]).split()) for one in (found, expected)
                ]
                assert words[0] == words[1], name
                expected["peak"] = found["peak"]
            assert_holds(found, expected, name, within=1e-3)
            assert_holds(expected, found, name, within=1e-3)
