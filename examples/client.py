"""Another service's view: submit a job, wait for it and score, with retries.

python examples/client.py examples/reviews.json "What a lovely evening."
"""

import argparse
import json
import os
import uuid
from pathlib import Path
from typing import Any

import httpx
from tenacity import retry, retry_if_exception, stop_after_delay, wait_random_exponential


def is_passing(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (429, 502, 503, 504)
    return isinstance(error, httpx.TransportError)


@retry(
    retry=retry_if_exception(is_passing),
    wait=wait_random_exponential(min=1, max=15),
    stop=stop_after_delay(300),
    reraise=True,
)
def call(client: httpx.Client, method: str, path: str, **options: Any) -> Any:
    reply = client.request(method, path, **options)
    if reply.is_client_error and reply.status_code != 429:
        raise SystemExit(reply.json()["error"]["message"])
    return reply.raise_for_status().json()


def train(client: httpx.Client, dataset: Any) -> str:
    request = {"dataset": call(client, "POST", "/v1/datasets", json=dataset)["id"]}
    # Every try carries the same key, so a lost reply cannot start a second job.
    once = {"Idempotency-Key": str(uuid.uuid4())}
    job = call(client, "POST", "/v1/jobs/train", json=request, headers=once)
    while job["status"] in ("queued", "running"):
        job = call(client, "GET", f"/v1/jobs/{job['id']}", params={"wait": 30})
    if job["status"] != "succeeded":
        raise SystemExit(f"{job['status']}: {job['error']}")
    return job["result"]["best_probe"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("texts", nargs="+")
    options = parser.parse_args()
    url = os.environ.get("PROBESERVE_URL", "http://127.0.0.1:8000")
    key = os.environ.get("PROBESERVE_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=url, headers=headers, timeout=150) as client:
        probe = train(client, json.loads(options.dataset.read_bytes()))
        reply = call(client, "POST", "/v1/score", json={"probes": [probe], "texts": options.texts})
    for text, result in zip(options.texts, reply["results"], strict=True):
        print(result["predictions"][probe]["label"], text, sep="\t")


if __name__ == "__main__":
    main()
