"""A project's layers for the images of a gallery, by the images' indices and in this widget's class values."""

from collections.abc import Iterable, Mapping

from ..project.classes import IDENTITY, with_foreign_classes
from ..project.numbering import NumberedProject
from ..project.pictures import FORMAT_1, known_pictures
from ..project.project import Project
from ..project.raster import Raster, values_in
from ..project.regions import with_region
from ..project.state import CLASS_LAYERS, DONE, DONE_OBJECTS, NETWORK, OUTSIDE, PINS, SEEDS, Layer, ProjectState
from .catalogue import Catalogue, changed_pictures
from .gallery import Gallery


class Annotations(NumberedProject):
    """Changes are made while holding `project.lock`."""

    def __init__(self, gallery: Gallery, project: Project) -> None:
        super().__init__(project)
        self._gallery = gallery
        self.catalogue = Catalogue(gallery, project)
        self._changed: dict[str, int] = {}

    def raster(self, layer: Layer, index: int) -> Raster:
        return self.state.raster(layer, self.catalogue.key(index), self._gallery.shape(index))

    def layers(self, index: int) -> dict[Layer, Raster]:
        """Each layer in which an image has anything."""
        return self._layers_of(self.catalogue.key(index), index)

    def having(self, *layers: Layer) -> list[int]:
        """The indices of the images that have anything in one of `layers`, or by default in any."""
        indices = self.catalogue.indices
        return sorted({indices[key] for key in self.state.pictures_with(*layers) if key in indices})

    def skipped(self) -> list[int]:
        """The indices of the images that are left out of training and export. An image by itself never is."""
        indices = self.catalogue.indices if len(self._gallery) > 1 and self._gallery.is_list else {}
        return sorted({indices[key] for key in self.state.entries("skipped") if key in indices})

    def is_foreign(self, value: int) -> bool:
        """Whether a class is marked, but only on pictures that are not among the images."""
        holders = {key for _, key, r in self.state.rasters(*CLASS_LAYERS) if value in values_in(r.tiles.values())}
        return bool(holders) and holders.isdisjoint(self.catalogue.indices)

    def with_regions(self, state: ProjectState, regions: Mapping[int, Raster]) -> ProjectState:
        """`state` with other regions on the images at some indices."""
        for index, outside in regions.items():
            state = with_region(state, self.catalogue.key(index), self._gallery.shape(index), outside)
        return state

    def skip(self, changes: Mapping[int, bool]) -> None:
        """Skip some images, or take them back in, in one undo step."""
        entries: dict[str, bool | None] = {key: None for key, i in self.catalogue.indices.items() if i in changes}
        entries |= {self.catalogue.key_even_if_unread(index): True for index, skip in changes.items() if skip}
        self.change(self.state.updated("skipped", entries), "skipping")

    def take_over(self, source: "Annotations", indices: Iterable[int]) -> None:
        """Copy the layers of some images from another project, whose class values may differ.

        They replace marks that the other project had taken over from this one, and lie on top of any others.
        """
        state, values = with_foreign_classes(self.state, source.state.classes)
        table, replacing = IDENTITY.copy(), False
        table[list(values)] = list(values.values())
        for index in indices:
            key, theirs = self.catalogue.key(index), source.catalogue.key(index)
            replacing |= bool(self.layers(index))
            if key in state.entries("superseded"):
                state = state.cleared([key])
            for layer, raster in sorted(source.layers(index).items(), key=lambda item: item[0] != OUTSIDE):
                raster = raster.mapped(table) if layer in CLASS_LAYERS else raster
                if layer == OUTSIDE:
                    state = with_region(state, key, self._gallery.shape(index), raster)
                else:
                    state = state.with_raster(layer, key, raster.over(state.raster(layer, key, raster.shape)))
            for section in ("starts", "mask-starts", "skipped"):
                state = state.updated(section, {key: source.state.record(section).get(theirs)})
            state = self.catalogue.recorded(state, [key])
        self.change(state, "taking in newer marks" if replacing else None)

    def hand_over(self, indices: Iterable[int]) -> None:
        """Note that another project now has the latest marks of some images. Those here stay as they are."""
        self.change(self.state.updated("superseded", {self.catalogue.key(i): True for i in indices}), None)

    def find_changed_pictures(self) -> None:
        """Look for pictures with marks whose files now hold other pixels, for `kept_aside`."""
        gallery, catalogue, known = self._gallery, self.catalogue, known_pictures(self.state)
        changed = changed_pictures(gallery, catalogue.folder, known, catalogue.keys)
        if not gallery.many and gallery.paths[0] and not self.having():
            # Format 1 knew a single file by pixels alone, and readers have been corrected since.
            changed |= {key: 0 for key in known if key.startswith(FORMAT_1)}
        self._changed = {
            key: index for key, index in changed.items() if self._layers_of(key, index).keys() - {DONE, DONE_OBJECTS}
        }

    def kept_aside(self) -> dict[str, int]:
        """The marks that were made on earlier pixels of an image of the same size: {picture's key: image's index}."""
        return {key: self._changed[key] for key in self._changed.keys() & self.absent()} if self._changed else {}

    def without_image(self) -> int:
        """How many pictures have marks here, but are not among the images and are not `kept_aside`."""
        return len(self.absent() - self._changed.keys())

    def restore_kept_aside(self) -> None:
        """Put the marks that are `kept_aside` on the images, under any newer ones, in one undo step."""
        state = self.state
        for old, index in self.kept_aside().items():
            key = self.catalogue.key(index)
            for layer, raster in self._layers_of(old, index).items():
                # Done labels were approved for other pixels, and two regions do not add up.
                if layer != DONE and not (layer == OUTSIDE and OUTSIDE in self.layers(index)):
                    state = state.with_raster(layer, key, state.raster(layer, key, raster.shape).over(raster))
            state = reopened(state, key, self._gallery.shape(index)).updated("superseded", {old: True})
        self.change(state, "restoring marks")

    def _layers_of(self, key: str, index: int) -> dict[Layer, Raster]:
        """The layers of picture `key` that have the shape of the image at `index`."""
        return self.state.layers(key, self._gallery.shape(index))

    def absent(self) -> set[str]:
        """The keys of the pictures that have their latest marks here, but are not among the images."""
        return self.state.pictures_with() - self.catalogue.indices.keys() - self.state.entries("superseded").keys()


def with_seeds(state: ProjectState, key: str, seeds: Raster) -> ProjectState:
    """`state` with other seeds on one picture. That reopens it if it was done, and discards a trained network."""
    if seeds == state.raster(SEEDS, key, seeds.shape):
        return state
    return reopened(state.with_raster(SEEDS, key, seeds), key, seeds.shape).without_model(NETWORK)


def with_pins(state: ProjectState, key: str, pins: Raster) -> ProjectState:
    """`state` with other pins on one picture. That reopens it if it was done."""
    if pins == state.raster(PINS, key, pins.shape):
        return state
    return reopened(state.with_raster(PINS, key, pins), key, pins.shape)


def reopened(state: ProjectState, key: str, shape: tuple[int, ...]) -> ProjectState:
    """`state` in which a picture is not done."""
    return state.with_raster(DONE, key, Raster(shape)).with_raster(DONE_OBJECTS, key, Raster(shape))
