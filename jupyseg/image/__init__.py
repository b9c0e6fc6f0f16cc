"""Any array as one form: its axes, colour, missing data and pixel size."""

from .adapters import as_image
from .core import Image
from .geo import Geo

__all__ = ["Geo", "Image", "as_image"]
