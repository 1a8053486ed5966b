"""What can go wrong for a client, beyond the errors that the service sends."""

from typing import Self

import httpx

from probeserve.errors import KIND_BY_STATUS, ProbeserveError, Unavailable
from probeserve.types import Job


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
