"""Splitting labels that must stay as they are, such as a corrected guess."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.marks import Marks
from ..core.window import Window
from .counting import Counting, Found, Reader, among
from .flooding import regions
from .pins import take_in


@dataclass(frozen=True, eq=False)
class KeptCounting(Counting):
    """It only parts objects: no outline moves, no hole is filled and no speck is dropped. It is in no model."""

    known: Callable[[Window], tuple[np.ndarray, np.ndarray]] | None = None
    """Gives the labels and the instances of a guess that has objects already. Those stay where the labels do."""

    def find(
        self,
        core: Window,
        window: Window,
        labels: np.ndarray,
        marks: Marks,
        read: Reader,
        deep: bool,
        scene: bool = False,
    ) -> Found:
        inside, objects = among(labels, self.counted), np.zeros(labels.shape, np.int32)
        if self.known:
            before, numbers = self.known(window)
            objects = numbers * (before == labels)
            broken = np.isin(objects, np.setdiff1d(numbers[before != labels], [0]))
            objects[broken] = regions(objects * broken, deep)[broken] + numbers.max()
        if (new := inside & (objects == 0)).any():
            split = super().find(core, window, labels, Marks.none(labels.shape), read, deep).objects
            pieces = regions(np.where(inside & (split > 0), split * 256 + labels, 0), deep)
            chosen = _main_pieces(pieces, split) & (
                2 * np.bincount(pieces.ravel(), new.ravel()) > np.bincount(pieces.ravel())
            )
            objects = np.where(new & chosen[pieces], pieces + objects.max(), objects)
            for value in self.counted:
                own = objects * (labels == value)
                take_in(own, np.flatnonzero(labels == value), deep, int(objects.max()))
                objects = np.where(labels == value, own, objects)
        return Found(core, window, labels, objects, marks)


def _main_pieces(pieces: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Which pieces are a fair part of their object. The others are slivers, where its outline overshot the labels."""
    owners = np.zeros(pieces.max() + 1, np.int32)
    owners[pieces] = objects
    sizes, largest = np.bincount(pieces.ravel()), np.zeros(objects.max() + 1, int)
    sizes[0] = 0
    np.maximum.at(largest, owners, sizes)
    return 4 * sizes > largest[owners]
