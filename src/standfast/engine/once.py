"""Working things out once each, however long the chain in which they wait on one another."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")
# Things that wait on one another are worked out by recursion up to this depth, and from a list beyond it.
_DEEPEST = 6


class _TooDeep(Exception):
    """`abandoned` has what was asked for, and then each computation that waits for it, from the inside out."""

    def __init__(self, key: Hashable, compute: Callable[[], object]) -> None:
        self.abandoned = [(key, compute)]


class Once:
    """A computation that goes too deep is abandoned, and run again when what it needs is known.

    It is not abandoned twice: one that needs a thousand long chains would otherwise start a thousand times.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}
        # What has been worked out for a key, or None.
        self.peek: Callable[[Hashable], Any] = self._known.get
        self._depth = 0
        self._may_abandon = False

    def unremembered(self, compute: Callable[[], T]) -> T:
        """Run a computation that may call `get`, and keep nothing of its own result."""
        if self._depth:
            return compute()
        key = object()
        try:
            return self.get(key, compute)
        finally:
            self._known.pop(key, None)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            if self._depth >= _DEEPEST:
                raise _TooDeep(key, compute)
            if self._may_abandon:
                self._compute(key, compute, may_abandon=True)
            else:
                self._compute_all(key, compute)
        found: T = self._known[key]
        return found

    def forget(self, key: Hashable) -> None:
        self._known.pop(key, None)

    def keep_only(self, wanted: Callable[[Any], bool]) -> None:
        for key in [key for key in self._known if not wanted(key)]:
            del self._known[key]

    def _compute_all(self, key: Hashable, compute: Callable[[], object]) -> None:
        waiting = [(key, compute, True)]
        while waiting:
            key, compute, first_try = waiting.pop()
            try:
                self._compute(key, compute, may_abandon=first_try)
            except _TooDeep as stop:
                asked, *begun = stop.abandoned
                waiting += [(*each, False) for each in reversed(begun)]
                waiting.append((*asked, True))

    def _compute(self, key: Hashable, compute: Callable[[], object], *, may_abandon: bool) -> None:
        outer, self._may_abandon = self._may_abandon, may_abandon
        self._depth += 1
        try:
            self._known[key] = compute()
        except _TooDeep as stop:
            stop.abandoned.append((key, compute))
            raise
        finally:
            self._depth -= 1
            self._may_abandon = outer
