"""Which turns of a logged text a project reads, and which logged texts are one conversation."""

import hashlib
import json
from collections.abc import Collection

from probeserve.messages import strings_of
from schemas.texts import Content

_PLAIN = "text"  # stands for a text without turns, which is read whatever the roles


def roles_read(content: Content, roles: Collection[str] | None) -> set[str]:
    """Those of `roles` that have some text in it."""
    if isinstance(content, str):
        return {_PLAIN} if content.strip() else set()
    return {
        message["role"]
        for message in content
        if (roles is None or message["role"] in roles)
        and any(string.text.strip() for string in strings_of(message))
    }


class Groups:
    """A conversation joins the longest earlier one that it continues.

    Its opening alone would not do, since an application may open every conversation alike.
    """

    def __init__(self) -> None:
        self._by_digest: dict[bytes, bytes] = {}

    def add(self, content: Content) -> str | None:
        """Its group. They must come oldest first."""
        if isinstance(content, str):
            return None
        so_far, group = hashlib.blake2b(digest_size=12), None
        for message in content:
            said = [string.text.strip() for string in strings_of(message)]
            so_far.update(json.dumps([message["role"], *filter(None, said)]).encode())
            group = self._by_digest.get(so_far.digest(), group)
        return self._by_digest.setdefault(so_far.digest(), group or so_far.digest()).hex()
