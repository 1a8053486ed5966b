"""Sending a file to the service, and saying how it was read."""

import re
import sys
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from typer import BadParameter

from probeserve import Client
from probeserve.errors import first_of
from probeserve.option_lists import write_list
from probeserve.types import Dataset, Preview, Row, UploadOptions
from service.cli.calls import stop
from service.cli.display import err, print_json, print_table, print_warnings, printable, say
from service.cli.flags import with_flags
from service.cli.heads import counts_of
from service.cli.predictions import print_tags

_MAX_SHOWN = 8
_MAX_FIELD_BYTES = 16_000


def is_stored(path: Path) -> bool:
    return bool(re.fullmatch("ds_[0-9a-f]+", str(path))) and not path.exists()


def check_exist(paths: Iterable[Path]) -> None:
    for path in paths:
        if not (is_stored(path) or (path.exists() and not path.is_dir())):
            raise BadParameter(f"there is no file {printable(str(path))}")


def is_plain(path: Path, options: UploadOptions) -> bool:
    """A text a line, which is read here as standard input is."""
    has_options = any(value for name, value in options.items() if name != "encoding")
    return path.suffix.lower() == ".txt" and not has_options


def upload(client: Client, path: Path, options: UploadOptions) -> str:
    dataset = client.dataset(str(path)) if is_stored(path) else client.upload(path, **options)
    _print_summary(path, dataset)
    return dataset["id"]


def upload_traffic(client: Client, path: Path, options: UploadOptions, labels: list[str]) -> str:
    """Traffic seldom has `labels`, but where it does, the positives must not count as harmless."""
    if is_plain(path, options):
        return client.upload(read_lines(path, options["encoding"]), name=path.name)["id"]
    if options["labelled"] is None:
        options = options | {"labels_optional": True, "expected_labels": _fitting(labels)}
    return upload(client, path, options)


def _fitting(labels: list[str]) -> str | None:
    """As many as a form's field can hold."""
    names = list(dict.fromkeys(labels))
    while len(write_list(names).encode()) > _MAX_FIELD_BYTES:
        names = names[: len(names) // 2]
    return write_list(names) or None


def preview(client: Client, path: Path, options: UploadOptions, as_json: bool) -> None:
    if is_stored(path):
        _print_summary(path, client.dataset(str(path)))
        return
    shown = client.preview(path, **options)
    if as_json:
        print_json(shown)
    else:
        _print_cells(shown)
        _print_first_tags(shown["rows"])
    if shown["error"]:
        stop(with_flags(shown["error"]))
    _print_summary(path, shown)
    if obstacle := shown["training_error"]:
        message = f"by itself, this file cannot be trained on: {obstacle['message']}"
        print_warnings([obstacle | {"message": message}])


def _print_cells(shown: Any) -> None:
    """Tags that could be read are left out, since they get lines of their own."""
    of_tags = None if shown["error"] else shown["read"]["columns"].get("tags")
    kept = [at for at, name in enumerate(shown["columns"]) if name != of_tags][:_MAX_SHOWN]
    cells = ([row[at][:60] for at in kept] for row in shown["cells"])
    print_table([printable(shown["columns"][at]) for at in kept], cells)


def _print_first_tags(rows: list[Any]) -> None:
    """Shifted offsets show at a glance, as passages that are cut in the wrong place."""
    if tagged := [row for row in rows if row.get("tags")][:_MAX_SHOWN]:
        say("The first tags:")
    for row in tagged:
        print_tags(row.get("text") or row["messages"], row["tags"][:_MAX_SHOWN])


def _print_summary(path: Path, found: Dataset | Preview) -> None:
    labels = "; ".join(_counts(found["labels"])) or "no labels"
    say(f"{path.name}: {found['num_rows']} rows; {labels}", console=err)
    if read := found.get("read"):
        source = [read["format"], read.get("compression"), read["encoding"], read.get("sheet")]
        parts = [f"read as {', '.join(filter(None, source))}"]
        if (delimiter := read.get("delimiter", ",")) not in (",", "tab"):
            parts.append(f"delimiter {delimiter}")
        for role, names in read["columns"].items():
            if names:
                parts.append(f"{role} from: {names if isinstance(names, str) else _some(names)}")
        parts.append(f"unused columns: {_some(read['ignored_columns']) or 'none'}")
        say("; ".join(parts), console=err)
        if offsets := read.get("offsets"):
            how = "offsets read as {tag_offsets}, with {tag_ends} ends, in the {tag_text} text"
            checks = "{num_checked} checked against a quoted text, and {num_converted} converted"
            say(f"{how}; {checks}".format(**offsets), console=err)
    print_warnings(found["warnings"])


def _counts(summary: Any) -> Iterator[str]:
    """Rows may have both tags and labels."""
    for name, counts in counts_of(summary).items():
        if counts:
            yield f"{name} {_some([f'{label} {n}' for label, n in counts.items()])}"


def _some(names: list[str]) -> str:
    return first_of(names[:_MAX_SHOWN], len(names))


def read_lines(file: Path | None, encoding: str | None) -> Iterator[str]:
    return (line for line, _ in read_every_line(file, encoding) if line.strip())


def read_every_line(file: Path | None, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Blank ones too, each with its own ending."""
    try:
        source = file.open("rb") if file else sys.stdin.buffer
        with TextIOWrapper(source, encoding or "utf-8-sig", newline="") as lines:
            for line in lines:
                text = line.rstrip("\r\n")
                yield text, line[len(text) :]
    except (UnicodeError, LookupError) as error:
        stop(f"cannot read the texts: {error}; set --encoding")


def read_rows(client: Client, file: Path, options: UploadOptions) -> list[Row]:
    """The service reads the file, so that every format that trains also scores."""
    dataset = client.upload(file, **options)
    _print_summary(file, dataset)
    try:
        return list(client.rows(dataset["id"]))
    finally:
        client.delete_dataset(dataset["id"])
