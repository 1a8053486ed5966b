"""A caller of the HTTP API."""

import json
import random

import httpx
from prometheus_client.parser import text_string_to_metric_families

WORDS = {
    "zebra": ["warm", "kind", "lovely", "superb"],
    "apple": ["cold", "rude", "stale", "awful"],
    "mango": ["table", "menu", "coffee", "lunch"],
}
SLOW_SEED = 510  # where there is a gate, a job with this seed sleeps between its steps


def make_rows(count=60, labels=("zebra", "apple"), seed=0, length=6):
    """Distinct texts whose words give the class away, even to a model with random weights."""
    generator, rows = random.Random(seed), []
    for at in range(count):
        label = labels[at % len(labels)]
        words = " ".join(generator.choices(WORDS[label], k=length))
        rows.append({"text": f"{seed} {at} {words}", "label": label})
    return rows


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def error_of(response, status):
    body = ok(response, status)
    assert set(body) == {"error"}
    assert body["error"].pop("type")
    assert body["error"].pop("param") == body["error"]["field"]
    assert set(body["error"]) - {"advice"} == {"code", "message", "field"}
    return body["error"]


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=150, trust_env=False)

    def post_json(self, path, body):
        """Sends what httpx will not: NaN, and half a surrogate pair."""
        return self.post(
            path, content=json.dumps(body), headers={"content-type": "application/json"}
        )

    def upload(self, rows):
        return ok(self.post("/v1/datasets", json={"rows": rows}), 201)["id"]

    def upload_file(self, content, filename="rows.csv", **options):
        content = content.encode() if isinstance(content, str) else content
        return self.post("/v1/datasets/upload", files={"file": (filename, content)}, data=options)

    def all_of(self, path, limit=1000):
        page = ok(self.get(path, params={"limit": limit}))
        items = page["data"]
        while page["next"]:
            page = ok(self.get(path, params={"limit": limit, "after": page["next"]}))
            items += page["data"]
        return items

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (s for f in families for s in f.samples if s.name == f"probeserve_{name}")
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    def submit(self, rows=None, **request):
        if "dataset" not in request:
            request["dataset"] = self.upload(rows or make_rows())
        return self.post("/v1/jobs/train", json={"specs": [{"method": "mean"}], **request})

    def start_job(self, rows=None, **request):
        return ok(self.submit(rows, **request), 202)["id"]

    def start_slow_job(self, num_seeds=100):
        request = {"recipe": "fixed", "seed": SLOW_SEED, "num_seeds": num_seeds}
        return self.start_job(specs=[{"method": "attention"}], **request)

    def job(self, job_id, wait=0):
        return ok(self.get(f"/v1/jobs/{job_id}", params={"wait": wait}))

    def finished(self, job_id):
        job = self.job(job_id, wait=140)
        assert job["status"] == "succeeded", job
        return job

    def train(self, rows=None, **request):
        return self.finished(self.start_job(rows, **request))

    def start_bulk(self, probes, *rows_by_dataset):
        request = {"probes": probes, "datasets": [self.upload(rows) for rows in rows_by_dataset]}
        return ok(self.post("/v1/jobs/score", json=request), 202)["id"]

    def calibrate(self, probe, rows=None, **request):
        request |= {"probe": probe, "dataset": rows and self.upload(rows)}
        return self.finished(ok(self.post("/v1/jobs/calibrate", json=request), 202)["id"])

    def probes_of(self, job_id):
        return [card for card in self.all_of("/v1/probes") if card["job"] == job_id]

    def train_probe(self, rows=None, **request):
        return self.train(rows, **request)["result"]["best_probe"]

    def try_score(self, probe, texts, **more):
        return self.post_json("/v1/score", {"probes": [probe], "texts": texts, **more})

    def predict(self, probe, texts, **more):
        results = ok(self.try_score(probe, texts, **more))["results"]
        return [result["predictions"][probe] for result in results]

    def chances(self, probe, texts, label="zebra"):
        return [prediction["probabilities"][label] for prediction in self.predict(probe, texts)]
