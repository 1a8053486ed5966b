"""How large the activation cache is, known to all who share it without listing its files."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_TALLY_UNIT_BYTES = 1024


class Listing(NamedTuple):
    """What the last listing of the cache left."""

    num_bytes: int
    blocking_pins: list[str]  # of the running jobs, if their files kept it from being trimmed


class CacheSize:
    """The last listing's size plus all that was written since is never less than the true size."""

    def __init__(self, root: Path) -> None:
        self._listing, self._tally = root / "listing.json", root / "written"

    def add(self, num_bytes: int) -> None:
        """The tally's length is the count, so that writers can append without taking a lock."""
        with self._tally.open("ab") as tally:
            tally.write(bytes(-(-num_bytes // _TALLY_UNIT_BYTES)))

    def read(self) -> tuple[Listing, int] | None:
        """With the bytes written since. None if either file is missing or damaged."""
        try:
            listing = Listing(**json.loads(self._listing.read_bytes()))
            return listing, self._tally.stat().st_size * _TALLY_UNIT_BYTES
        except (OSError, TypeError, ValueError):
            return None

    def forget(self) -> None:
        """Before a listing, so that a file written meanwhile may count twice but is not missed."""
        self._listing.unlink(missing_ok=True)
        with suppress(OSError):  # on a full disk
            self._tally.write_bytes(b"")

    def record(self, num_bytes: int, blocking_pins: Collection[str]) -> None:
        with suppress(OSError):  # the next job then lists the cache again
            self._listing.write_text(json.dumps(Listing(num_bytes, [*blocking_pins])._asdict()))
