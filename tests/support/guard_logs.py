"""Decisions from the past, written straight into an embedded service's log."""

import secrets

from planning.guards import resolve
from schemas.decisions import Outcome, RuleOutcome
from schemas.probes import ProbeCard
from schemas.settings import Settings
from store.columns import first_id_at
from store.database import engine_of, open_database
from store.guards import records, writing
from store.guards.decisions import ID_PREFIX
from tests.support.api import ok


def past(at, *statuses, content=None, scores=None, **metadata):
    """A decision for `write_log`, with a status for each rule."""
    return at, statuses, content, scores or [{} for _ in statuses], metadata


def write_log(embedded, name, decisions):
    database = open_database(Settings(data_dir=embedded.settings["data_dir"]))
    with database.begin() as session:
        guard = records.get(session, name)
        policy = records.policy_of(guard)
        cards = [ok(embedded.api.get(f"/v1/probes/{rule.probe}")) for rule in policy.rules]
        rules = list(map(resolve, policy.rules, map(ProbeCard.model_validate, cards)))
        entries = [_entry(guard, rules, *decision) for decision in decisions]
        writing.write(session, guard.id, writing.Batch(entries))
    engine_of(database).dispose()


def _entry(guard, rules, at, statuses, content, scores, metadata):
    found = [
        RuleOutcome(rule=rule, status=status, error="timed_out" if status == "failed" else None)
        for rule, status in zip(rules, statuses, strict=True)
    ]
    live = {one.status for one in found if one.rule.action == "block"}
    action = guard.policy["on_error"] if "failed" in live else "allow"
    action = "block" if "flagged" in live else action
    outcome = Outcome(guard_id=guard.id, version=guard.version, action=action, rules=found)
    made_id = first_id_at(ID_PREFIX, at) + secrets.token_hex(6)
    return writing.Entry(made_id, outcome, None, scores, metadata, [], content, bool(content))
