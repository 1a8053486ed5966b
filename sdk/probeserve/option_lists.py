"""Options that list names, with commas between. A name that has a comma is quoted, as in CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping

from probeserve.errors import InvalidInput, quote


def read_list(option: str | None) -> list[str]:
    typed = " ".join((option or "").splitlines())
    names = next(csv.reader([typed], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def write_list(names: Iterable[object]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(names)
    return line.getvalue()


def read_merges(option: str | None) -> dict[str, str]:
    """An empty OLD stands for a blank cell."""
    merges = {}
    for item in read_list(option):
        sides = [side.replace("\\=", "=").strip() for side in re.split(r"(?<!\\)=", item)]
        if len(sides) != 2 or not sides[1]:
            reason = f"write OLD=NEW, with \\= for a label's own =; received {quote(item)}"
            raise InvalidInput("invalid_request", reason).at("merge_labels")
        merges[sides[0]] = sides[1]
    return merges


def write_merges(merges: Mapping[str, str]) -> str:
    return write_list(
        "=".join(str(side).replace("=", "\\=") for side in pair) for pair in merges.items()
    )
