"""From rules' predictions to what the caller is told."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from probeserve.errors import InvalidInput
from probeserve.messages import strings_of
from probeserve.tags.masking import Masker, masked
from probeserve.types import Role
from schemas.base import ErrorDetail, Notice, notice
from schemas.decisions import ResolvedRule
from schemas.guards import Action, CheckReply, RuleResult, RuleStatus
from schemas.received import Received
from schemas.scoring import Prediction, Usage
from schemas.texts import Content
from service.guarding.policies import ResolvedGuard
from service.guarding.scoring import Scored

MEDIA_UNREAD = ErrorDetail(
    code="content_unsupported",
    message="a turn holds an image, a sound, a file or an unknown block; only its text was read",
    advice=[{"option": "skip_media", "value": True}],
)
_REASONING_UNREAD = ErrorDetail(
    code="message_shortened",
    message="the chat template leaves out earlier reasoning, so it cannot be masked; "
    "leave it out of the messages too",
)
_STALE = notice("guard_stale", "the database does not answer, so this is the guard as last seen")

# For a caller that cannot use every mask. It gets the masked messages, and may raise InvalidInput.
ApplyMask = Callable[[Any], None]


@dataclass
class Judging:
    """One check, as its predictions arrive."""

    id: str
    guard: ResolvedGuard
    sent: str | list[Any]
    received: Received
    scored: Scored
    is_readable: bool = True
    apply_mask: ApplyMask | None = None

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
        action, error = self._verdict([result for result in rules if result.action != "log"])
        warnings = self.received.warnings_with(scored.warnings) or []
        changed = self.mask if action == "mask" else None
        if action != "block" and self.has_read_for_masks:
            codes = [warning.code for warning in warnings]
            warnings += map(Notice.model_validate, self.masker.warnings(self._tags_as_sent, codes))
        if isinstance(changed, ErrorDetail):  # whatever `on_error` says, since the text was read
            action, error = "block", changed
            warnings.append(notice(changed.code, changed.message))  # for the log
        return CheckReply(
            id=self.id,
            action=action,
            text=changed if isinstance(changed, str) else None,
            messages=changed if isinstance(changed, list) else None,
            rules=rules,
            error=error,
            on_error=policy.action_when_down,
            version=self.guard.current.version,
            warnings=[*warnings, _STALE] if self.guard.is_stale else warnings,
            usage=Usage(num_tokens=scored.num_tokens, num_cached_tokens=scored.num_cached_tokens),
        )

    def _verdict(self, live: list[RuleResult]) -> tuple[Action, ErrorDetail | None]:
        if any(result.action == "block" and result.status == "flagged" for result in live):
            return "block", None
        error = next((result.error for result in live if result.error), None)
        if error and self.guard.policy.on_error == "block":
            return "block", error
        return "mask" if self.tags_to_mask else "allow", error

    @cached_property
    def tags_to_mask(self) -> list[dict[str, Any]]:
        """Of all the `mask` rules, in our shape. Ask only once the live rules have ended."""
        return [
            tag.model_dump()
            for at, found in sorted(self.scored.predictions.items())
            if self.guard.rules[at].action == "mask"
            for tag in found.tags or ()
        ]

    @property
    def has_read_for_masks(self) -> bool:
        found = self.scored.predictions.items()
        return any(self.guard.rules[at].action == "mask" and not one.error for at, one in found)

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.sent)

    @cached_property
    def _tags_as_sent(self) -> list[dict[str, Any]]:
        places = self.received.reading.places
        return places.tags_as_sent(self.tags_to_mask) if places else self.tags_to_mask

    @cached_property
    def mask(self) -> str | list[Any] | ErrorDetail:
        """What was sent, masked, or why the caller cannot have that."""
        try:
            changed = self.masker.masked(self._tags_as_sent)
            if self.apply_mask:
                self.apply_mask(changed)
        except InvalidInput as error:
            return ErrorDetail.of(error)
        return changed

    def prepare_mask(self) -> None:
        """Does the slow work of `reply`, and of the log."""
        _ = (self.mask, self.masked_as_read) if self.tags_to_mask else self.masker

    @cached_property
    def masked_as_read(self) -> Content:
        return masked(self.received.content, self.tags_to_mask)

    def _result(self, at: int, rule: ResolvedRule) -> RuleResult:
        found = self.scored.predictions.get(at)
        found = found and self.received.as_sent(found)
        status, error = self._status(rule, found), None
        if found and status == "failed":
            error = found.error
        has_scores = status in ("passed", "flagged")
        # A flag settles any other rule. Masked text would go on, with what was not read beside it.
        is_open = status in ("passed", "skipped") or (has_scores and rule.action == "mask")
        if is_open and (unread := self._unread(at, rule)):
            status, error = "failed", unread
        return RuleResult(
            probe=rule.probe,
            roles=rule.roles,
            action=rule.action,
            status=status,
            prediction=found if has_scores else None,
            error=error,
        )

    def _unread(self, at: int, rule: ResolvedRule) -> ErrorDetail | None:
        if rule.action == "mask" and at in self.scored.shortened and rule.reads({"assistant"}):
            return _REASONING_UNREAD
        misses_media = rule.reads(self.received.roles_with_media)
        return MEDIA_UNREAD if misses_media and not self.guard.policy.skip_media else None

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
