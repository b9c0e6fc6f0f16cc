"""Any array as one form: its axes, colour, missing data and pixel size."""

from .adapters import as_image
from .geo import Geo
from .image import Image

__all__ = ["Geo", "Image", "as_image"]
