"""Time and tensor memory of scoring a text of 60,000 tokens, against one of 6,000."""

from itertools import accumulate

import torch
from torch.profiler import profile

from benchmarks.data import reviews
from benchmarks.report import seconds, table
from probeserve.probes.forms.rolling import RollingForm
from probeserve.probes.probe import Probe
from probeserve.probes.running import RunningScore
from workers.activations.loading import load_transformer

LAYER, HEADS = 15, 4


def main() -> None:
    model = load_transformer("HuggingFaceTB/SmolLM2-135M-Instruct")
    width, one = model.info.width, torch.ones(1)
    query, value = torch.randn(HEADS, width) / 1000, torch.randn(HEADS, 1, width) / 1000
    form = RollingForm(torch.zeros(width), 0 * one, query, value, one, 10 * one)
    card = {"id": "", "layers": [LAYER], "task": "classification", "labels": ["0", "1"]}
    card |= {"max_tokens": 512, "overflow": "window", "roles": None}
    card |= {"positive_label": "1", "threshold": None}
    probe = Probe(card, form.to_bytes(), model.device)

    def score(text: str) -> None:
        """What a scoring worker does."""
        encoded, tokens = model.encoder.encode_with_tokens(text, probe.handling)
        reading = RunningScore(probe, tokens, explains=False, per_message=False)
        for _, by_layer in model.stream_windows([encoded], [LAYER]):
            reading.feed(by_layer[LAYER].float())
        reading.prediction()

    whole = " ".join(row["text"] for row in reviews(None, "test", 400))
    _, tokens = model.encoder.encode_with_tokens(whole, probe.handling)
    rows, times = [], []
    for count in (6000, 60_000):
        text = whole[: tokens[count - 1].end]
        with profile(profile_memory=True) as watched:
            score(text)
        events = [e for e in watched.profiler.kineto_results.events() if e.name() == "[memory]"]
        peak = max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))
        times.append(seconds(lambda text=text: score(text), repeats=60_000 // count))
        figures = f"{times[-1]:.1f} s", f"{times[-1] / times[0]:.1f}", f"{peak / 2**20:.1f} MB"
        rows.append([f"{count:,}", *figures])
    print(table(["tokens", "time", "ratio", "peak of tensors"], rows))


if __name__ == "__main__":
    main()
