"""A row keeps its split through revisions."""

import random
from collections import Counter
from itertools import count

import pytest
from sqlalchemy import func, select

from planning.plans import make_plan
from schemas.datasets import Revision, Row
from schemas.settings import Settings
from schemas.training import TrainRequest
from store import datasets, jobs, lineages
from store.dataset_writer import writing
from store.revisions import revise
from store.rows import in_batches
from store.tables import DatasetRecord, LineageRecord

in_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
TRUTHS = {
    "classification": ["a", "b", "b"],
    "regression": ["1", "2.5", "7"],
    "multi_label": [[], ["x"], ["y"], ["x", "y"], []],
}


def make_rows(ids, task="classification", **more):
    field, truths = "labels" if task == "multi_label" else "label", TRUTHS[task]
    return [{"id": at, "text": f"t{at}", field: truths[at % len(truths)]} | more for at in ids]


class Chain:
    """The latest revision of a data set. Each parent is deleted."""

    def __init__(self, database, rows):
        self.database = database
        with writing(database, Settings(), None) as writer:
            for batch in in_batches(Row(**row) for row in rows):
                writer.add(batch)
            self.id = writer.finish().id

    def revise(self, settings=(), **changes):
        settings, revision = Settings(**dict(settings)), Revision(**changes)
        revised = revise(self.database, settings, self.id, revision, lambda: None)
        with self.database.begin() as session:
            jobs.delete_input(session, DatasetRecord, self.id, "in_use")
        self.id = revised.id
        return revised

    def splits(self, **request):
        """By each row's own id."""
        request = TrainRequest(dataset=self.id, **request)
        with self.database() as session:
            facts = datasets.read_training_facts(session, request)
            rows = datasets.read_inputs(session, self.id, "dataset")
        plan = make_plan(request, *facts, max_classes=10)
        parts = {"train": plan.train, "test": plan.test + plan.overlap}
        parts["validation"] = plan.validation + plan.threshold_only
        return {int(rows[at].id): split for split, own in parts.items() for at in own}


def held_out(splits):
    return sorted(at for at, split in splits.items() if split == "test")


@in_sqlite
@pytest.mark.parametrize(
    ("task", "as_released"),
    [
        ("classification", [3, 7, 20, 21, 22, 26, 35]),
        ("regression", [5, 7, 13, 19, 24, 26, 29]),
        ("multi_label", [0, 4, 8, 11, 14, 22, 26]),
    ],
)
def test_a_data_set_that_is_no_revision_is_split_as_in_0_2_0(database, task, as_released):
    rows = make_rows(range(30), task) + make_rows(range(30, 34), task, group="g")
    rows += make_rows([34], task, group="g", split="validation") + make_rows([35], task, text="t3")
    assert held_out(Chain(database, rows).splits(task=task, seed=3)) == as_released


@pytest.mark.parametrize(
    ("database", "task"),
    [("postgres", "multi_label"), *(("sqlite", task) for task in TRUTHS)],
    indirect=["database"],
)
def test_no_chain_of_revisions_moves_a_row_for_any_seed(database, task, monkeypatch):
    monkeypatch.setattr(lineages, "ROWS_AT_ONCE", 16)
    chain, generator, ids = Chain(database, make_rows(range(60), task)), random.Random(0), count(60)
    known = {seed: chain.splits(task=task, seed=seed) for seed in (0, 7)}
    assert known[0] != known[7]
    for _ in range(8):
        gone, changed = generator.sample(range(50), 2)
        added = make_rows([next(ids) for _ in range(generator.choice([0, 1, 9]))], task)
        chain.revise(remove=[gone], relabel={changed: generator.choice(TRUTHS[task])}, add=added)
        for seed, before in known.items():
            now = chain.splits(task=task, seed=seed)
            assert {at: before.setdefault(at, split) for at, split in now.items()} == now
    with database() as session:  # the deleted parents' lineages went with them
        assert session.scalar(select(func.count(LineageRecord.dataset_id.distinct()))) == 1


@in_sqlite
def test_a_category_that_comes_or_goes_moves_no_row(database):
    rows = make_rows(range(60), "multi_label")
    chain = Chain(database, [row | {"labels": ["rare"]} for row in rows[:4]] + rows[4:])
    before = chain.splits()
    chain.revise(relabel={0: ["new"], 1: [], 2: [], 3: []})
    assert chain.splits() == before


@in_sqlite
def test_a_fifth_of_added_rows_is_held_out_whether_they_come_together_or_alone(database):
    chain = Chain(database, make_rows(range(30)))
    chain.revise(add=make_rows(range(30, 90)))
    for at in range(90, 130):
        chain.revise(add=make_rows([at]))
    tested = held_out(chain.splits())
    assert Counter(at % 3 == 0 for at in tested if 30 <= at < 90) == {True: 4, False: 8}
    assert 3 <= sum(at >= 90 for at in tested) <= 14


@in_sqlite
def test_a_large_added_group_does_not_become_the_test_set(database):
    chain = Chain(database, make_rows(range(30)))
    chain.revise(add=make_rows(range(30, 60), group="g"))
    assert all(chain.splits(seed=seed)[30] == "train" for seed in range(20))


@in_sqlite
def test_an_added_row_follows_its_group_or_its_text_even_once_that_is_removed(database):
    chain = Chain(database, [row | {"group": row["id"]} for row in make_rows(range(30))])
    before = chain.splits()
    chain.revise(remove=list(range(15)))
    of_groups = [row | {"group": row["id"] - 100} for row in make_rows(range(100, 130))]
    of_texts = [row | {"text": f"T{row['id'] - 200}"} for row in make_rows(range(200, 230))]
    chain.revise(add=of_groups + of_texts)
    assert all(split == before[at % 100] for at, split in chain.splits().items())


@in_sqlite
def test_marked_rows_that_are_added_move_no_other(database):
    chain = Chain(database, make_rows(range(30)))
    before = chain.splits()
    chain.revise(add=make_rows([30], split="test") + make_rows([31], split="validation"))
    chain.revise(add=make_rows(range(32, 60)))
    unmarked = dict.fromkeys(range(32, 60), "train")
    assert chain.splits() == before | {30: "test", 31: "validation"} | unmarked


@in_sqlite
def test_rows_that_are_labelled_later_are_split_by_those_labels(database):
    labelled = make_rows(range(60))
    chain = Chain(database, [row | {"label": None} for row in labelled])
    chain.revise(relabel={row["id"]: row["label"] for row in labelled})
    assert chain.splits() == Chain(database, labelled).splits()


@in_sqlite
def test_a_lineage_has_a_limit_and_says_when_it_ends(database):
    chain, settings = Chain(database, make_rows(range(30))), {"max_training_rows": 30}
    warnings = []
    for start in (30, 60):
        replaced = {"remove": list(range(30)), "add": make_rows(range(start, start + 30))}
        warnings.append([notice.code for notice in chain.revise(settings, **replaced).warnings])
    assert warnings == [[], ["split_afresh"]]
    assert chain.splits() == Chain(database, make_rows(range(60, 90))).splits()


@in_sqlite
def test_correcting_tags_moves_no_row_and_first_tags_are_split_as_if_uploaded(database):
    def tags(label):
        return [{"start": 0, "end": 1, "label": label}] if label != "-" else []

    first = {at: tags("xxy-"[at % 4]) for at in range(60)}
    uploaded = Chain(database, [{"id": at, "text": f"t{at}", "tags": first[at]} for at in first])
    chain = Chain(database, [{"id": at, "text": f"t{at}"} for at in first])
    chain.revise(retag=first)
    assert (before := chain.splits(task="tagging")) == uploaded.splits(task="tagging")
    chain.revise(retag={at: tags("z-x"[at % 3]) for at in range(40)})
    assert chain.splits(task="tagging") == before
