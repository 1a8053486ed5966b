"""Reading a folder of labelled sets: NAME/train.jsonl and NAME/test.jsonl."""

import json
from itertools import islice
from pathlib import Path


def read_rows(folder: Path, name: str, part: str, count: int) -> list[dict]:
    with (folder / name / f"{part}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in islice(lines, count)]


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
