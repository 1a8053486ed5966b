"""Generate a reply, and stop it at the passage that a monitor flags.

The probe needs a threshold, and a chat model such as HuggingFaceTB/SmolLM2-135M-Instruct:

probeserve train examples/reviews.json --purpose monitor --positive-label negative --alias unkind
python examples/watch.py unkind "Write an angry review of a terrible restaurant."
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
    parser.add_argument("prompt")
    parser.add_argument("--max-new-tokens", type=int, default=120)
    parser.add_argument("--url", help="default: PROBESERVE_URL, or port 8000 here")
    options = parser.parse_args()

    with Client(options.url) as client, tempfile.TemporaryDirectory() as folder:
        probe = load_probe(client.export(options.probe, Path(folder) / "probe.safetensors"))
    name, revision = probe.card["model"], probe.card["revision"]
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    model = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=torch.float32)

    messages = [{"role": "user", "content": options.prompt}]
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    with probe.watch(model, tokenizer, prompts=[messages]) as watch:
        ids = model.generate(
            **inputs, max_new_tokens=options.max_new_tokens, stopping_criteria=[watch]
        )
    reply = tokenizer.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    print(reply)
    (found,), (was_stopped,) = watch.predictions, watch.stopped
    if was_stopped and (peak := found.get("peak")):
        whose, text = [("prompt", options.prompt), ("reply", reply)][peak["message"]]
        print(f"\nStopped at the {whose}'s {text[peak['start'] : peak['end']]!r}")
    else:
        print("\nStopped." if was_stopped else "\nNot stopped.")


if __name__ == "__main__":
    main()
