"""The setting `initial`, as a solution for each image of a list."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..backend.arrays import to_host
from ..backend.pool import parallel_map
from ..core.cache import cached_property
from ..core.classes import LabelClass
from ..image import Image
from ..image.collection import ImageCollection
from ..image.view import may_lack_data
from ..io.readable import Readable
from ..io.readers.guesses import Guess, Legend, legend_of, open_guess
from .given import GuessedSolution
from .inputs import files_of, snapshots
from .solution import Solution


class StoredGuesses:
    """Labels or probabilities for some of the `images`, with None for the others. `image(index)` has its mask."""

    def __init__(self, sources: Sequence[Any], images: ImageCollection, image: Callable[[int], Image]) -> None:
        self._sources = snapshots([own.labels if isinstance(own, Readable) else own for own in sources])
        self._images, self._image, self._key = images, image, object()
        self.indices = [index for index, own in enumerate(self._sources) if own is not None]
        self.files: set[Path] = {path for own in self._sources for path in files_of(own)}
        self._failures: dict[int, Exception] = {}
        if not self.indices:
            raise ValueError("initial holds no guess for any of the images.")

    def legend(self, declared: Sequence[LabelClass] | None, counted: Collection[int]) -> Legend:
        return legend_of(*self._contents, declared, counted)

    def solution(self, index: int, legend: Legend) -> Solution | None:
        if self._sources[index] is None:
            return None
        if index in self._failures:
            raise self._failures[index]

        def make() -> Solution:
            guess = self._opened(index)
            return GuessedSolution(self._image(index), guess, legend)

        key = self._key, index, tuple(legend.labels.items()), legend.planes
        return self._images.cache.get(key, make, lambda own: 8 * min(prod(own.image.extent), 1 << 23))

    def _opened(self, index: int) -> Guess:
        def image(shape: tuple[int, ...] | None) -> Image:
            self._images.layout(index, shape)
            return self._image(index)

        return open_guess(self._sources[index], image)

    @cached_property
    def _contents(self) -> tuple[set[int], set[int]]:
        """The labels of all the guesses, so that a number means the same in each; and their numbers of planes."""
        labels, planes = set[int](), set[int]()

        def look(index: int) -> None:
            try:
                guess = None
                with suppress(LookupError):  # a folder's images need not be opened for this
                    guess = open_guess(self._sources[index], None)
                if (guess := guess or self._opened(index)).weighed:
                    planes.add(guess.planes.channels)
                    return
                found = {0, 1} if guess.planes.dtype == bool else guess.values()
                if 0 in found - labels and guess.planes.dtype != bool and not self._blank_on_data(index):
                    found.remove(0)  # as in saved labels, 0 stands for no data
                labels.update({0, 255} if found == {255} else found)
            except (ValueError, OSError) as error:
                self._failures[index] = error

        parallel_map(look, self.indices)
        if len(self._failures) == len(self.indices):
            raise self._failures[self.indices[0]]
        return labels, planes

    def _blank_on_data(self, index: int) -> bool:
        guess, image = self._opened(index), self._image(index)
        for band in image.bands() if may_lack_data(image) else ():
            valid = image.read(band)[1]
            if np.any((guess.read(band)[0] == 0) & (True if valid is None else to_host(valid))):
                return True
        return not may_lack_data(image)


def cached_solutions(images: ImageCollection, solve: Callable[[int], Solution]) -> Callable[[int], Solution]:
    """`solve`, with its answers kept from one stroke to the next as far as there is room."""
    key = object()

    def size(solution: Solution) -> int:
        return (8 + len(solution.marked)) * min(prod(solution.image.extent), 1 << 23)

    return lambda index: images.cache.get((key, index), partial(solve, index), size)
