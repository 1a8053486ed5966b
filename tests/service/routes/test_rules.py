"""Training, calibration, promotion, rollback, revision and deletion, in any order.

After every step: the alias is as a plain model says, no row has changed its split, and the views
of a result agree.
"""

import csv
import io
from contextlib import ExitStack
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.api import error_of, make_rows, ok
from tests.support.pauses import paused, start_calibration

LABELS = ("zebra", "apple")

picks = st.integers(0, 59)  # of whatever there is, counted from the newest
promotes = st.sampled_from(["always", "if_not_worse"])
numbers = count()


def pick(items, at):
    return list(items)[-1 - at % len(items)]


def new_rows(size):
    """With ids, and some wrong labels, so that a probe has mistakes to list."""
    number = next(numbers)
    return [
        row | {"id": f"{number}-{at}"} | ({"label": "apple"} if at % 7 == 6 else {})
        for at, row in enumerate(make_rows(size, seed=number))
    ]


class Manner(NamedTuple):
    """How a probe answers."""

    threshold: str
    overflow: str

    def keeps(self, old):
        return old.threshold == self.threshold and self.overflow in (old.overflow, "window")


class Waiting(NamedTuple):
    id: str
    manner: Manner
    expected: str | None  # where the alias pointed at the submission
    needed: str  # a data set or a probe


class AliasModel:
    def __init__(self):
        self.target, self.history, self.events = None, [], []

    def move(self, action, probe, **job):
        if probe == self.target:
            return
        if action == "rollback":
            del self.history[: self.history.index(probe) + 1]
        elif action == "delete":
            self.history.clear()
        elif self.target:
            self.history.insert(0, self.target)
        self.target = probe
        self.events.insert(0, {"action": action, "probe": probe, **job})

    @property
    def earlier(self):
        return next((probe for probe in self.history if probe != self.target), None)


class Service(RuleBasedStateMachine):
    def __init__(self, deployment, spare_probe):
        super().__init__()
        self.deployment, self.api, self.spare_probe = deployment, deployment.api, spare_probe
        self.name, self.alias = f"ruled-{next(numbers)}", AliasModel()
        self.path, self.pause, self.waiting = f"/v1/aliases/{self.name}", ExitStack(), []
        self.datasets, self.probes, self.trained = {}, {}, {}  # to rows, manners and jobs
        self.was_learned = {}  # by a row's id

    def teardown(self):
        self.pause.close()

    @initialize()
    def upload_and_train(self):
        rows = new_rows(40)
        self.datasets[self.api.upload(rows)] = rows
        self.train(0, 0.2, "truncate", "always", waits=False)

    # Jobs

    @rule(
        at=picks,
        rate=st.sampled_from([0.2, 0.3]),
        overflow=st.sampled_from(["truncate", "window"]),
        promote=promotes,
        waits=st.booleans(),
    )
    def train(self, at, rate, overflow, promote, waits):
        self._pause_if(waits)
        dataset, flags = pick(self.datasets, at), {"positive_label": "zebra", "target_fpr": rate}
        request = {"alias": self.name, "promote": promote, "overflow": overflow, **flags}
        job = self.api.start_job(dataset=dataset, layers=[0], **request)
        self._submitted(job, Manner(f"rate {rate}", overflow), dataset, waits)

    @precondition(lambda self: self.probes)
    @rule(at=picks, value=st.sampled_from([0.4, 0.6]), promote=promotes, waits=st.booleans())
    def calibrate(self, at, value, promote, waits):
        self._pause_if(waits)
        probe = pick(self.probes, at)
        named = self.name if probe == self.alias.target else probe
        job = start_calibration(self.api, named, threshold=value, alias=self.name, promote=promote)
        self._submitted(job, self.probes[probe]._replace(threshold=f"at {value}"), probe, waits)

    @precondition(lambda self: self.waiting)
    @rule()
    def let_jobs_end(self):
        self.pause.close()
        while self.waiting:
            waited = self.waiting.pop(0)
            self._check_promotion(waited, self.api.finished(waited.id))

    def _pause_if(self, waits):
        if waits and not self.waiting:
            self.pause.enter_context(paused(self.deployment, self.spare_probe))

    def _submitted(self, job, manner, needed, waits):
        self.waiting.append(Waiting(job, manner, self.alias.target, needed))
        if not waits:
            self.let_jobs_end()

    def _check_promotion(self, waited, job):
        alias, result, is_training = self.alias, job["result"], job["kind"] == "train"
        probe, promotion = result.get("best_probe") or result["probe"], result["promotion"]
        self.probes[probe] = waited.manner
        if is_training:
            self.trained[job["id"]] = job

        is_careful, was_moved = (
            job["request"]["promote"] != "always",
            alias.target != waited.expected,
        )
        by_a_job = "job" in alias.events[0] if alias.events else False
        is_stopped = was_moved and not (is_training and (by_a_job or not is_careful))
        differs = alias.target and not waited.manner.keeps(self.probes[alias.target])
        if is_stopped or (is_careful and differs):
            assert not promotion["moved"]
        elif found := promotion["comparison"]:
            assert found["b"] == alias.target
            assert promotion["moved"] == (
                found["difference"] >= -0.01 and found["interval"][1] >= 0
            )
        else:
            assert promotion["moved"] or (is_careful and "is not here" in promotion["reason"])

        codes = {warning["code"] for warning in job["warnings"]}
        assert ("alias_not_moved" in codes) != promotion["moved"]
        if promotion["moved"]:
            assert bool(codes & {"alias_flags_differ", "alias_reading_differs"}) == bool(differs)
            assert ("alias_overridden" in codes) == (was_moved and not is_careful)
            alias.move("promote", probe, job=job["id"])

    # Moves by hand

    @precondition(lambda self: self.probes)
    @rule(at=picks, expected=st.none() | picks)
    def set_alias(self, at, expected):
        probe, current = pick(self.probes, at), self.alias.target
        expected = None if expected is None else pick(self.probes, expected)
        reply = self.api.put(self.path, json={"probe": probe, "expected_probe": expected})
        if expected not in (None, current):
            assert error_of(reply, 409)["code"] == "alias_moved"
            return
        differs = current and not self.probes[probe].keeps(self.probes[current])
        assert ("warnings" in ok(reply)) == bool(differs)
        self.alias.move("set", probe)

    @precondition(lambda self: self.alias.target)
    @rule()
    def roll_back(self):
        reply = self.api.post(f"{self.path}/rollback")
        if earlier := self.alias.earlier:
            assert ok(reply)["probe"] == earlier
            self.alias.move("rollback", earlier)
        else:
            assert error_of(reply, 409)["code"] == "no_earlier_probe"

    # Revisions and deletions

    @rule(
        at=picks,
        removed=picks,
        relabelled=picks,
        num_added=st.sampled_from([0, 1, 6]),
        leaks=st.booleans(),
    )
    def revise_and_train(self, at, removed, relabelled, num_added, leaks):
        parent = pick(self.datasets, at)
        rows, added = list(self.datasets[parent]), new_rows(num_added)
        if leaks:
            added.append(pick(rows, relabelled) | {"id": f"leak-{next(numbers)}", "split": "test"})
        removed, relabelled = removed % 15, 15 + relabelled % 10
        label = LABELS[rows[relabelled]["label"] == LABELS[0]]
        body = {"remove": [removed], "relabel": {relabelled: label}, "add": added}
        revised = ok(self.api.post(f"/v1/datasets/{parent}/revise", json=body), 201)["id"]
        rows[relabelled] = rows[relabelled] | {"label": label}
        del rows[removed]
        self.datasets[revised] = rows + added
        self.train(0, 0.2, "truncate", "if_not_worse", waits=False)

    @rule(kind=st.sampled_from(["datasets", "probes", "jobs", "aliases"]), at=picks)
    def delete(self, kind, at):
        if kind == "aliases":
            ok(self.api.delete(self.path), 204 if self.alias.target else 404)
            self.alias.move("delete", None)
            return
        known = {"datasets": self.datasets, "probes": self.probes, "jobs": self.trained}[kind]
        if len(known) < 2:
            return
        one = pick(known, at)
        is_needed = one == self.alias.target or any(one == job.needed for job in self.waiting)
        ok(self.api.delete(f"/v1/{kind}/{one}"), 409 if is_needed else 204)
        if not is_needed:
            del known[one]
            self.alias.history = [probe for probe in self.alias.history if probe != one]

    # The rules

    @invariant()
    def the_alias_and_its_events_are_as_modelled(self):
        events = self.api.all_of(f"{self.path}/events", limit=8)
        assert all(event.pop("at") for event in events)
        assert events == self.alias.events
        if self.alias.target is None:
            error_of(self.api.get(self.path), 404)
        else:
            found = ok(self.api.get(self.path))
            assert (found["probe"], found["history"]) == (self.alias.target, self.alias.history)

    @invariant()
    def rows_keep_their_splits_and_views_agree(self):
        """A result never changes, so each is checked when new, and the newest after every step."""
        for job in self.trained.values():
            if not job.get("was_checked") or job is pick(self.trained.values(), 0):
                rows = self.api.all_of(f"/v1/jobs/{job['id']}/results", limit=30)
                self._check_splits(rows)
                self._check_views(job, rows)
                job["was_checked"] = True

    def _check_splits(self, rows):
        for row in rows:
            is_learned = row["split"] == "validation"  # by cross-validation
            assert self.was_learned.setdefault(row["id"], is_learned) == is_learned, row["id"]

    def _check_views(self, job, rows):
        path, (fitted,) = f"/v1/jobs/{job['id']}/results", job["result"]["probes"]
        stored = self.datasets.get(job["request"]["dataset"])
        for split in ("validation", "test"):
            query = {"split": split, "probe": fitted["id"]}
            own, summary = [row for row in rows if row["split"] == split], fitted[split]
            said = {row["id"]: row["predictions"][fitted["id"]]["label"] for row in own}
            assert len(own) == summary["num_rows"]
            assert ok(self.api.get(path, params=query))["data"] == own
            export = self.api.get(path, params=query | {"format": "csv"}).text
            lines = csv.DictReader(io.StringIO(export))
            assert {line["id"]: line[f"{fitted['id']}:label"] for line in lines} == said

            reply = self.api.get(path, params=query | {"wrong": True})
            if stored is None:
                assert error_of(reply, 409)["code"] == "dataset_deleted"
                continue
            wrong = [row["id"] for row in stored if said.get(row["id"]) not in (None, row["label"])]
            assert [row["id"] for row in ok(reply)["data"]] == wrong
            accuracy = summary["metrics"]["accuracy"]["value"]
            assert accuracy == pytest.approx(1 - len(wrong) / len(own))


def test_the_rules_hold_after_every_step(embedded):
    spare_probe = embedded.api.train_probe(layers=[0])
    machine = seed(0)(lambda: Service(embedded, spare_probe))
    limits = {"max_examples": 4, "stateful_step_count": 25, "phases": [Phase.generate]}
    run_state_machine_as_test(
        machine, settings=settings(suppress_health_check=list(HealthCheck), **limits)
    )
