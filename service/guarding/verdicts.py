"""From rules' predictions to what the caller is told."""

from dataclasses import dataclass
from functools import cached_property

from probeserve.messages import strings_of
from probeserve.types import Role
from schemas.base import ErrorDetail, notice
from schemas.decisions import ResolvedRule
from schemas.guards import Action, CheckReply, RuleResult, RuleStatus
from schemas.received import Received
from schemas.scoring import Prediction, Usage
from service.guarding.policies import ResolvedGuard
from service.guarding.scoring import Scored

_MEDIA_UNREAD = ErrorDetail(
    code="content_unsupported",
    message="a turn holds an image, a sound, a file or an unknown block; only its text was read",
    advice=[{"option": "skip_media", "value": True}],
)
_STALE = notice("guard_stale", "the database does not answer, so this is the guard as last seen")


@dataclass
class Judging:
    """One check, as its predictions arrive."""

    id: str
    guard: ResolvedGuard
    received: Received
    scored: Scored
    is_readable: bool = True

    def has_text_for(self, rule: ResolvedRule) -> bool:
        if isinstance(self.received.content, str):
            return bool(self.received.content.strip())
        return rule.reads(self._roles_with_text)

    @cached_property
    def _roles_with_text(self) -> set[Role]:
        assert not isinstance(self.received.content, str)
        return {
            message["role"]
            for message in self.received.content
            if any(string.text.strip() for string in strings_of(message))
        }

    def reply(self) -> CheckReply:
        policy, scored = self.guard.policy, self.scored
        rules = [self._result(at, rule) for at, rule in enumerate(self.guard.rules)]
        live = [result for result in rules if result.action == "block"]
        action: Action = "allow"
        error = None
        if any(result.status == "flagged" for result in live):
            action = "block"
        elif error := next((result.error for result in live if result.error), None):
            action = policy.on_error
        warnings = self.received.warnings_with(scored.warnings) or []
        return CheckReply(
            id=self.id,
            action=action,
            rules=rules,
            error=error,
            on_error=policy.action_when_down,
            version=self.guard.current.version,
            warnings=[*warnings, _STALE] if self.guard.is_stale else warnings,
            usage=Usage(num_tokens=scored.num_tokens, num_cached_tokens=scored.num_cached_tokens),
        )

    def _result(self, at: int, rule: ResolvedRule) -> RuleResult:
        found = self.scored.predictions.get(at)
        found = found and self.received.as_sent(found)
        status, error = self._status(rule, found), None
        if found and status == "failed":
            error = found.error
        has_scores = status in ("passed", "flagged")
        misses_media = rule.reads(self.received.roles_with_media)
        if misses_media and status in ("passed", "skipped") and not self.guard.policy.skip_media:
            status, error = "failed", _MEDIA_UNREAD
        return RuleResult(
            probe=rule.probe,
            roles=rule.roles,
            action=rule.action,
            status=status,
            prediction=found if has_scores else None,
            error=error,
        )

    def _status(self, rule: ResolvedRule, found: Prediction | None) -> RuleStatus:
        if self.is_readable and not self.has_text_for(rule):
            return "skipped"
        if found is None:
            return "pending"
        if found.error:
            return "failed"
        head = self.guard.cards[rule.probe].head
        is_flagged = any(head.is_flagged(found.as_dict(), label) for label in rule.sought)
        return "flagged" if is_flagged else "passed"
