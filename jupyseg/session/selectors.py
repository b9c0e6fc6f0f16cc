"""What answers the Select tool's clicks on a gallery's images. Any thread may use it, and no stroke holds it up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ..backend.device import Device
from ..core.cache import Cache
from ..core.window import Window
from ..pipeline.inputs import masked, masks_for
from ..priors import backbones
from ..project.planes import Plane
from .gallery import Gallery

if TYPE_CHECKING:  # it loads Numba, which the first picture must not wait for
    from ..pipeline.selection import Selection, Selector

_KEPT_SELECTORS, _KEPT_BYTES = 4, 32 << 20


class Prompts(NamedTuple):
    """What a user has said of an object that is not kept yet. Places are in the plane `slice` along `axis`."""

    name: str
    """Of its class. A value would differ from one widget to another."""
    slice: int
    axis: int
    view: Sequence[int]
    """The top, left, bottom and right of what was on screen."""
    points: Sequence[Sequence[int]] = ()
    outside: Sequence[Sequence[int]] = ()
    box: Sequence[int] | None = None

    @property
    def plane(self) -> Plane:
        return Plane(self.slice, self.axis)


def uses_sam(keywords: Mapping[str, Any]) -> bool:
    return keywords["backbone"] is not None and isinstance(backbones.as_backbone(keywords["backbone"]), backbones.Sam)


class Selectors:
    """`keywords` are the session's settings."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery, self._selectors, self._answers = gallery, Cache(_KEPT_SELECTORS), Cache(_KEPT_BYTES)

    def of(self, index: int, keywords: Mapping[str, Any]) -> Selector:
        from ..pipeline.selection import Selector

        gallery, mask = self._gallery, masks_for(keywords["mask"], len(self._gallery))[index]

        # The mask is held with its selector, so that no other gets its id.
        def make() -> tuple[Selector, Any]:
            load, device = cache(lambda: masked(gallery.image(index), mask)), Device(keywords["device"], keep=False)
            return Selector(load, gallery.images.cache, keywords["backbone"], device), mask

        return self._selectors.get((index, id(mask), keywords["backbone"], keywords["device"]), make, lambda _: 1)[0]

    def select(self, index: int, keywords: Mapping[str, Any], prompts: Prompts, final: bool = False) -> Selection:
        """The object on its plane, as finely as the screen shows it. The `final` one is exact, and grown in depth."""
        selector, plane = self.of(index, keywords), prompts.plane

        def find() -> Selection:
            points, outside = (
                [self.point(index, plane, at) for at in own] for own in (prompts.points, prompts.outside)
            )
            box = plane.part(*prompts.box) if prompts.box else None
            return selector.select(points, outside, box, window=plane.part(*prompts.view), grow=final, exact=final)

        if not final:
            return self._answers.get((selector, repr(prompts)), find, _size)
        is_flat = len(self._gallery.shape(index)) == 2
        return shown if is_flat and (shown := self.select(index, keywords, prompts)).step == 1 else find()

    def preview(
        self, index: int, keywords: Mapping[str, Any], plane: Plane, view: Window, pixel: Sequence[int]
    ) -> Selection | None:
        return self.of(index, keywords).preview(self.point(index, plane, pixel), view)

    def point(self, index: int, plane: Plane, pixel: Sequence[int]) -> tuple[int, ...]:
        return plane.voxel(pixel)[-len(self._gallery.shape(index)) :]

    def close(self) -> None:
        self._selectors.clear()
        self._answers.clear()


def _size(selection: Selection) -> int:
    return max(selection.mask.nbytes, _KEPT_BYTES // 64)
