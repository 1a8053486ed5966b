"""Inputs that are small to send, or look harmless, and would cost a great deal to take."""

import io
import json
import socket
import zipfile
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.api import make_rows

_JSON = {"content-type": "application/json"}


class Oversized(NamedTuple):
    make: Callable  # from the `Probes`, to what is sent
    send: Callable  # from the deployment and that, to a status and a message
    status: int
    setting: str  # which the refusal names


class Probes(NamedTuple):
    many_classes: list[str]  # 32 names
    windowed: str

    @classmethod
    def train(cls, api):
        rows = [{"text": f"row {at}", "label": f"class {at % 256}"} for at in range(768)]
        wide = api.train_probe(rows, specs=[{"method": "mass_mean"}], recipe="fixed", layers=[0])
        names = [f"wide-{at}" for at in range(32)]
        for name in names:
            api.put(f"/v1/aliases/{name}", json={"probe": wide}).raise_for_status()
        return cls(names, api.train_probe(make_rows(), overflow="window"))


def cap_memory(pid, cap=2 << 30):
    process = psutil.Process(pid)
    process.rlimit(psutil.RLIMIT_DATA, (cap, process.rlimit(psutil.RLIMIT_DATA)[1]))


def _told(reply):
    return reply.status_code, reply.text[:1000]


def _score(deployment, body):
    return _told(deployment.api.post("/v1/score", content=body, headers=_JSON))


def _upload(deployment, content):
    return _told(deployment.api.upload_file(content, "rows"))


def _raw(deployment, request):
    with socket.create_connection(("127.0.0.1", deployment.port), timeout=60) as connection:
        with suppress(ConnectionError):  # the reply comes first
            connection.sendall(request)
        reply = connection.recv(1000).decode()
    return int(reply.split()[1]), reply


def _body(probes, **fields):
    return json.dumps({"probes": probes, **fields}, ensure_ascii=False).encode()


def _empty_turns(probes, count):
    turns = b",".join([b'{"role":"user","content":""}'] * count)
    return b'{"probes":["%s"],"conversations":[[%s]]}' % (probes.windowed.encode(), turns)


def repeated_text(nested=False):
    """Under a kilobyte, and 8 GB once it is read."""
    texts = pa.DictionaryArray.from_arrays([0] * 1000, ["a" * 8_000_000])
    column = pa.ListArray.from_arrays([0, 1000], texts) if nested else texts
    written = io.BytesIO()
    options = {"compression": "zstd", "store_schema": False, "write_statistics": False}
    pq.write_table(
        pa.table({"text": column}), written, **options, dictionary_pagesize_limit=1 << 24
    )
    return written.getvalue()


def bloated_workbook(num_styles):
    """Its styles, which openpyxl holds whole, take a hundred times their size."""
    book, plain, bloated = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["text"])
    book.active.append(["warm"])
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(bloated, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            styles = b"<xf/>" * num_styles + b"</cellXfs>"
            new.writestr(name, old.read(name).replace(b"</cellXfs>", styles))
    return bloated.getvalue()


def _row_with(extra):
    return f'[{{"text": "warm", "label": "a", "extra": {extra}}}]'


OVERSIZED = {
    "a number of 4,301 digits": Oversized(
        lambda _: _row_with("1" * 4301), _upload, 422, "MAX_NUMBER_DIGITS"
    ),
    "a field nested 40,000 deep": Oversized(
        lambda _: _row_with("[" * 40_000 + "]" * 40_000), _upload, 422, "MAX_JSON_DEPTH"
    ),
    "a Parquet file of one repeated text": Oversized(
        lambda _: repeated_text(), _upload, 413, "MAX_UNPACKED_MB"
    ),
    "the same, in one row's list": Oversized(
        lambda _: repeated_text(nested=True), _upload, 413, "MAX_UNPACKED_MB"
    ),
    "a header of 100 MB": Oversized(
        lambda _: b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX: " + b"a" * 10**8 + b"\r\n\r\n",
        _raw,
        431,
        "MAX_HEADER_KB",
    ),
    "32 probes × 2,048 texts × 256 classes": Oversized(
        lambda probes: _body(probes.many_classes, texts=["a"] * 2048), _score, 422, "MAX_REPLY_MB"
    ),
    "120 MB of empty turns": Oversized(
        lambda probes: _empty_turns(probes, 4_100_000), _score, 413, "MAX_BODY_VALUES"
    ),
    "100,000 turns": Oversized(
        lambda probes: _empty_turns(probes, 100_000), _score, 422, "MAX_MESSAGES"
    ),
    "a turn of 999,000 emoji, read in windows": Oversized(
        lambda probes: _body(
            [probes.windowed], conversations=[[{"role": "user", "content": "😀" * 999_000}]]
        ),
        _score,
        422,
        "MAX_TEXT_TOKENS",
    ),
}
