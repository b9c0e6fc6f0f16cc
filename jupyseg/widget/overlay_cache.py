"""What one view's overlay has drawn and counted so far."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..core.window import Window
from ..project.planes import Plane
from ..project.raster import Raster
from ..session.inputs import SegmentationInputs
from ..session.objects import KeyedObjects
from .tiles import Tile, TileName

_EDIT_REACH = 32  # pixels around changed pins, for the neighbours that they touch


@dataclass(eq=False)
class OverlayCache:
    """What has been drawn and counted of one image's result. It is final, and lasts while the view moves."""

    inputs: SegmentationInputs
    image: int
    done: Raster
    """If it has any labels, they are shown in place of the result's."""
    done_objects: Raster
    tiles: dict[TileName, Tile] = field(default_factory=dict)
    counts: dict[Window, dict[int, int]] = field(default_factory=dict)
    """The pixels of each class, by piece."""
    shares: dict[Plane, dict[int, float]] = field(default_factory=dict)
    """Each class's share of the pixels that have one, by plane."""
    objects: KeyedObjects | None = None
    object_counts: dict[int, int] | None = None
    """Of each counted class, in the whole image."""
    reach: str = ""
    selected: bool = False
    """Whether the result is only the objects that were selected."""
    without_backbone: bool = False
    carried: bool = False
    """Whether the parts that are far from an edit were taken from the cache before it."""

    def afresh(self) -> OverlayCache:
        return OverlayCache(self.inputs, self.image, self.done, self.done_objects)

    def carry_over(self, earlier: OverlayCache, plane: Plane, names: Sequence[TileName]) -> None:
        """After an edit to the objects, copy the tiles and counts that lie far from it from the `earlier` cache."""
        edits = self.inputs.edits_since(earlier.inputs, self.image)
        complete = plane in earlier.shares and earlier.object_counts is not None and not earlier.without_backbone
        if edits is None or not complete or (earlier.image, earlier.done) != (self.image, self.done):
            return
        extent = self.done.extent
        near = [window.grown((_EDIT_REACH,) * 3, extent) for window in edits]

        def is_far(window: Window) -> bool:
            return not any(window.overlap(edit).size for edit in near)

        held, whole = earlier.tiles.copy(), plane.whole(extent)
        self.tiles = {name: held[name] for name in names if name in held and is_far(name.window(extent))}
        counts = earlier.counts.copy().items()
        self.counts = {piece: own for piece, own in counts if whole.overlap(piece) == piece and is_far(piece)}
        self.carried = True
