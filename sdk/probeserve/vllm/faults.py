"""A fault in our code costs scores, and is reported in their place. It never ends the server."""

import logging
import traceback
from functools import cache

from probeserve.errors import ProbeserveError

log = logging.getLogger("vllm.probeserve")  # under vLLM's own, so that it has its handlers


def reported(error: Exception) -> ProbeserveError:
    """What a reply says of it. Call it where the error is caught."""
    if isinstance(error, ProbeserveError):
        return error
    place = traceback.extract_tb(error.__traceback__)[-1]
    _log_once(type(error).__name__, place.filename, place.lineno)
    reason = f"scoring failed with {type(error).__name__}; the server's log has the cause"
    return ProbeserveError("scoring_failed", reason)


@cache
def _log_once(*kind_and_place: object) -> None:
    """A fault may recur at every token."""
    log.exception("Scoring failed. Replies report each such fault, and this log only the first.")
