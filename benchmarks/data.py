"""What benchmarks read: a folder of NAME/train.jsonl and NAME/test.jsonl, or stand-ins."""

import json
import random
from itertools import islice
from pathlib import Path

EXAMPLES = json.loads((Path(__file__).parents[1] / "examples/reviews.json").read_bytes())["rows"]


def read_rows(folder: Path, name: str, part: str, count: int) -> list[dict]:
    with (folder / name / f"{part}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in islice(lines, count)]


def reviews(folder: Path | None, part: str, count: int) -> list[dict]:
    """IMDB reviews; with no folder, example sentences strung out to about the same lengths."""
    if folder:
        return read_rows(folder, "imdb", part, count)
    generator, rows = random.Random(part), []
    for at in range(count):
        label = ("positive", "negative")[at % 2]
        sentences = [row["text"] for row in EXAMPLES if row["label"] == label]
        chosen = generator.choices(sentences, k=generator.randint(16, 44))
        rows.append({"text": " ".join(chosen), "label": label})
    return rows
