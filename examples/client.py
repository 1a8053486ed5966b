"""Another service's view: upload a file, train on it and score.

python examples/client.py examples/reviews.json "What a lovely evening."
"""

import sys

from probeserve import Client

path, *texts = sys.argv[1:]
with Client() as client:  # at PROBESERVE_URL, with PROBESERVE_API_KEY
    job = client.train(client.upload(path)["id"])
    probe = job["result"]["best_probe"]
    for text, result in zip(texts, client.score([probe], texts), strict=True):
        print(result["predictions"][probe]["label"], text, sep="\t")
