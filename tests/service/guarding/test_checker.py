"""Checks whose models answer late, or whose probes bring a whole batch down."""

import asyncio
from unittest.mock import Mock

from planning.guards import resolve
from probeserve.errors import ProbeserveError
from schemas.base import notice
from schemas.guards import GuardPolicy
from schemas.scoring import Prediction, TextResult
from schemas.settings import Settings
from service.guarding import checker
from service.guarding.policies import ResolvedGuard
from store.guards.records import Current
from tests.support.cards import make_card


class Model:
    """In a batcher's place. It flags everything, once its gate is open."""

    def __init__(self, is_open=True):
        self.gate = asyncio.Event()
        if is_open:
            self.gate.set()

    async def score(self, items, costs, field):
        await self.gate.wait()
        if "crashing" in items[0].probes:
            raise ProbeserveError("internal_error", "the worker met an unexpected error")
        scores = {"label": "b", "probabilities": {"a": 0.1, "b": 0.9}}
        found = {str(at): Prediction(probe=p, **scores) for at, p in enumerate(items[0].probes)}
        return [TextResult(num_tokens=1, truncated=False, predictions=found)], 0


def guard_of(*rules):
    policy = GuardPolicy(rules=[{"probe": p, "action": a} for p, _, a in rules], on_error="allow")
    fields = {"labels": ["a", "b"], "positive_label": "b"}
    cards = {probe: make_card(id=probe, model=model, **fields) for probe, model, _ in rules}
    resolved = [resolve(rule, cards[rule.probe]) for rule in policy.rules]
    return ResolvedGuard("g", Current("guard_1", 1, {}, {}), policy, resolved, cards)


def run(guard, models, log):
    own = checker.Checker(Settings(), models, log, None)
    return own.check(guard, checker.Check("some text", caller=""))


def test_a_slow_shadow_model_does_not_hold_the_reply_and_is_still_logged(monkeypatch):
    monkeypatch.setattr(checker, "_SHADOW_SECONDS", 0.01)
    guard, log = guard_of(("live", "small", "block"), ("next", "large", "log")), Mock()

    async def scenario():
        models = {"small": Model(), "large": Model(is_open=False)}
        reply = await asyncio.wait_for(run(guard, models, log), 10)
        assert not log.add.called
        models["large"].gate.set()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return reply

    reply = asyncio.run(scenario())
    assert [result.status for result in reply.rules] == ["flagged", "pending"]
    _, entry = log.add.call_args.args
    assert (entry.id, entry.outcome.num_flags) == (reply.id, 2)


def test_a_shadow_probe_that_crashes_the_batch_fails_alone():
    guard = guard_of(("crashing", "small", "log"), ("live", "small", "block"))
    reply = asyncio.run(run(guard, {"small": Model()}, Mock()))
    assert (reply.action, [one.status for one in reply.rules]) == ("block", ["failed", "flagged"])


class Shortening:
    """In a batcher's place. Its chat template leaves out reasoning, and it finds no tag."""

    async def score(self, items, costs, field):
        found = Prediction(probe="pii", tags=[], labels=[], probabilities={"NAME": 0})
        warnings = [notice("message_shortened", "the chat template leaves out part of messages")]
        result = {"num_tokens": 1, "truncated": False, "warnings": warnings}
        return [TextResult(predictions={"0": found}, **result)], 0


def test_reasoning_that_the_model_never_read_does_not_pass_a_mask_rule():
    def checked(action, role):
        rule = {"probe": "pii", "action": action, "roles": [role]}
        policy, log = GuardPolicy(rules=[rule], log={"texts": "all"}), Mock()
        threshold = {"value": 0.5, "num_tags": 1}
        card = make_card(model="m", task="tagging", labels=["NAME"], tag_threshold=threshold)
        rules = [resolve(policy.rules[0], card)]
        guard = ResolvedGuard("g", Current("guard_1", 1, {}, {}), policy, rules, {"pii": card})
        sent = [{"role": role, "content": "Hello."} for role in ("user", "assistant", "user")]
        own = checker.Checker(Settings(), {"m": Shortening()}, log, None)
        reply = asyncio.run(own.check(guard, checker.Check(sent, caller="")))
        return reply.action, log.add.call_args.args[1].content is not None

    assert checked("mask", "assistant") == ("block", False)
    assert checked("mask", "user") == checked("block", "assistant") == ("allow", True)
