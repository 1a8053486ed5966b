"""Reading only what is new in texts that callers send again as they grow.

A finished window never changes, so only each probe's snapshot at its end is kept. The open window
keeps its activations, keys and values in the tree. Both are found by token ids.
"""

import hashlib
from array import array
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from probeserve.models.stream import ByLayer
from probeserve.probes.running import Snapshot
from probeserve.tokens.encoding import Window
from workers.activations.model import Transformer
from workers.activations.resuming import Resumption, bytes_of
from workers.scoring.expiring_lru import CacheEntry, ExpiringLru
from workers.scoring.items import TokenizedItem
from workers.scoring.prefix_tree import PrefixTree

_WORTH_WAITING_FOR = 32  # unread tokens that two windows share
_CACHED_TOKENS_AS_ONE = 16  # in a batch's budget: they cost memory and attention, but no projection


class _PendingWindow(NamedTuple):
    text: TokenizedItem
    at: int
    digest: bytes | None  # of the text to this window's end, unless it is the last

    @property
    def window(self) -> Window:
        return self.text.encoded.windows[self.at]

    @property
    def is_kept(self) -> bool:
        """A system prompt starts in the first. The end of the last but one may yet change."""
        return self.at == 0 or self.at >= len(self.text.encoded.windows) - 2


_ReadWindows = Iterator[tuple[_PendingWindow, ByLayer]]


class PrefixCache:
    def __init__(self, model: Transformer, max_bytes: int, seconds: float) -> None:
        self._model = model
        self.lru = ExpiringLru(max_bytes, seconds)
        self._tree = PrefixTree(self.lru)
        self._snapshots: dict[Any, CacheEntry[Snapshot]] = {}

    def read(self, texts: Sequence[TokenizedItem]) -> None:
        """Feeds each text's running scores, and counts its cached tokens."""

        def order(text: TokenizedItem) -> tuple[int, int]:
            return text.layers[-1], -len(text.encoded.windows[0].ids)

        read = self._resumed if self._model.forward.can_resume else self._whole
        # A KV cache is only as deep as its own probes, so a batch has one depth.
        for _, alike in groupby(sorted(texts, key=order), lambda text: text.layers[-1]):
            unread = (window for text in alike for window in self._skip_finished(text))
            for one, by_layer in read(unread):
                one.text.feed(by_layer)
                if one.digest:
                    self._save_snapshots(one)

    def _skip_finished(self, text: TokenizedItem) -> list[_PendingWindow]:
        digests = list(_digests(text))
        # An explanation needs every token's activations.
        first = 0 if text.item.explain else self._restore_snapshots(text, digests)
        text.num_cached_tokens = sum(len(window.body) for window in text.encoded.windows[:first])
        windows = [_PendingWindow(text, at, digest) for at, digest in enumerate([*digests, None])]
        return windows[first:]

    def _restore_snapshots(self, text: TokenizedItem, digests: list[bytes]) -> int:
        """From the latest window that every probe has finished. Gives the count of windows."""
        with self.lru.lock:
            for count in range(len(digests), 0, -1):
                keys = [(digests[count - 1], running.probe.card["id"]) for running in text.scores]
                if all(key in self._snapshots for key in keys):
                    for running, key in zip(text.scores, keys, strict=True):
                        running.restore(self._snapshots[key].value)
                        self.lru.touch(self._snapshots[key])
                    return count
        return 0

    def _save_snapshots(self, one: _PendingWindow) -> None:
        for running in one.text.scores:
            key = one.digest, running.probe.card["id"]
            snapshot = running.snapshot()
            size = bytes_of(snapshot.state.parts) * (2 + len(snapshot.by_message or ()))
            with self.lru.lock:
                if key not in self._snapshots:
                    self.lru.add(CacheEntry(self._snapshots, key, snapshot, size))
                self.lru.trim()

    def _whole(self, unread: Iterator[_PendingWindow]) -> _ReadWindows:
        """For a model that cannot resume."""
        by_text = [list(own) for _, own in groupby(unread, lambda one: one.text)]
        rests = [
            replace(own[0].text.encoded, windows=[one.window for one in own]) for own in by_text
        ]
        layers = {layer for own in by_text for layer in own[0].text.layers}
        following = [iter(own) for own in by_text]
        for index, by_layer in self._model.stream_windows(rests, layers, urgent=True):
            yield next(following[index]), by_layer

    def _resumed(self, unread: Iterator[_PendingWindow]) -> _ReadWindows:
        """Each is looked up as late as can be, so that it finds what those before it read."""
        batch: list[tuple[_PendingWindow, Resumption]] = []
        openings, size = set[Hashable](), 0
        for one in unread:
            item = self._look_up(one)
            is_full = size + _cost(item) > self._model.batch_tokens
            if batch and (is_full or _opening(one, item) in openings):
                yield from self._run(batch)
                batch, openings, size = [], set(), 0
                item = self._look_up(one)
            batch.append((one, item))
            size += _cost(item)
            if item.keeps_kv_cache and item.size >= _WORTH_WAITING_FOR:
                openings.add(_opening(one, item))
        yield from self._run(batch)

    def _look_up(self, one: _PendingWindow) -> Resumption:
        start, earlier = self._tree.find(self._scope(one), one.window.ids)
        return Resumption(one.window, start, earlier, one.is_kept)

    def _run(self, batch: list[tuple[_PendingWindow, Resumption]]) -> _ReadWindows:
        items = [item for _, item in batch if item.size]
        layers = {layer for one, _ in batch for layer in one.text.layers}
        read = iter(self._model.resume(items, layers) if items else ())
        for one, item in batch:
            text, body = one.text, one.window.body
            latest = next(read) if item.size else None
            text.num_cached_tokens += len(range(body.start, min(body.stop, item.start)))
            if one.is_kept:
                own = latest.with_own_copy_of(text.layers) if latest else None
                self._tree.keep(self._scope(one), one.window.ids, item.start, own)
            yield one, {layer: item.pooled(layer, latest) for layer in text.layers}

    def _scope(self, one: _PendingWindow) -> Hashable:
        return one.text.item.caller, one.text.layers, self._model.forward.rope_regime(one.window)


def _digests(text: TokenizedItem) -> Iterator[bytes]:
    """Of all that a running score depends on, up to the end of each window but the last."""
    digest = hashlib.sha256(f"{text.item.caller} {text.item.per_message}".encode())
    done = 0
    for window in text.encoded.windows[:-1]:
        digest.update(window.to_bytes())
        if text.item.per_message:
            own = text.tokens[done : done + len(window.pooled)]
            digest.update(array("i", (-1 if t.message is None else t.message for t in own)))
        done += len(window.pooled)
        yield digest.digest()


def _cost(item: Resumption) -> int:
    return item.size + item.start // _CACHED_TOKENS_AS_ONE


def _opening(one: _PendingWindow, item: Resumption) -> Hashable:
    return one.text.item.caller, item.window.ids[: item.start + _WORTH_WAITING_FOR].tobytes()
