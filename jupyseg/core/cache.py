"""Caches for what is costly to compute."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

Value = TypeVar("Value")

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """Python 3.11's `cached_property` holds one lock for all instances, so tiles would wait for each other."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


class Cache:
    """A least-recently-used cache with a budget in bytes. Safe for threads."""

    def __init__(self, budget: int) -> None:
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._budget, self._size = budget, 0
        self._lock = Lock()

    def get(
        self,
        key: Hashable,
        make: Callable[[], Value],
        size: Callable[[Any], int] = lambda value: getattr(value, "nbytes", 0),
        evict: bool = True,
    ) -> Value:
        """The kept value, or `make()`. Without `evict`, it is kept only in spare room, and is the first to go."""
        with self._lock:
            if key in self._kept:
                if evict:
                    self._kept.move_to_end(key)
                return self._kept[key][0]
        value = make()
        with self._lock:
            if key not in self._kept and (evict or self._size + size(value) <= self._budget):
                # Something larger than the budget is kept alone: the image being painted must stay prepared.
                self._kept[key] = value, min(size(value), self._budget)
                self._kept.move_to_end(key, last=evict)
                self._size += self._kept[key][1]
                while self._size > self._budget:
                    self._size -= self._kept.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._size = 0
