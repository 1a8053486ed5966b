"""A reader's process. Run as a module, with the number of its pipe to the API."""

import logging
import os
import resource
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from pydantic_core import to_json

from probeserve.errors import ProbeserveError, TooLarge
from runtime.heap import lasting
from runtime.logs import configure_logging
from schemas.batches import Failure
from schemas.settings import Settings
from service.uploads.ingest import ingest
from service.uploads.protocol import ReadReply, ReadRequest
from service.uploads.table import unreadable

logger = logging.getLogger("service.uploads.reader")

_LARGE_FILE_BYTES = 8 << 20  # Python would keep much of the memory that a larger one took


def main(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the API stops us when it is done
    with lasting():
        settings = Settings()
        configure_logging(settings.log_level)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash must not leave the texts on disk
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (settings.reader_memory_mb << 20,) * 2)
    with suppress(EOFError, ConnectionError):  # the API has gone
        while True:
            request = ReadRequest.model_validate_json(pipe.recv_bytes())
            pipe.send_bytes(_read(request, settings, pipe).model_dump_json().encode())


def _read(request: ReadRequest, settings: Settings, pipe: Connection) -> ReadReply:
    failure: ProbeserveError
    num_bytes = os.path.getsize(request.path)

    def send(rows: object) -> None:
        nonlocal num_bytes
        num_bytes += len(message := to_json(rows))
        pipe.send_bytes(message)

    try:
        with open(request.path, "rb") as file:
            findings = ingest(file, request.filename, request.options, settings, send)
        return ReadReply(outcome=findings, is_reusable=num_bytes < _LARGE_FILE_BYTES)
    except ProbeserveError as error:
        return ReadReply(outcome=Failure.of(error), is_reusable=num_bytes < _LARGE_FILE_BYTES)
    except (MemoryError, SystemError):  # the second is from C code that failed to allocate
        limit = f"{settings.reader_memory_mb} MB (PROBESERVE_READER_MEMORY_MB)"
        failure = TooLarge("file_too_large", f"reading the file needs more than {limit}", "file")
    except Exception as error:
        logger.exception("unexpected error in a reader")
        failure = unreadable(f"the service failed to read this file: {type(error).__name__}")
    return ReadReply(outcome=Failure.of(failure), is_reusable=False)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
