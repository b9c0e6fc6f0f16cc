"""Opening a call's project: its earlier content, marks from other projects, and the call's own classes and seeds."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from ..core.classes import LabelClass, check_values, numbered_classes
from ..io.digests import short_digest
from ..project.classes import with_classes_for
from ..project.pictures import digest_of
from ..project.project import Project, open_project
from ..project.raster import Raster, unpack, values_in
from ..project.state import DONE, OUTSIDE, PINS, SEEDS, ProjectState
from .annotations import Annotations, with_pins, with_seeds
from .autosave import choose_project
from .catalogue import identify_likely
from .errors import explain
from .format1 import Format1Names
from .gallery import Gallery
from .guesses import Initial
from .importing import Given


class Call:
    """The images, classes, marks, mask and guess of one call of `annotate`. Rasters are by image index."""

    def __init__(
        self,
        gallery: Gallery,
        classes: tuple[LabelClass, ...] | None,
        given: Given,
        regions: Mapping[int, Raster],
        initial: Initial | None,
    ) -> None:
        self.initial = initial
        self.gallery, self.classes, self.regions = gallery, classes, regions
        self.seeds, self.pins = ({index: own for index, own in kind.items() if own.tiles} for kind in given)
        check_values(_values(self.seeds), classes)
        self._starts = {index: short_digest(raster.array().data) for index, raster in self.seeds.items()}
        for index, raster in self.pins.items():
            content = self._starts.get(index, "").encode() + raster.array().tobytes()
            self._starts[index] = short_digest(content)
        self._format_1 = Format1Names(gallery, self._starts)
        self.elsewhere: dict[str, list[Path]] = {}
        """By digest, the other default projects with marks of pictures that may be among the unidentified files."""

    def open(self, path: Path | None) -> tuple[Annotations, dict[str, str]]:
        """The annotations in the project at `path`, or in one that is not saved; and notices by topic."""
        project = open_project(path)
        identify_likely(self.gallery, project.path.parent if project.path else Path.cwd(), [project.state])
        with project.lock:
            annotations = self._annotations(project, by_name=True)
            notices = self._declare(annotations)
            return annotations, notices | self._start(annotations)

    def open_default(self, folder: Path) -> tuple[Annotations, dict[str, str]]:
        """Like `open`, for the default project in `folder`. It takes over marks that the others there have."""
        choice = choose_project(folder, self.gallery, self._starts, self._format_1)
        project = open_project(choice.path)
        with project.lock:
            annotations = self._annotations(project, by_name=False)
            notices = self._declare(annotations)
            problems = [f"{path} could not be read." for path in choice.unreadable]
            if problems := problems + self.take_over(annotations, choice.latest):
                notices["other projects"] = " ".join(problems)
            project.change(project.state.updated("calls", {choice.call: True}), None)
            self.elsewhere = {}
            for path, outline in choice.others.items():
                keys = set(outline.entries("pictures")).difference(*map(outline.entries, ("superseded", "starts")))
                for digest in {digest_of(key) for key in keys}.difference(self.gallery.digests.values()):
                    self.elsewhere.setdefault(digest, []).append(path)
            return annotations, notices | self._start(annotations)

    def take_over(self, annotations: Annotations, latest: Mapping[Path, list[int]]) -> list[str]:
        """Copy in the marks that other projects have of the images at some indices. Returns what went wrong."""
        problems = []
        for path, indices in latest.items():
            try:
                with (other := open_project(path)).lock:
                    source = self._annotations(other, by_name=False)
                    annotations.take_over(source, indices)
                    annotations.project.save()
                    if not annotations.project.failure:
                        source.hand_over(indices)
                        other.save()
            except (OSError, ValueError) as error:
                problems.append(f"The marks in {path} are not shown. {explain(error)}")
        return problems

    def with_marks(
        self, annotations: Annotations, state: ProjectState, seeds: Mapping[int, Raster], pins: Mapping[int, Raster]
    ) -> ProjectState:
        """`state` with these on their images, and a class for each value, unless the call names the classes."""
        check_values(_values(seeds), self.classes and (*self.classes, *state.classes))
        state = with_classes_for(state, _values(seeds), self.classes or ())
        for index, raster in seeds.items():
            state = with_seeds(state, annotations.catalogue.key(index), raster)
        for index, raster in pins.items():
            state = with_pins(state, annotations.catalogue.key(index), raster)
        return state

    def _annotations(self, project: Project, by_name: bool) -> Annotations:
        if not self.gallery.many:
            self.gallery.digest(0)
        if self._format_1.keys(project.state, by_name=True):
            self._format_1.adopt(project, by_name or bool(project.path and self._format_1.is_project(project.path)))
        return Annotations(self.gallery, project)

    def _declare(self, annotations: Annotations) -> dict[str, str]:
        state = annotations.state
        if not self.classes:
            if not state.classes:
                annotations.declare(
                    self.initial.classes if self.initial else numbered_classes(sorted(_values(self.seeds)) or (1, 2))
                )
            return {}
        renamed = annotations.declare(self.classes, self._fixed_values(annotations), annotations.is_foreign)
        changes = ", ".join(f"“{old}” is now “{new}”" for old, new in renamed.items())
        return {"renamed": f"Classes kept their values and marks under new names: {changes}."} if renamed else {}

    def _fixed_values(self, annotations: Annotations) -> set[int]:
        """The values of starting seeds that were applied earlier, and that most of their pixels still hold."""
        applied, agreeing = annotations.state.record("starts"), np.zeros(256)
        for index, seeds in self.seeds.items():
            if applied.get(annotations.catalogue.key(index)) == self._starts[index]:
                now = annotations.raster(SEEDS, index)
                for name in seeds.tiles.keys() & now.tiles.keys():
                    given, held = unpack(seeds.tiles[name]), unpack(now.tiles[name])
                    both = (given > 0) & (held > 0)
                    agreeing += np.bincount(given[both], np.where(given == held, 1, -1)[both], 256)
        return set(np.flatnonzero(agreeing > 0).tolist())

    def _start(self, annotations: Annotations) -> dict[str, str]:
        """Apply the starting seeds that the project has not had yet, and record where the pictures are now."""
        catalogue, earlier = annotations.catalogue, annotations.having(SEEDS, PINS, DONE, OUTSIDE)
        applied, starts = annotations.state.record("starts"), {catalogue.key(i): d for i, d in self._starts.items()}
        new = {index for index, digest in self._starts.items() if applied.get(catalogue.key(index)) != digest}
        seeds, pins = ({index: own[index] for index in own.keys() & new} for own in (self.seeds, self.pins))
        annotations.change(catalogue.recorded(annotations.state.updated("starts", starts), starts), None)
        label = "new seeds" if new.intersection(earlier) else None
        annotations.change(self.with_marks(annotations, annotations.state, seeds, pins), label)
        self._start_regions(annotations, earlier)
        if self.initial and annotations.state.record("guess-start").get("digest") != self.initial.digest:
            annotations.change(self.initial.applied(annotations, annotations.state), "new guess" if earlier else None)
            annotations.change(annotations.state.with_record("guess-start", {"digest": self.initial.digest}), None)
        annotations.find_changed_pictures()
        annotations.change(catalogue.relocated(annotations.state), None)
        if any(self._differs(annotations, i) for i in earlier):
            return {"restored": "Your earlier marks were restored."}
        return {}

    def _start_regions(self, annotations: Annotations, earlier: Collection[int]) -> None:
        """Apply the masks that the project has not had yet. One that it has had may have been redrawn since."""
        key, applied = annotations.catalogue.key, annotations.state.record("mask-starts")
        digests = {key(index): _digest(outside) for index, outside in self.regions.items()}
        new = {i: outside for i, outside in self.regions.items() if applied.get(key(i)) != digests[key(i)]}
        label = "new mask" if new.keys() & earlier else None
        annotations.change(annotations.with_regions(annotations.state, new), label)
        state = annotations.state.updated("mask-starts", digests)
        annotations.change(annotations.catalogue.recorded(state, digests), None)

    def _differs(self, annotations: Annotations, index: int) -> bool:
        """Whether an image has other seeds or another region than the call gives it, or has neither."""
        layers, given = annotations.layers(index), {SEEDS: self.seeds.get(index), OUTSIDE: self.regions.get(index)}
        given |= {PINS: self.pins[index]} if index in self.pins else {}
        if not any(given.values()):
            return True
        return any(layers.get(layer) != (own if own and own.tiles else None) for layer, own in given.items())


def _digest(raster: Raster) -> str:
    return short_digest(np.packbits(raster.array()).data)


def _values(rasters: Mapping[int, Raster]) -> set[int]:
    return values_in(tile for raster in rasters.values() for tile in raster.tiles.values())
