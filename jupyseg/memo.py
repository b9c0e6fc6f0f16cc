"""Keeping what was costly to compute."""

from collections.abc import Callable, Hashable
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

if TYPE_CHECKING:
    once = cached_property
else:

    class once(cached_property):
        """Python 3.11's `cached_property` holds one lock for all instances, so tiles would wait for each other."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


class Memo:
    """Things with `nbytes`, the most recently used of them within a budget. Safe for threads."""

    def __init__(self, budget: int) -> None:
        # Something larger than the budget is kept alone: the image being painted must stay prepared.
        self._kept: LRUCache[Hashable, tuple[Any, int]] = LRUCache(budget, lambda kept: min(kept[1], budget))
        self._lock = Lock()

    def get(
        self,
        key: Hashable,
        make: Callable[[], Value],
        size: Callable[[Any], int] = lambda value: getattr(value, "nbytes", 0),
        evict: bool = True,
    ) -> Value:
        """The kept value, or `make()`. Without `evict`, a new value is kept only if there is room to spare."""
        with self._lock:
            if key in self._kept:
                return self._kept[key][0]
        value = make()
        with self._lock:
            if evict or self._kept.currsize + size(value) <= self._kept.maxsize:
                self._kept[key] = value, size(value)
        return value

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
