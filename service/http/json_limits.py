"""What JSON would cost to parse, told from its bytes at a fraction of that cost."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate

from probeserve.errors import InvalidInput, TooLarge
from schemas.settings import Settings

PIECE_BYTES = 1 << 18

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # read as signed: +1 and -1
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_AS_ZEROS = bytes.maketrans(b"123456789E-", b"000000000e+")
_HUGE_EXPONENT = re.compile(rb"e\+?0{10}")


def check_json(pieces: Iterable[bytes], settings: Settings, is_read_whole: bool) -> None:
    """Takes UTF-8, and need not be valid. The values are counted only if all are held at once."""
    depth, num_values, tail = 0, 0, b""
    for syntax in _without_strings(pieces):
        steps = array("b", syntax.translate(_STEPS, _NOT_BRACKETS))
        num_values += syntax.count(b",") + steps.count(1)
        if is_read_whole and num_values > (limit := settings.max_body_values):
            reason = f"the JSON has over {limit} values (PROBESERVE_MAX_BODY_VALUES)"
            raise TooLarge("body_too_large", f"{reason}; send less at once, or upload a file")

        if max(accumulate(steps, initial=depth)) > (limit := settings.max_json_depth):
            reason = f"the JSON is nested over {limit} deep (PROBESERVE_MAX_JSON_DEPTH)"
            raise InvalidInput("invalid_json", reason)
        depth = max(depth + sum(steps), 0)

        limit = settings.max_number_digits
        digits = tail + syntax.translate(_AS_ZEROS)
        if b"0" * (limit + 1) in digits or _HUGE_EXPONENT.search(digits):
            reason = f"a number has over {limit} digits (PROBESERVE_MAX_NUMBER_DIGITS)"
            raise InvalidInput("invalid_json", f"{reason}; send it as a string")
        tail = digits[-max(limit, 12) :]


def in_pieces(whole: bytes) -> Iterator[bytes]:
    """Other threads get their turn between pieces."""
    return (whole[at : at + PIECE_BYTES] for at in range(0, len(whole), PIECE_BYTES))


def _without_strings(pieces: Iterable[bytes]) -> Iterator[bytes]:
    is_inside, escape = False, b""
    for piece in pieces:
        piece = (escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        parts = piece.split(b'"')
        yield b" ".join(parts[is_inside::2])
        is_inside ^= len(parts) % 2 == 0
