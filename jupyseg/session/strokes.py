"""From a view's brush strokes and shapes to marks and regions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..core.window import Extent
from ..project import regions, shapes
from ..project.classes import with_class
from ..project.planes import Plane
from ..project.project import STROKE
from ..project.raster import Footprint, Raster
from ..project.state import PINS, SEEDS, ProjectState
from . import kept
from .annotations import with_pins, with_seeds
from .session import Session

KINDS = ("brush", "airbrush", "polygon", "region")
_OUTLINES = {"ellipse": shapes.ellipse, "polygon": shapes.polygon}


class Strokes:
    """The strokes of one view. Call its methods within `Session.editing`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._refining = "", 0  # the last gesture that painted, and the pin of the object that it began on

    def apply(
        self,
        kind: str,
        key: str,
        shape: tuple[int, ...],
        gesture: str,
        paint: dict[str, Any] | None,
        slice: int,
        spared: Sequence[int] = (),
        axis: int = 0,
        **track: Any,
    ) -> None:
        """Apply a `Stroke` of js/protocol.d.ts to the picture `key`. A long one comes in parts of one `gesture`."""
        state, value, plane, extent = self._session.state, 0, Plane(slice, axis), Raster(shape).extent
        if kind == "region":
            outline = plane.placed(_OUTLINES[track["outline"]](track["points"], 0, plane.turned(extent)))
            outside = regions.drawn(regions.region_of(state, key, shape), outline, track["how"], axis, extent)
            self._session.change(regions.with_region(state, key, shape, outside), "drawing the region", gesture)
            return
        if paint:
            # The class may have been renumbered, renamed or deleted while the stroke was on its way.
            values = {entry.name: entry.value for entry in state.classes}
            value = values.get(paint["name"], paint["value"])
            if value not in values.values():
                state = with_class(state, value, paint["name"], paint["color"])

        def covered(points: shapes.Points) -> list[Footprint]:
            return list(plane.placed(_footprints(kind, slice, plane.turned(extent), points, **track)))

        footprints = covered(points := track.pop("points"))
        if self._refining[0] != gesture:
            start = footprints if kind == "polygon" else covered(points[:1]) if kind == "brush" else []
            self._refining = gesture, value and kept.touched(state, key, shape, start, value)
        if number := self._refining[1]:
            state = with_pins(state, key, state.raster(PINS, key, shape).painted(footprints, number))
        self.paint(state, key, shape, footprints, value, gesture, spared)

    def paint(
        self,
        state: ProjectState,
        key: str,
        shape: tuple[int, ...],
        footprints: Iterable[Footprint],
        value: int,
        gesture: str | None,
        spared: Sequence[int],
    ) -> None:
        """Mark the footprints with a class's value, or erase them with 0, apart from marks of `spared` classes."""
        if not value:
            state = kept.erased(state, key, shape, footprints := list(footprints), spared)
        seeds = state.raster(SEEDS, key, shape).painted(footprints, value, spared)
        self._session.change(with_seeds(state, key, seeds), STROKE, gesture)


def _footprints(
    kind: str, slice: int, extent: Extent, points: shapes.Points, radius: int = 0, sizes: Sequence[float] = (1, 1)
) -> Iterator[Footprint]:
    if kind == "polygon":
        return shapes.polygon(points, slice, extent)
    brushed = shapes.brush(points, radius, slice, extent, sizes)
    return shapes.sprayed(brushed) if kind == "airbrush" else brushed
