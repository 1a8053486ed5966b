"""Steer a model's generation along a probe's strongest direction.

python examples/steer.py tone --label positive --prompt "The restaurant was"
"""

import argparse
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from probeserve import Client, load_probe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe")
    parser.add_argument("--label", required=True, help="the class to steer towards")
    parser.add_argument("--prompt", required=True)
    parser.add_argument("--strength", type=float, default=0.3, help="in typical token norms")
    parser.add_argument("--url", help="default: PROBESERVE_URL, or port 8000 here")
    options = parser.parse_args()

    with Client(options.url) as client, tempfile.TemporaryDirectory() as folder:
        probe = load_probe(client.export(options.probe, Path(folder) / "probe.safetensors"))
    source = {
        "pretrained_model_name_or_path": probe.card["model"],
        "revision": probe.card["revision"],
    }
    tokenizer = AutoTokenizer.from_pretrained(**source)
    model = AutoModelForCausalLM.from_pretrained(**source, dtype=torch.float32)
    prompt = tokenizer(
        (tokenizer.bos_token or "") + options.prompt, add_special_tokens=False, return_tensors="pt"
    )
    for strength in (-options.strength, 0, options.strength):
        with probe.steer(model, strength, label=options.label):
            ids = model.generate(**prompt, max_new_tokens=20, pad_token_id=tokenizer.eos_token_id)
        print(f"{strength:+.2f}  {tokenizer.decode(ids[0], skip_special_tokens=True)!r}")


if __name__ == "__main__":
    main()
