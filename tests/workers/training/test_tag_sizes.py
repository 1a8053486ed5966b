"""Tags grow with the text, and what holds them stays bounded."""

import pytest

from planning import calibrations, sizes
from probeserve.errors import InvalidInput
from schemas.datasets import LabelSummary
from store import datasets, results
from tests.support.cards import make_card
from tests.support.tags import make_tagged_rows
from workers.training import held_out


def test_held_out_rows_are_sized_with_their_tags(worker, monkeypatch):
    monkeypatch.setattr(held_out, "_MOST_BYTES", 20_000)
    monkeypatch.setattr(held_out, "_CHUNK_BYTES", 5000)
    monkeypatch.setattr(datasets, "_TAGS_AT_ONCE", 50)
    rows = make_tagged_rows(40, length=30)
    job = worker.train(["token_linear"], rows, task="tagging")
    assert "held_out_rows_cut" in {warning.code for warning in job.warnings}
    chunks = [len("".join(lines)) for lines in results.read_lines(worker.database, job.id)]
    assert max(chunks) <= 5000 < sum(chunks) <= 20_000

    streamed = datasets.stream_facts(worker.database, job.request.dataset)
    assert [facts.tags for facts in streamed] == [row["tags"] for row in rows]


def test_long_texts_make_shorter_chunks():
    per_char = sizes.bytes_per_char([make_card(task="tagging"), make_card()])
    lengths = [10] * 300 + [1_000_000] + [50_000] * 3
    assert list(sizes.cut_into_chunks((per_char * n for n in lengths), 256)) == [256, 44, 1, 2, 1]


def test_a_search_for_a_recall_that_would_not_fit_is_refused():
    card = make_card(task="tagging")
    summary = LabelSummary(num_distinct=1, counts={"GOOD": 9}, tagging=True)
    calibrations.check_rows(card, summary, [1000] * 5000)
    with pytest.raises(InvalidInput, match="random sample"):
        calibrations.check_rows(card, summary, [1000] * 50_000)
