"""The user's limits on which objects count."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ..core.registry import check_number, storable


@storable("limits")
@dataclass(frozen=True)
class Limits:
    """Which objects are left out. Sizes are areas or volumes in the image's own unit."""

    min_size: float | None = None
    max_size: float | None = None
    exclude_border: bool = False

    def __post_init__(self) -> None:
        if self.min_size is not None:
            check_number("min_size", self.min_size, 0)
        if self.max_size is not None:
            check_number("max_size", self.max_size, self.min_size or 0)
        if not isinstance(self.exclude_border, bool | np.bool_):
            raise TypeError(f"exclude_border is True or False, not {self.exclude_border!r}.")

    def allow(self, sizes: np.ndarray, on_border: np.ndarray) -> np.ndarray:
        highest = inf if self.max_size is None else self.max_size
        return (sizes >= (self.min_size or 0)) & (sizes <= highest) & ~(on_border & self.exclude_border)
