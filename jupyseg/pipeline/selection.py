"""Selecting one object of an image from clicks and a box, at the zoom on screen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..backend.device import Device
from ..core.cache import Cache
from ..core.memory import require_room
from ..core.network import Network
from ..core.window import Extent, Window, cells, triple
from ..image import Image
from ..objects.selecting.boxes import Box, box_around
from ..objects.selecting.finding import Finder
from ..objects.selecting.outline import Found, outlined
from ..objects.selecting.picture import Slices
from ..objects.selecting.prompts import checked_prompts, checked_window
from ..priors.backbones import Sam, as_backbone


class Selection(NamedTuple):
    """An object's (slices, rows, cols) `mask` in a `window` of the image."""

    window: Window
    mask: np.ndarray
    step: int = 1
    """Each value of the mask stands for this many pixels, along both axes of the plane on show."""
    cell: Extent = (1, 1, 1)
    """The same, for each of the image's axes."""

    def whole(self, shape: tuple[int, ...]) -> np.ndarray:
        """The mask over all of an image whose pixels have this `shape`."""
        require_room(int(np.prod(shape)), "A mask of the whole image", "Segmenter.selector gives the object's window.")
        out, mask = np.zeros((1, *shape)[-3:], bool), self.mask
        if self.step > 1:
            mask = mask[np.ix_(*(np.arange(n) // c for n, c in zip(self.window.shape, self.cell, strict=True)))]
        out[self.window.slices] = mask
        return out.reshape(shape)


class Selector:
    """Selects objects in one image. Threads may share it.

    Parameters
    ----------
    load : callable
        Gives the image.
    cache : Cache
        Holds what is prepared. It changes speed, never a result.
    backbone : str or path, optional
        The setting. Only SAM selects; any other is ignored.
    device : Device, optional
        Where SAM runs. The rest is small, and runs on the CPU.
    networks : dict, optional
        In place of those that ship, by name: "selecting" and "correcting".
    """

    def __init__(
        self,
        load: Callable[[], Image],
        cache: Cache,
        backbone: Any = None,
        device: Device | None = None,
        networks: Mapping[str, Network] | None = None,
    ) -> None:
        chosen = None if backbone is None else as_backbone(backbone)
        self._load = load
        self._finder = Finder(cache, chosen if isinstance(chosen, Sam) else None, device or Device(), networks or {})

    def select(
        self,
        points: Any = (),
        outside: Any = (),
        box: Any = None,
        *,
        window: Any = None,
        grow: bool = True,
        exact: bool = True,
        in_turn: bool = True,
    ) -> Selection:
        """The object that holds all `points` and none of `outside`, and lies in `box`.

        Parameters
        ----------
        points, outside : list of (row, col), or of (slice, row, col) in a stack
            Each in the order of the clicks.
        box : (top, left, bottom, right), (slice, top, left, bottom, right) in a stack, or Window, optional
        window : (top, left, bottom, right) or Window, optional
            The part on screen. A `Window` that is one row or one col thick shows another plane of a stack.
        grow : bool
            Whether the object is followed through the slices that have no prompts.
        exact : bool
            If False, a large object's mask has only about as many values as a screen has pixels.
        in_turn : bool
            Whether each click corrects the answer to those before it. If False, all describe the object together.

        Returns
        -------
        Selection

        Raises
        ------
        ValueError
            If the prompts are not on the image's data, contradict each other, or name no object.
        """
        slices, _, shown = self._on_show(window)
        prompts = checked_prompts(points, outside, box, slices.image.pixel_shape, slices.axes)
        for z, own in prompts.items():
            for click in own.inside:
                if not slices.has_data(z, click):
                    pixel = slices.in_image(Window(*[triple((z, *click))] * 2)).start[-len(slices.image.pixel_shape) :]
                    raise ValueError(f"The image has no data at {pixel}, or its mask leaves that out: click elsewhere.")
        found = {z: self._finder.find(slices, z, own, shown, in_turn) for z, own in prompts.items() if len(own.anchors)}
        if grow:
            found = self._finder.grown(slices, found, prompts)
        return _selection(slices, found, exact)

    def preview(self, point: Any, window: Any = None) -> Selection | None:
        """About what a click at `point` would select on its slice. None if that is not `ready`, or has no data."""
        slices, _, shown = self._on_show(window)
        ((z, prompts),) = checked_prompts([point], (), None, slices.image.pixel_shape, slices.axes).items()
        found = self._finder.glance(slices, z, prompts, shown) if slices.has_data(z, prompts.inside[0]) else None
        return found and _selection(slices, {z: found}, exact=False)

    def prepare(self, window: Any = None) -> None:
        """Do now what the first click in a window would wait for. Of a `Window`, the first slice is meant."""
        slices, z, shown = self._on_show(window)
        self._finder.prepare(slices, z, shown)

    def ready(self, window: Any = None) -> bool:
        """Whether `prepare` has nothing left to do. This never waits for it."""
        slices, z, shown = self._on_show(window)
        return self._finder.ready(slices, z, shown)

    def _on_show(self, window: Any) -> tuple[Slices, int, Box | None]:
        """The image as slices along the line of sight, the one on show, and the part of that."""
        image = self._load()
        if window is None:
            return Slices(image), 0, None
        shown, axes = checked_window(window, image.extent), (0, 1, 2)
        if isinstance(window, Window) and shown.shape[0] > 1 and 1 in shown.shape:
            axes = (1, 0, 2) if shown.shape[1] == 1 else (2, 0, 1)
        corners = np.array(shown)[:, axes]
        return Slices(image, axes), int(corners[0, 0]), corners[:, 1:].astype(np.float64)


def _selection(slices: Slices, found: dict[int, Found], exact: bool) -> Selection:
    step = 1 if exact else max(own.step for own in found.values())
    reaches = {z: own.reach(slices) // step * step + [[0], [step * (step > 1)]] for z, own in found.items()}
    reaches = {z: np.minimum(box, slices.box[1]) for z, box in reaches.items()}
    held = box_around(np.concatenate([*reaches.values()]))
    window = Window(triple((min(found), *held[0])), triple((max(found) + 1, *held[1])))
    shape = cells(window.shape, (1, step, step))
    require_room(int(np.prod(shape)), "The object's mask", "Draw a box around it, or keep it to one slice.")
    mask = np.zeros(shape, bool)
    for z, own in found.items():
        top, left = ((reaches[z][0] - held[0]) // step).astype(int)
        part = outlined(own, slices, z, reaches[z], step)
        mask[z - window.start[0], top : top + part.shape[0], left : left + part.shape[1]] = part
    back = np.argsort(slices.axes)
    return Selection(slices.in_image(window), mask.transpose(back), step, triple(np.take((1, step, step), back)))
