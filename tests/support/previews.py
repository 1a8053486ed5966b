"""A file's preview, made in this process."""

from pathlib import Path

from tests.support.files import SHAPES, delimited
from tests.support.reading import read

TOOLS = SHAPES.parent / "tools"  # model-written, in the shapes that tools export


class Shown:
    def __init__(self, content, name="rows.csv", **options):
        if isinstance(content, Path):
            content, name = content.read_bytes(), content.name
        elif isinstance(content, list):
            content = delimited(content)
        self.file = content.encode() if isinstance(content, str) else content, name
        self.options = options
        self.preview = read(*self.file, dry_run=True, **options)[1].model_dump()
        self.error, self.training_error = self.preview["error"], self.preview["training_error"]
        self.read, self.counts = self.preview["read"], self.preview["labels"]["counts"]
        self.warnings = {one["code"]: one for one in self.preview["warnings"]}

    @property
    def rows(self):
        """All of them, as they are stored."""
        return read(*self.file, **self.options)[0]

    def each(self, field):
        return [row[field] for row in self.rows]

    def following(self, advice):
        return Shown(*self.file, **self.options | {advice["option"]: advice["value"]})


def export(number, **options):
    (path,) = TOOLS.glob(f"{number}_*")
    return Shown(path, **options)


def advised(notice):
    return {one["option"]: one.get("value") for one in notice.get("advice", [])}


def reviews(count=80, labels=("positive", "negative")):
    """A table, with its header."""
    rows = [[f"The meal number {at} was so", labels[at % len(labels)]] for at in range(count)]
    return [["text", "label"], *rows]
