"""A seeded property: tags have the right offsets in any script, and at any edge of a window.

The model's embeddings say which tokens are sought, so the probe is built and not trained.
"""

import json
import random

import pytest
import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModel, AutoTokenizer

from probeserve import load_probe
from probeserve.probes import file
from probeserve.probes.damping import Damping
from probeserve.probes.forms.tokens import TokenLinearForm
from probeserve.probes.weights import Weights
from tests.support.cards import make_card
from tests.support.models import CHAT_TEMPLATE, WIDTH
from tests.support.transcripts import call

pytestmark = pytest.mark.filterwarnings(
    "ignore:(revision_mismatch|characters_replaced|calls_as_text)"
)

SPACED = ["QZ", "Z\u0300e\u0301", "ЖЖ", "table", "cafe\u0301", "서울"]
UNSPACED = ["東", "🦓", "👩‍🚀", "京", "か\u3099", "ที่", "👍🏽", "🇫🇷", "𠮷", "!", '"', "\\", "<s>"]
SOUGHT = {"QZ", "Z\u0300e\u0301", "ЖЖ", "東", "🦓", "👩‍🚀"}
TAKES_CALLS = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls or [] %}{{ c.function | tojson }}{% endfor %}{% endfor %}"
)
GAPS = [" ", "  ", "\n", "\r\n", "\u3000", "\0", "\ud83d"]


def bytes_of(texts):
    """As the vocabulary spells them."""
    split = ByteLevel(add_prefix_space=False).pre_tokenize_str
    return {byte for text in texts for part, _ in split(text) for byte in part}


MARKS = bytes_of(SOUGHT) - bytes_of({*SPACED, *UNSPACED, *GAPS[:-1], "\ufffd"} - SOUGHT)


def marking_model(folder):
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    embeddings = model.get_input_embeddings().weight.data
    for token, at in tokenizer.get_vocab().items():
        embeddings[at, 0] = 50 if MARKS & set(token) else -50
    return model, tokenizer


def marking_probe(path, max_tokens, margins):
    """It tags each word that holds a marked token, as a tag of its own."""
    weight, zeros = torch.zeros(1, 3, WIDTH), torch.zeros(WIDTH)
    weight[0, 1, 0] = 10
    form = TokenLinearForm(zeros, torch.tensor([0, 0, 20.0]), zeros + 1, weight, torch.zeros(1, 3))
    card = make_card(
        task="tagging",
        labels=["X"],
        layers=[2],
        max_tokens=max_tokens,
        margins=margins,
        overflow="window",
        tag_threshold={"value": 0.02, "num_tags": 1},
    )
    weights = Weights(form, Damping(zeros[None], torch.tensor([1e6]))).to_bytes()
    path.write_bytes(file.write(file.StoredProbe(card.as_dict(), weights, None)))
    return load_probe(path)


def random_parts(generator):
    parts = [generator.choice(SPACED + UNSPACED)]
    for word in generator.choices(SPACED + UNSPACED, k=generator.randrange(25)):
        if (word in SPACED and parts[-1] in SPACED) or generator.random() < 0.4:
            parts.append(generator.choice(GAPS))
        parts.append(word)
    return parts


def expected(parts, write=str, start=0, is_decoded=False):
    """The text, the edges of its sought words, and the text with those masked."""
    text, edges, masked = "", [], ""
    for part in parts:
        written = write(part)
        is_sought = part in SOUGHT and (is_decoded or MARKS & bytes_of([written]))
        if is_sought:
            edges.append((start + len(text), start + len(text) + len(written)))
        text, masked = text + written, masked + ("<X>" if is_sought else written)
    return text, edges, masked


def edges_of(prediction):
    return [(tag["start"], tag["end"]) for tag in prediction["tags"]]


def test_each_sought_word_can_be_told_from_the_others():
    assert all(MARKS & bytes_of([word]) for word in SOUGHT)


@pytest.mark.parametrize(("architecture", "margins"), [("llama", (64, 0)), ("bert", (64, 64))])
@pytest.mark.parametrize("max_tokens", [3, 8, 17, 120])
def test_texts(tiny_folder, tmp_path, architecture, margins, max_tokens):
    generator = random.Random(max_tokens)
    cases = [expected(random_parts(generator)) for _ in range(60)]
    probe = marking_probe(tmp_path / "probe", max_tokens, margins)
    model, tokenizer = marking_model(tiny_folder(architecture))
    found = probe.score(model, tokenizer, [text for text, _, _ in cases], mask=True)
    for (_, edges, masked), prediction in zip(cases, found, strict=True):
        assert (edges_of(prediction), prediction["masked_text"]) == (edges, masked)


@pytest.mark.parametrize("template", [CHAT_TEMPLATE, TAKES_CALLS], ids=["as text", "as calls"])
@pytest.mark.parametrize("ensure_ascii", [False, True])
def test_conversations(tiny_folder, tmp_path, template, ensure_ascii):
    def conversation(said, argument):
        calls = [call("QZ", f'{{"a": "{argument}"}}', "c")]
        asking = {"role": "user", "content": [{"type": "input_text", "text": f" {said}"}]}
        return [asking, {"role": "assistant", "content": None, "tool_calls": calls}]

    def as_json(part):
        return json.dumps(part, ensure_ascii=ensure_ascii)[1:-1]

    generator, probe = random.Random(1), marking_probe(tmp_path / "probe", 13, (64, 0))
    model, tokenizer = marking_model(tiny_folder("llama"))
    tokenizer.chat_template = template
    for _ in range(25):
        said = expected(random_parts(generator), start=1)
        parts = random_parts(generator)
        # An escape has no mark, unless the template decodes it. It cannot take half a pair.
        is_decoded = template == TAKES_CALLS and "\ud83d" not in parts
        argument = expected(parts, as_json, 7, is_decoded)
        (found,) = probe.score(model, tokenizer, [conversation(said[0], argument[0])], mask=True)
        assert edges_of(found) == said[1] + argument[1]
        assert found["masked_messages"] == conversation(said[2], argument[2])
