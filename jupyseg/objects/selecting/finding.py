"""Finding the object that some prompts mean: where to look, how closely, and with which network."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import partial
from itertools import product
from threading import Lock
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ...backend.arrays import is_gpu
from ...backend.device import Device
from ...core.cache import Cache
from ...core.network import Network
from ...priors.backbones.pretrained import standard_rgb
from ...priors.backbones.sam import Embedding, Sam
from ...priors.learned.weights import shipped
from .boxes import Box, Raster, box_around, overlap, size_of
from .correcting import MARGIN, SETTLED, Correction, correction_cues, next_correction, without_strays
from .cues import SIDE, guess_over
from .growing import followed
from .outline import Found
from .passes import answer_to, clicked_parts, crop_around, disobeyed, extent_of, has_settled, one_pass
from .picture import Picture, Slices
from .plainness import flat_region, is_faint, middle_of, stands_out
from .prompts import Prompts
from .proposals import Proposals, blended

# The pixels along a side of a picture, and of those that are made for small objects: boundaries are finer in them.
_FRAME, _CLOSE_FRAME, _TINY_FRAME = 1024, 512, 128
_FIRST_VIEW, _WIDER = 384, 4
_PHOTO = 3000  # pixels: with nothing on show, the view grows past this only for an object that runs out of it
_PASSES, _MOST_PASSES, _MOST_CORRECTING = 2, 5, 3
_MOST_CLICKS = 100  # more were not made one by one, and are answered all at once
_answers = Cache(16 * 2**20)  # so that a click costs one step, and not all since the first


class Frame(NamedTuple):
    """Which part of the image a picture shows, and by how much it is reduced."""

    axes: tuple[int, ...]
    z: int
    corners: tuple[float, ...]
    step: int

    @classmethod
    def around(cls, slices: Slices, z: int, view: Box, side: int) -> Frame:
        """One of few frames that holds `view`, so that views that are nearly the same share a picture."""
        step, whole = 1, slices.box[1]
        while ((size_of(view) > 0.75 * side * step) & (whole > side * step)).any():
            step *= 2
        size, pitch = side * step, side * step / 4
        start = (np.round(view.mean(axis=0) / pitch) * pitch - size / 2).clip(0, np.maximum(whole - size, 0))
        return cls(slices.axes, z, (*start.tolist(), *np.minimum(start + size, whole).tolist()), step)

    @property
    def box(self) -> Box:
        return np.reshape(self.corners, (2, 2))


class _Prepared:
    def __init__(self, picture: Picture, embedding: Embedding | None) -> None:
        self.picture, self.embedding = picture, embedding
        self.nbytes = picture.nbytes + (embedding.nbytes if embedding else 0)


class _Answer(NamedTuple):
    """What was found in a frame for the user's `prompts` so far. Those of `found` may have a click of our own."""

    found: Found
    frame: Frame
    prompts: Prompts
    corrections: tuple[Correction, ...] = ()

    @property
    def nbytes(self) -> int:
        return 2 * self.found.odds.values.nbytes


class Finder:
    """Works on the slices of one image, whose pictures it keeps in `cache`."""

    def __init__(self, cache: Cache, sam: Sam | None, device: Device, networks: Mapping[str, Network]) -> None:
        self._cache, self._sam, self._device, self._given = cache, sam, device, networks
        self._key, self._preparing = object(), Lock()
        self._kept: WeakValueDictionary[Frame, _Prepared] = WeakValueDictionary()
        """What the cache has not dropped yet."""

    def _network(self, name: str) -> Network:
        return self._given.get(name) or shipped(name)

    def prepare(self, slices: Slices, z: int, shown: Box | None) -> None:
        self._prepared(slices, Frame.around(slices, z, slices.box if shown is None else shown, _FRAME))

    def ready(self, slices: Slices, z: int, shown: Box | None) -> bool:
        return Frame.around(slices, z, slices.box if shown is None else shown, _FRAME) in self._kept

    def glance(self, slices: Slices, z: int, prompts: Prompts, shown: Box | None) -> Found | None:
        """Like `find`, within the picture that is `ready`; None if there is none."""
        view = slices.box if shown is None else shown
        prepared = self._kept.get(Frame.around(slices, z, view, _FRAME))
        if prepared is None or (overlap(prompts.inside, prepared.picture.box) != prompts.inside).any():
            return None
        return self._in_view(None, z, prepared, view, prompts)

    def find(self, slices: Slices, z: int, prompts: Prompts, shown: Box | None, in_turn: bool) -> Found:
        """Answer the box or the first click, and then each later click `in_turn`, as the user saw it happen."""
        if not in_turn or len(prompts.clicks) > _MOST_CLICKS:
            return self._first(slices, z, prompts, shown).found
        first = Prompts(prompts.inside[:1]) if prompts.box is None else Prompts(box=prompts.box)
        key: Hashable = self._key, slices.axes, z, first.anchors.tobytes(), None if shown is None else shown.tobytes()
        answer = _answers.get(key, lambda: self._first(slices, z, first, shown))
        left = Prompts(prompts.inside[len(first.inside) :], prompts.outside)
        if len(left.clicks) and not disobeyed(answer.found.shown, left):  # they describe the object, and mend nothing
            return self._first(slices, z, prompts, shown).found
        while correction := next_correction(answer.found.shown, left):
            left, key = left.without_first(correction.sign), (key, correction.sign, correction.click.tobytes())
            answer = _answers.get(key, partial(self._corrected, slices, z, answer, correction))
        return answer.found

    def _first(self, slices: Slices, z: int, prompts: Prompts, shown: Box | None) -> _Answer:
        """Look in what is `shown`, and then further for as long as the object runs out of view.

        With nothing on show, a large image is first seen close up, where a small object stands out.
        """
        held = box_around(prompts.anchors, 0.5)
        if shown is not None:
            view = overlap(box_around(np.concatenate([shown, held])), slices.box)
        elif slices.box.max() <= (_FRAME if self._sam else 2 * _FIRST_VIEW):
            view = slices.box
        else:
            view = _square(held, max(_FIRST_VIEW * (2 if self._sam else 1), 1.5 * size_of(held).max()), slices)
        faint: list[_Answer] = []
        while True:
            prepared = self._prepared(slices, frame := Frame.around(slices, z, view, _FRAME))
            found, side = self._in_view(slices, z, prepared, view, prompts), size_of(view).max()
            if prompts.box is not None:
                return _Answer(self._filled(slices, z, prepared, found), frame, prompts)
            whole, alone = (view == slices.box).all(), len(prompts.clicks) == 1
            runs_out = _reaches(found.odds, prompts, prepared.picture.box if self._sam else view, slices)
            if alone and not (self._sam or runs_out) and (region := flat_region(found, prepared.picture, view)):
                runs_out = _reaches(region, prompts, view, slices)
                if not runs_out and slices.has_data(z, middle := middle_of(region)):
                    found = self._in_view(slices, z, prepared, view, prompts.added(middle, 1))
                    return _Answer(found, frame, prompts)
            if runs_out:
                faint.clear()
            elif alone and (faint or not whole) and is_faint(found, prepared.picture):
                # All that is in view may be the inside of one object. If a wider view shows none, the first was right.
                faint.append(_Answer(found, frame, prompts))
                if len(faint) > 2 or whole:
                    return faint[0]
            elif shown is not None or whole or side >= _PHOTO or stands_out(found, side):
                return _Answer(found, frame, prompts)
            view = _square(view, _WIDER * side, slices)

    def _filled(self, slices: Slices, z: int, prepared: _Prepared, found: Found) -> Found:
        """If nothing was found in a box, what a click in its middle selects."""
        prompts = found.prompts
        assert prompts.box is not None
        middle = np.floor(prompts.box.mean(axis=0)) + 0.5
        empty = size_of(prompts.box).min() < 3 or (guess_over(found.odds, prompts.box, (SIDE, SIDE)) > 1).mean() < 0.02
        if empty and not len(prompts.clicks) and slices.has_data(z, middle):
            return self._in_view(slices, z, prepared, prompts.box, prompts._replace(inside=middle[None]))
        return found

    def grown(self, slices: Slices, found: dict[int, Found], prompts: dict[int, Prompts]) -> dict[int, Found]:
        """The object on the slices that it was `found` on, and on all that it can be followed to from the nearest."""
        reached: dict[int, tuple[int, Found]] = {}
        for (start, own), way in product(found.items(), (1, -1) if slices.extent[0] > 1 else ()):
            for away, section in enumerate(followed(self._network("selecting"), slices, start, own, way, prompts), 1):
                z = start + way * away
                if z not in reached or away < reached[z][0]:
                    reached[z] = away, section
        return found | {z: section for z, (_, section) in reached.items()}

    def _in_view(self, slices: Slices | None, z: int, prepared: _Prepared, view: Box, prompts: Prompts) -> Found:
        """The first answer. Given the `slices`, an object that is small in the picture is looked at in a closer one."""
        picture, offered, least = prepared.picture, None, _PASSES
        crop = crop_around(view, picture, 0.02) if prompts.box is None else crop_around(prompts.box, picture)
        odds = one_pass(self._network("selecting"), picture, crop, prompts, None)
        if (proposals := self._proposals(prepared, prompts)) and (offered := proposals.first(odds, picture.in_color)):
            odds = offered
            if not proposals.is_coarse_for(Raster(clicked_parts(odds, prompts), odds.box)):
                return Found(odds, prompts, picture.normalisation, picture.step, in_pieces=True)
            least = 1
        extent = extent_of(odds, prompts)
        for done in range(1, _MOST_PASSES + 1):
            picture = self._closest(slices, z, prepared.picture, extent)
            odds = one_pass(self._network("selecting"), picture, crop_around(extent, picture), prompts, odds)
            extent, before = extent_of(odds, prompts), extent
            if done >= least and has_settled(extent, before, odds, 0.05):
                break
        odds = blended(odds, offered, 0.5) if offered else odds
        return Found(odds, prompts, picture.normalisation, picture.step, in_pieces=bool(offered))

    def _corrected(self, slices: Slices, z: int, last: _Answer, correction: Correction) -> _Answer:
        """The answer after one more click."""
        prompts, corrections = last.prompts.added(correction.click, correction.sign), (*last.corrections, correction)
        odds, frame = last.found.odds, last.frame
        extent = overlap(correction.widened(extent_of(odds, prompts)), slices.box)
        if (overlap(prompts.inside, frame.box) != prompts.inside).any():
            frame = Frame.around(slices, z, extent, _FRAME)
        prepared = self._prepared(slices, frame)
        for _ in range(_MOST_CORRECTING):
            picture = self._closest(slices, z, prepared.picture, extent)
            crop = crop_around(extent, picture, MARGIN)
            cues = correction_cues(picture, crop, prompts, odds, corrections)
            odds = answer_to(self._network("correcting"), cues, crop, views=4)
            extent, before = extent_of(odds, prompts), extent
            if has_settled(extent, before, odds, SETTLED):
                break
        if last.found.keeps_pieces:
            odds = without_strays(odds, prompts, correction.shown)
        if proposals := self._proposals(prepared, prompts):
            odds = proposals.corrected(odds, corrections, picture.in_color)
        found = Found(odds, prompts, picture.normalisation, picture.step, in_pieces=bool(proposals))
        return _Answer(found, frame, prompts, corrections)

    def _proposals(self, prepared: _Prepared, prompts: Prompts) -> Proposals | None:
        embedding, box, device = prepared.embedding, prepared.picture.planes.box, self._device
        return embedding and device.run(lambda: Proposals.of(embedding, box, prompts, is_gpu(device.xp)))

    def _closest(self, slices: Slices | None, z: int, picture: Picture, extent: Box) -> Picture:
        """`picture`, or a closer one if an object is small in it."""
        size = size_of(extent).max()
        tiny = size < _TINY_FRAME / 4 and size_of(picture.box).max() > 3 * _TINY_FRAME
        if not slices or not (tiny or (picture.step > 1 and size < 2 * SIDE * picture.step)):
            return picture
        frame = Frame.around(slices, z, _square(extent, 2 * size, slices), _TINY_FRAME if tiny else _CLOSE_FRAME)

        def make() -> Picture:
            return Picture.of(slices.patch(frame.z, frame.box, frame.step), frame.box, frame.step)

        return self._cache.get((self._key, "close", frame), make)

    def _prepared(self, slices: Slices, frame: Frame) -> _Prepared:
        def make() -> _Prepared:
            with self._preparing:  # a click waits for the thread that is preparing, and does not do it all again
                if (made := self._kept.get(frame)) is None:
                    patch, sam, device = slices.patch(frame.z, frame.box, frame.step), self._sam, self._device
                    embedding = None
                    if sam:
                        embedding = device.run(lambda: sam.embed(standard_rgb(patch)[:, 0], is_gpu(device.xp)))
                    made = self._kept[frame] = _Prepared(Picture.of(patch, frame.box, frame.step), embedding)
                return made

        return self._cache.get((self._key, frame), make)


def _square(around: Box, side: float, slices: Slices) -> Box:
    """A square about the middle of a box, moved and cut so that it lies on the image."""
    start = (around.mean(axis=0) - side / 2).clip(0, np.maximum(slices.box[1] - side, 0))
    return overlap(np.array([start, start + side]), slices.box)


def _reaches(odds: Raster, prompts: Prompts, seen: Box, slices: Slices) -> bool:
    """Whether an object reaches a side of what was `seen` beyond which the image goes on."""
    gaps = np.array([[1], [-1]]) * (extent_of(odds, prompts) - seen)
    return bool(((gaps < 2 * odds.cell) & (seen != slices.box)).any())
