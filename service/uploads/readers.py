"""Processes that read uploads. A file that crashes one, or fills its memory, fails alone."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import IO

from anyio import CapacityLimiter, from_thread
from pydantic_core import from_json

from schemas.batches import Failure
from schemas.datasets import Preview
from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.protocol import Findings, ReadReply, ReadRequest
from service.uploads.table import unreadable
from store.rows import StoredRow

_Take = Callable[[list[StoredRow]], None]
# Both libraries would set aside memory that the reader's limit counts.
_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}


class _Reader:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            # -P: a folder named `service` in the current directory is not ours.
            command = [sys.executable, "-P", "-m", "service.uploads.reader", str(theirs.fileno())]
            environment = os.environ | _ENVIRONMENT
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment)

    def read(self, request: ReadRequest, take: _Take) -> ReadReply:
        try:
            self.pipe.send_bytes(request.model_dump_json().encode())
            while True:
                from_thread.check_cancelled()
                if self.pipe.poll(0.2):
                    message = from_json(self.pipe.recv_bytes())
                    if not isinstance(message, list):
                        return ReadReply.model_validate(message)
                    take(message)
        except (EOFError, OSError):
            fact = f"the process that read this file died, with status {self.process.wait()}"
            cause = "the file may be damaged, or need more than PROBESERVE_READER_MEMORY_MB"
            raise unreadable(f"{fact}; {cause}") from None

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Readers:
    def __init__(self, settings: Settings) -> None:
        self.turns = CapacityLimiter(settings.max_readers)
        self._idle: deque[_Reader] = deque()  # kept, since a start takes about a second
        self._busy: set[_Reader] = set()

    def read(
        self, file: IO[bytes], filename: str, options: UploadOptions, take: _Take
    ) -> Findings | Preview:
        """On a thread of the request's. `take` gets the rows in batches, unless it is a dry run."""
        with tempfile.NamedTemporaryFile(prefix="upload-") as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            request = ReadRequest(path=copy.name, filename=filename, options=options)
            self._busy.add(reader := self._borrow())
            try:
                reply = reader.read(request, take)
            except BaseException:
                reader.stop()
                raise
            finally:
                self._busy.remove(reader)
        if reply.is_reusable:
            self._idle.append(reader)
        else:
            reader.stop()
        if isinstance(reply.outcome, Failure):
            raise reply.outcome.as_error()
        return reply.outcome

    def close(self) -> None:
        for reader in [*self._idle, *self._busy]:
            reader.stop()

    def _borrow(self) -> _Reader:
        with suppress(IndexError):  # none is idle
            while True:
                if (reader := self._idle.pop()).process.poll() is None:
                    return reader
        return _Reader()
