"""Scoring and fitting on Gemma 3 270M's architecture with random weights. Needs no network,
and of the project's dependencies only the SDK's, with its extra, and pydantic."""

import argparse
import copy
import random

import tokenizers
import torch
import transformers

from benchmarks import baselines, fitting
from benchmarks.report import Row, seconds, table
from probeserve.models.batching import plan_batches
from probeserve.models.transfer import to_device
from probeserve.probes.forms.covariance import CovarianceForm
from probeserve.tokens.encoding import TokenHandling
from workers.activations.devices import choose_dtype
from workers.activations.model import Transformer

WIDTH, DEPTH, WORDS = 640, 18, 1000
GEMMA_3_270M = {
    "vocab_size": 262_144,
    "hidden_size": WIDTH,
    "intermediate_size": 2048,
    "num_hidden_layers": DEPTH,
    "num_attention_heads": 4,
    "num_key_value_heads": 1,
    "head_dim": 256,
    "sliding_window": 512,
}


def _tokenizer() -> transformers.PreTrainedTokenizerFast:
    """Each number is a token."""
    vocabulary = {str(n): n for n in range(WORDS)} | {"<s>": WORDS}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="<s>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>")


def scoring(device: torch.device, count: int) -> Row:
    config, dtype = transformers.Gemma3TextConfig(**GEMMA_3_270M), choose_dtype(device, "auto")
    network = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).to(device).eval()
    tokenizer, layer, generator = _tokenizer(), DEPTH // 2, random.Random(0)
    model = Transformer("gemma", "random", copy.deepcopy(network.model), tokenizer)
    words = [str(n) for n in range(WORDS)]
    texts = [
        " ".join(generator.choices(words, k=generator.randint(180, 520))) for _ in range(count)
    ]
    shapes = (WIDTH,), (1,), (64, WIDTH), (64, WIDTH), (1, 64, 64), (1, WIDTH)
    probe = CovarianceForm(*(torch.randn(shape, device=device) for shape in shapes))

    def score() -> None:
        encoded = [model.encoder.encode(text, TokenHandling(max_tokens=1024)) for text in texts]
        outputs = [probe.output(x[layer].float()) for _, x in model.stream(encoded, [layer])]
        torch.cat(outputs).tolist()

    cut = copy.deepcopy(network.model)
    cut.layers, cut.norm = cut.layers[:layer], torch.nn.Identity()

    @torch.no_grad()
    def score_with_cut_transformers() -> None:
        ids, outputs = tokenizer(texts)["input_ids"], []
        for batch in plan_batches(list(map(len, ids)), model.batch_tokens, max_padding=0.05):
            rows = [ids[at] + [0] * (len(ids[batch[0]]) - len(ids[at])) for at in batch]
            states = cut(to_device(rows, device).view(len(rows), -1), use_cache=False)[0]
            for at, x in zip(batch, states, strict=True):
                outputs.append(probe.output(x[: len(ids[at])].float()))
        torch.cat(outputs).tolist()

    total = sum(len(text.split()) for text in texts)
    ours = total / seconds(score, repeats=3)
    plain = total / seconds(
        lambda: baselines.plain_transformers(network, tokenizer(texts)["input_ids"], layer),
        repeats=3,
    )
    peer = total / seconds(score_with_cut_transformers, repeats=3)
    return Row(
        f"Scoring {count:,} texts",
        f"{ours:,.0f} tokens/s",
        f"cut transformers {peer:,.0f}; plain transformers {plain:,.0f}",
        f"{ours / peer:.2f}×; {ours / plain:.1f}×",
        "1×; 4×",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--texts", type=int, default=1024)
    options = parser.parse_args()
    device = options.device
    if device.type == "cuda" and not torch.cuda.is_available():
        raise SystemExit("there is no GPU")
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else device, flush=True)
    print(table(Row._fields, [scoring(device, options.texts), fitting.fixed_fit(WIDTH, device)]))


if __name__ == "__main__":
    main()
