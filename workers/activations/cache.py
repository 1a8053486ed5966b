"""Activations on disk: a job's working set, and the worker's cache across jobs."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from probeserve.errors import InvalidInput, Unavailable
from probeserve.types import Advice
from workers.activations.cache_size import CacheSize

_SPARE_DISK_BYTES = 64 << 20
_HEADROOM = 0.1  # the share that eviction leaves empty, since it has to list every file


class ActivationCache:
    """One memory-mapped file per key. Workers may share the folder."""

    def __init__(self, root: Path, max_bytes: int) -> None:
        self._entries, self._pins = root / "entries", root / "pins"
        self.max_bytes = max_bytes
        self._lock_path, self._size = root / "lock", CacheSize(root)
        for folder in (self._entries, self._pins):
            folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._lock_path):
            if not (mark := root / "id").exists():
                mark.write_text(uuid.uuid4().hex)
        self.id = mark.read_text()  # the same for all who share the folder, wherever they mount it

    def __contains__(self, key: str) -> bool:
        return (self._entries / key).exists()

    def read(self, key: str) -> dict[str, Tensor] | None:
        """None if the file is missing or damaged."""
        try:
            return load_file(self._entries / key)
        except (OSError, SafetensorError):
            return None

    def write(self, key: str, tensors: dict[str, Tensor]) -> None:
        partial = self._entries / f"{key}.{uuid.uuid4().hex}"
        try:
            save_file(tensors, partial)
            num_bytes = partial.stat().st_size
            partial.replace(self._entries / key)
            self._size.add(num_bytes)
        except (OSError, SafetensorError) as error:
            reason = f"the worker cannot write activations to its disk, which may be full: {error}"
            raise Unavailable("disk_full", reason) from error
        finally:
            partial.unlink(missing_ok=True)

    def remove(self, key: str) -> None:
        (self._entries / key).unlink(missing_ok=True)

    @contextmanager
    def reserve(self, bytes_by_key: Mapping[str, int]) -> Iterator[None]:
        """Makes room for these keys, and keeps them from eviction until the block ends.

        A job larger than the cap runs if the disk allows, and is trimmed afterwards.
        """
        pin = self._pins / f"{uuid.uuid4().hex}.keys"
        alive = FileLock(pin.with_suffix(".lock"))  # the system frees it if this process dies
        try:
            with FileLock(self._lock_path):
                alive.acquire()
                pin.write_text("\n".join(bytes_by_key))
                self._make_room(sum(n for key, n in bytes_by_key.items() if key not in self))
            yield
        finally:
            for key in bytes_by_key:
                with suppress(FileNotFoundError):
                    os.utime(self._entries / key)  # eviction takes the least recently used
            alive.release()
            with FileLock(self._lock_path):
                self._make_room(0)

    def _make_room(self, incoming: int) -> None:
        free = max(shutil.disk_usage(self._entries).free - _SPARE_DISK_BYTES, 0)
        pins = self._live_pins()
        if incoming <= free and not self._may_pass_the_cap(incoming, pins):
            return
        if (at_most := self._evict(incoming, free, pins)) < incoming:
            need = f"the activations need {incoming / 1e9:.2f} GB of disk"
            reason = f"{need} and the worker has {at_most / 1e9:.2f} GB; use fewer rows or layers"
            raise InvalidInput("disk_too_small", reason, advice=[Advice(option="max_tokens")])

    def _may_pass_the_cap(self, incoming: int, pins: set[str]) -> bool:
        if not (known := self._size.read()):
            return True
        listing, written = known
        room = self.max_bytes - listing.num_bytes
        if listing.blocking_pins and pins.issuperset(listing.blocking_pins):
            room = int(_HEADROOM * self.max_bytes)  # another listing now would free nothing
        return written + incoming > room

    def _evict(self, incoming: int, free: int, pins: set[str]) -> int:
        """Gives the most room that the disk could have. If that is too little, nothing goes."""
        pinned = {key for pin in pins for key in (self._pins / pin).read_text().split()}
        self._size.forget()
        files = []
        for entry in os.scandir(self._entries):
            with suppress(FileNotFoundError):  # another job has just renamed its partial file
                status = entry.stat()
                files.append((status.st_mtime_ns, status.st_size, entry.name))
        total = sum(size for _, size, _ in files)
        target = (1 - _HEADROOM) * min(self.max_bytes, total + free) - incoming
        # Dot files are safetensors' own temporaries, which a running job may be writing.
        spare = [
            (size, name)
            for _, size, name in sorted(files)
            if name.partition(".")[0] not in pinned and not (pinned and name.startswith("."))
        ]
        at_most = free + sum(size for size, _ in spare)
        for size, name in spare:
            if total <= target or at_most < incoming:
                break
            self.remove(name)
            total -= size
        self._size.record(total, pins if total > target else ())
        return at_most

    def _live_pins(self) -> set[str]:
        """Removes those of jobs that have ended or died."""
        live = set()
        for pin in self._pins.glob("*.keys"):
            try:
                with FileLock(pin.with_suffix(".lock"), blocking=False):
                    pin.unlink()
                pin.with_suffix(".lock").unlink(missing_ok=True)
            except Timeout:
                live.add(pin.name)
        return live
