"""What can go wrong for a client, beyond the errors that the service sends."""

from typing import Self

import httpx

from probeserve.errors import KIND_BY_STATUS, ProbeserveError, Unavailable, quote
from probeserve.types import CheckReply, Job


class Unreachable(Unavailable):
    """Nothing answered, or what did is not a probeserve service."""


class JobFailed(ProbeserveError):
    """A job failed or was cancelled. The code and the field are those of its `error`."""

    job: Job

    @classmethod
    def of(cls, job: Job) -> Self:
        if cause := job["error"]:
            message = f"{job['id']} failed: {cause['message']}"
            error = cls(cause["code"], message, cause["field"], cause.get("advice", ()))
        else:
            error = cls("job_cancelled", f"{job['id']} was cancelled")
        error.job = job
        return error


class Blocked(ProbeserveError):
    """A guard ended a stream. If the `decision` has an `error`, its `on_error` did so."""

    status = 403
    decision: CheckReply

    @classmethod
    def of(cls, guard: str, decision: CheckReply) -> Self:
        if cause := decision.get("error"):
            reason = f"it could not be checked: {cause['message']}"
        else:
            live = (rule for rule in decision["rules"] if rule["action"] == "block")
            flagging = [quote(rule["probe"]) for rule in live if rule["status"] == "flagged"]
            reason = f"{' and '.join(flagging)} flagged it"
        error = cls("blocked", f"{quote(guard)} blocked the conversation, since {reason}")
        error.decision = decision
        return error


def error_of(reply: httpx.Response, url: str) -> ProbeserveError:
    try:
        sent = reply.json()["error"]
        kind = KIND_BY_STATUS.get(reply.status_code, ProbeserveError)
        error = kind(sent["code"], sent["message"], sent["field"], sent.get("advice", ()))
    except (ValueError, KeyError, TypeError, AttributeError):
        reason = f"{url} answered {reply.status_code}, and not as a probeserve service does"
        error = Unreachable("unexpected_reply", reason)
    error.status = reply.status_code
    return error
