"""What a file may cost, and what happens when it costs too much."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import event, select

from schemas.datasets import Row
from schemas.settings import Settings
from store.database import engine_of
from store.dataset_writer import writing
from store.rows import in_batches
from store.tables import RowRecord
from tests.support.api import error_of, ok
from tests.support.oversized import bloated_workbook
from tests.support.processes import eventually, peak_growths
from tests.support.reading import read

SMALL = "text,label\nwarm,a\n"
# Under 8 MB once it is read. After more, the reader ends before its peak can be measured.
MANY = "text,label\n" + "".join(f"row {n},{n % 2}\n" for n in range(40_000))


def readers_of(deployment):
    children = psutil.Process(deployment.server.popen.pid).children()
    return [child for child in children if "service.uploads.reader" in child.cmdline()]


def count_lines_run(work):
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


def test_a_first_row_with_a_key_for_every_row_costs_no_more_than_its_size():
    def cost(count):
        first = {f"key {at}": 1 for at in range(count)} | {"text": "first", "label": "a"}
        rows = [first, *({"text": f"row {at}", "label": "b"} for at in range(count))]
        content, found = "\n".join(map(json.dumps, rows)).encode(), []
        lines = count_lines_run(lambda: found.extend(read(content, encoding="utf-8")[0]))
        assert len(found) == count + 1
        return lines

    assert cost(1500) < 12 * cost(150)


@pytest.mark.parametrize("kind", ["text", "input_text"], ids=["our shape", "another shape"])
def test_a_tag_in_each_part_of_a_conversation_costs_no_more_than_its_size(kind):
    def cost(count):
        messages = [{"role": "user", "content": [{"type": kind, "text": "Ada"}] * count}]
        tag = {"start": 0, "end": 3, "label": "X", "message": 0}
        tags = [tag | {"field": f"content[{at}].text"} for at in range(count)]
        content = json.dumps([{"messages": messages, "tags": tags}]).encode()
        return count_lines_run(lambda: read(content, encoding="utf-8"))

    assert cost(300) < 12 * cost(30)


def test_a_field_that_first_stands_after_thousands_of_others_is_still_found():
    rows = [{"text": "warm", "label": "a", f"key {at}": 1} for at in range(2000)]
    rows[-1] |= {"split": "test", "mine": "g"}
    last = read("\n".join(map(json.dumps, rows)).encode(), group_column="mine")[0][-1]
    assert (last["split"], last["group"]) == ("test", "g")


def test_merging_many_labels_is_one_pass_over_the_rows(database):
    statements, labels = [], [f"{letter}{at}" for at in range(1500) for letter in "aA"]
    with writing(database, Settings(), None) as writer:
        for batch in in_batches(Row(text="warm", label=label) for label in labels):
            writer.add(batch)
        event.listen(engine_of(database), "before_cursor_execute", lambda *_: statements.append(1))
        writer.relabel(str.lower)
    assert len(statements) < 10
    with database() as session:
        stored = session.scalars(select(RowRecord.label).order_by(RowRecord.position)).all()
    assert stored == [label.lower() for label in labels]


def test_many_rows_upload_in_bounded_memory(distributed):
    """Even as dictionaries these rows would take 16 MB. The soak benchmark uploads a million."""
    api = distributed.api
    ok(api.upload_file(SMALL), 201)
    processes = [distributed.server.popen, *readers_of(distributed)]
    growths = peak_growths([p.pid for p in processes], lambda: ok(api.upload_file(MANY), 201))
    assert (len(growths) > 1, max(growths) < 12e6) == (True, True)


def test_a_peak_that_has_passed_would_show():
    assert peak_growths([psutil.Process().pid], lambda: len(b"a" * 10**8))[0] > 90e6


def test_a_file_that_fills_its_readers_memory_fails_alone(guarded):
    reply = guarded.api.upload_file(bloated_workbook(700_000))
    assert reply.status_code in (413, 422)  # some libraries abort when they get no memory
    assert "PROBESERVE_READER_MEMORY_MB" in reply.text
    ok(guarded.api.upload_file(SMALL), 201)


@pytest.mark.parametrize("ending", ["the reader dies", "the caller hangs up"])
def test_an_upload_that_ends_early_leaves_nothing_and_stops_its_reader(embedded, ending):
    api = embedded.api
    ok(api.upload_file(SMALL), 201)
    before, readers = api.all_of("/v1/datasets"), readers_of(embedded)
    for reader in readers:
        reader.suspend()
    with ThreadPoolExecutor() as pool:
        files = {"file": SMALL.encode()}
        reply = pool.submit(api.post, "/v1/datasets/upload", files=files, timeout=2)
        eventually(lambda: is_copied(embedded))
        if ending == "the reader dies":
            for reader in readers:
                reader.kill()
            assert "read this file died" in error_of(reply.result(), 422)["message"]
    eventually(lambda: not all(reader.is_running() for reader in readers), seconds=20)
    for reader in readers_of(embedded):
        reader.resume()
    assert api.all_of("/v1/datasets") == before
    ok(api.upload_file(SMALL), 201)


def is_copied(deployment):
    files = psutil.Process(deployment.server.popen.pid).open_files()
    return any("upload-" in file.path for file in files)


def test_a_file_of_too_many_columns_is_refused(embedded):
    error = error_of(
        embedded.api.upload_file("text" + ",x" * 20_000 + "\nwarm" + ",1" * 20_000), 422
    )
    assert "PROBESERVE_MAX_COLUMNS" in error["message"]
