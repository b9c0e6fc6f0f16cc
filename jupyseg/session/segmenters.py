"""A widget's `Segmenter`: made when needed, kept up with the settings, and replaced when a backbone has loaded."""

from __future__ import annotations

from collections.abc import Hashable
from concurrent.futures import Future
from typing import Any

from ..segmenter import Segmenter
from .gallery import Gallery
from .threads import loader


class Segmenters:
    """Only the worker thread calls the methods; any thread may read `current`, `loading` and `failure`."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self.current: Segmenter | None = None
        self.arriving: Future[Segmenter] | None = None
        """One with the backbone that is asked for, until it has become `current`."""
        self._keywords: dict[str, Any] = {}
        self._backbone: Any = None
        self._extra: dict[Hashable, Segmenter] = {}

    @property
    def loading(self) -> bool:
        """Whether a backbone is on its way."""
        arriving = self.arriving
        return arriving is not None and not arriving.done()

    @property
    def failure(self) -> BaseException | None:
        """Why the backbone could not be loaded."""
        arriving = self.arriving
        return arriving.exception() if arriving and arriving.done() else None

    def configured(self, keywords: dict[str, Any], first: int | None) -> Segmenter:
        """The segmenter with these settings; without the backbone while that is `arriving`.

        As a backbone loads, it is run on the image at `first`.
        """
        backbone = keywords["backbone"]
        if backbone is None or backbone == self._keywords.get("backbone"):
            self.arriving = None
        else:
            if not self.arriving or self._backbone != backbone:
                self._backbone, self.arriving = backbone, loader.submit(self._loaded, keywords, first)
            if self.loading or self.failure:
                keywords = keywords | {"backbone": None}
            else:
                # The old one is not closed, since that would empty the cache that the two share.
                self.current, self._keywords, self.arriving = self.arriving.result(), {}, None
        if self.current is None:
            self.current = self._new(keywords)
        elif any(value is not self._keywords.get(name, ...) for name, value in keywords.items()):
            self.current.configure(**keywords)
            self._extra = {}
        self._keywords = keywords
        return self.current

    def extra(self, name: Hashable) -> Segmenter:
        """A further segmenter with the current settings, for images that cannot train with the others."""
        if name not in self._extra:
            self._extra[name] = self._new(self._keywords)
        return self._extra[name]

    def close(self) -> None:
        """Free what was prepared. It is prepared again if needed."""
        for segmenter in filter(None, (self.current, *self._extra.values())):
            segmenter.close()
        self.current, self.arriving, self._keywords, self._extra = None, None, {}, {}

    def _new(self, keywords: dict[str, Any]) -> Segmenter:
        # One image is prepared at once, under the segmenter's own handling of a GPU that runs out of memory.
        return Segmenter(self._gallery.images if self._gallery.many else self._gallery.image(0), **keywords)

    def _loaded(self, keywords: dict[str, Any], first: int | None) -> Segmenter:
        segmenter = self._new(keywords)
        if first is not None:  # a list's images are prepared only when they are needed
            segmenter.prepared(first).overview.for_prior(segmenter.settings.stages().prior)
        return segmenter
