"""A pixel's own colour."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..backend.arrays import Array, array_module
from ..core.registry import storable
from ..image.normalisation import HIGH, LOW, Patch
from .base import Planes


def tone_planes(name: str, tones: Array, patch: Patch) -> Iterator[Planes]:
    """Planes laid out like `patch.tones`, each with its range."""
    if not patch.is_rgb:
        yield Planes(name, tones, LOW, HIGH)
        return
    yield Planes(f"{name} L", tones[:1], -0.05, 1.1)
    yield Planes(f"{name} a, b", tones[1:3], -1, 1, root=True)
    if len(tones) > 3:
        yield Planes(name, tones[3:], LOW, HIGH)


@storable("lab")
@dataclass(frozen=True)
class Lab:
    """CIELAB for a colour image; for any other, its channels."""

    halo = 0

    def planes(self, patch: Patch) -> Iterator[Planes]:
        yield from tone_planes("colour", patch.tones, patch)
        if len(patch.normalisation.mixing):
            yield Planes("channel", patch.values[3 * patch.is_rgb :], LOW, HIGH)


@storable("gray")
@dataclass(frozen=True)
class Gray:
    """Brightness alone."""

    halo = 0

    def planes(self, patch: Patch) -> Iterator[Planes]:
        yield Planes("grey", luma(patch), LOW, HIGH)


@storable("rgb")
@dataclass(frozen=True)
class RGB:
    """The channels as they are."""

    halo = 0

    def planes(self, patch: Patch) -> Iterator[Planes]:
        yield Planes("RGB" if len(patch.values) == 3 * patch.is_rgb else "channel", patch.values, LOW, HIGH)


@storable("hsv")
@dataclass(frozen=True)
class HSV:
    """Hue, saturation and value for a colour image; for any other, its channels."""

    halo = 0

    def planes(self, patch: Patch) -> Iterator[Planes]:
        if patch.is_rgb:
            yield Planes("HSV", hsv(patch.values[:3]), 0, 1)
        if len(data := patch.values[3 * patch.is_rgb :]):
            yield Planes("channel", data, LOW, HIGH)


def luma(patch: Patch) -> Array:
    """(1, slices, rows, cols): the NTSC grey of a colour image (Santner, equation 2.2), or `patch.gray`."""
    if not patch.is_rgb:
        return patch.gray
    return 0.2989 * patch.values[:1] + 0.587 * patch.values[1:2] + 0.114 * patch.values[2:3]


def hsv(rgb: Array) -> Array:
    """Smith's hexcone (1978), with each of the three from 0 to 1."""
    xp = array_module(rgb)
    red, green, blue = rgb = xp.clip(rgb, 0, 1)
    value = rgb.max(axis=0)
    chroma = value - rgb.min(axis=0)
    sixths = xp.where(green == value, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = xp.where(red == value, green - blue + 6 * chroma * (green < blue), sixths)
    return xp.stack([sixths / (6 * chroma + 1e-20), chroma / (value + 1e-20), value])
