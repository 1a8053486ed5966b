"""Logs as lines of JSON, for the API and the workers. They never hold callers' texts or keys."""

import logging
import traceback

import structlog
from structlog.typing import EventDict, WrappedLogger


def _without_exception_text(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """An exception's own text often quotes its input, so only its kind and its frames are kept."""
    if (info := event.pop("exc_info", None)) and info[0]:
        event["exception"] = info[0].__name__
        frames = traceback.extract_tb(info[2])
        event["frames"] = [f"{f.filename}:{f.lineno} {f.name}" for f in frames]
    return event


def configure_logging(level: str) -> None:
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.ExtraAdder(["method", "route", "status", "seconds", "request_ids"]),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso"),
            _without_exception_text,
        ],
        processor=structlog.processors.JSONRenderer(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("service", "store", "workers", "uvicorn.error"):
        logging.getLogger(name).setLevel(level)
