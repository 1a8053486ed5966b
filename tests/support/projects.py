"""A project through the HTTP API, with an oracle that knows every row's label."""

import random

from tests.support.api import WORDS, ok

FILLER = [word for words in WORDS.values() for word in words] + ["the", "and", "was", "very"]


def make_pool(count=200, labels=("apple", "apple", "apple", "zebra"), seed=0):
    """Labelled rows. Half of each text is filler, so that some are hard to tell."""
    generator, rows = random.Random(seed), []
    for at in range(count):
        label = labels[at % len(labels)]
        words = generator.choices(WORDS[label], k=4) + generator.choices(FILLER, k=5)
        generator.shuffle(words)
        rows.append({"text": f"{' '.join(words)} {seed}-{at}", "label": label})
    return rows


def unlabelled(rows):
    return [{k: v for k, v in row.items() if k not in ("label", "labels")} for row in rows]


def try_project(api, rows, **request):
    usual = {"labels": ["apple", "zebra"], "positive_label": "zebra"}
    usual["examples"] = make_pool(8, seed=99)
    usual["datasets"] = request.get("datasets") or [api.upload(unlabelled(rows))]
    return api.post("/v1/projects", json=usual | request)


class Project:
    def __init__(self, api, rows=None, existing=None, **request):
        self.api, self.rows = api, rows or make_pool()
        self.id = existing or ok(try_project(api, self.rows, **request), 201)["id"]
        assert self.get()["status"] == "ready", self.get()

    @property
    def path(self):
        return f"/v1/projects/{self.id}"

    def get(self):
        return ok(self.api.get(self.path, params={"wait": 100}))

    def next(self, count=20, **query):
        query = {"count": count, "wait": 100} | query
        return ok(self.api.get(f"{self.path}/next", params=query))["data"]

    def try_labels(self, *labels, **more):
        return self.api.post(f"{self.path}/labels", json={"labels": labels, **more})

    def answer(self, batch, **more):
        truths = [self.rows[one["row"]] for one in batch]
        labels = [
            {"row": one["row"], "label": truth.get("label", truth.get("labels"))}
            for one, truth in zip(batch, truths, strict=True)
        ]
        return ok(self.try_labels(*labels, **more))

    def label(self, count):
        for _ in range(count // 20):
            self.answer(self.next())
        return self.get()

    def listed(self, **query):
        return ok(self.api.get(f"{self.path}/rows", params={"limit": 1000} | query))["data"]

    def try_training(self, headers=None, **request):
        request = {"specs": [{"method": "mean"}]} | request
        return self.api.post(f"{self.path}/train", json=request, headers=headers)

    def train(self, **request):
        return self.api.finished(ok(self.try_training(**request), 202)["id"])
