"""Which calls are a watch's own."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from weakref import WeakSet, ref

from probeserve.local.calls import Call
from probeserve.local.recording import Recording

# A context belongs to one thread or asyncio task, and `asyncio.to_thread` passes it on.
_opened_here: ContextVar[tuple[ref["Block"], ...]] = ContextVar("blocks", default=())


class Block:
    """One `with` block. It owns the calls that are made inside it, and those that list its watch.

    A thread that it starts looks like any other thread. So it also keeps the first call that has
    no owner, which may yet ask the watch whether to stop, or turn out to be the only call.
    """

    def __init__(
        self, watch: object, layers: list[int], follow: Callable[[Recording], None]
    ) -> None:
        self._watch, self.layers, self.follow = watch, layers, follow
        self.is_open = True
        self.unowned: Recording | None = None
        self.num_unowned = 0
        self.saw_continuous_batching = False
        around = [block for weak in _opened_here.get() if (block := weak()) and block.is_open]
        self._around = WeakSet(around)
        # Never reset, since a generator may end the block in another context.
        _opened_here.set(tuple(map(ref, (*around, self))))

    def owns(self, call: Call) -> bool:
        return ref(self) in _opened_here.get() or any(one is self._watch for one in call.criteria)

    def may_own(self, owners: Sequence["Block"]) -> bool:
        """Not a call of another watch, unless the two blocks are one inside the other."""
        return all(owner in self._around or self in owner._around for owner in owners)
