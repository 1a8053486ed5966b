"""Model-written rows with tags, which a tiny model with random weights can learn."""

import random

from tests.support.api import WORDS, ok

LABELS = {"GOOD": WORDS["zebra"], "BAD": WORDS["apple"]}
PLAIN = WORDS["mango"]
SMALL_NETWORK = [{"method": "token_network", "units": 16}]


def tagged(words):
    """A row of these words. Each word of `LABELS` is a tag of its own."""
    tags, at = [], 0
    for word in words:
        for label in (label for label, own in LABELS.items() if word in own):
            tags.append({"start": at, "end": at + len(word), "label": label})
        at += len(word) + 1
    return {"text": " ".join(words), "tags": tags}


def make_tagged_rows(count=80, seed=0, length=8):
    """Every fifth row has no tag. No row opens with one, since only " warm" is a whole token."""
    generator = random.Random(seed)
    mixed = [*PLAIN, *PLAIN, *LABELS["GOOD"], *LABELS["BAD"]]
    drawn = (generator.choices(mixed if at % 5 else PLAIN, k=length) for at in range(count))
    return [tagged(["the", *words]) for words in drawn]


def train_tagger(api, rows=None, **request):
    """The finished job, whose probe tags as `tagged` does. None leaves a field out."""
    request = {"specs": SMALL_NETWORK, "layers": [0, 1], **request}
    if "dataset" not in request and "datasets" not in request:
        request["dataset"] = api.upload(rows or make_tagged_rows())
    request = {key: value for key, value in request.items() if value is not None}
    return api.finished(ok(api.post("/v1/jobs/train", json=request), 202)["id"])


def passages(text, tags):
    return [(text[tag["start"] : tag["end"]], tag["label"]) for tag in tags]
