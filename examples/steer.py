"""Steer a model's generation along a probe's strongest direction.

python examples/steer.py tone --label positive --prompt "The restaurant was"
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel


@contextmanager
def steered(model: PreTrainedModel, layer: int, push: torch.Tensor) -> Iterator[None]:
    """Adds `push` to the residual stream after `layer` blocks, of a Llama-like model."""
    block = model.base_model.layers[layer - 1]
    with block.register_forward_hook(lambda _, __, hidden: hidden + push.to(hidden)):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe")
    parser.add_argument("--label", required=True, help="the class to steer towards")
    parser.add_argument("--prompt", required=True)
    parser.add_argument("--strength", type=float, default=0.3, help="in typical token norms")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    options = parser.parse_args()

    url = f"{options.url}/v1/probes/{options.probe}/directions"
    found = httpx.get(url, params={"k": 1, "label": options.label}).raise_for_status().json()
    push = torch.tensor(found["directions"][0]["vector"]) * found["typical_norm"]
    source = {"pretrained_model_name_or_path": found["model"], "revision": found["revision"]}
    tokenizer = AutoTokenizer.from_pretrained(**source)
    model = AutoModelForCausalLM.from_pretrained(**source, dtype=torch.float32)
    prompt = tokenizer(
        tokenizer.bos_token + options.prompt, add_special_tokens=False, return_tensors="pt"
    )
    for strength in (-options.strength, 0, options.strength):
        with steered(model, found["layer"], strength * push):
            ids = model.generate(**prompt, max_new_tokens=20, pad_token_id=tokenizer.eos_token_id)
        print(f"{strength:+.2f}  {tokenizer.decode(ids[0], skip_special_tokens=True)!r}")


if __name__ == "__main__":
    main()
