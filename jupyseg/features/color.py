"""A pixel's own colour."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..kernels import Array
from ..normalisation import HIGH, LOW, Patch
from ..parts import storable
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
