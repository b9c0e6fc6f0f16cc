"""Several pictures as one, which stands in for a view in a saved notebook."""

from collections.abc import Mapping, Sequence

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from ..widget.saved_picture import LONGEST_SIDE
from .thumbnails import size_within

_TITLE, _GAP = 20, 6


def montage(rows: Sequence[Mapping[str, np.ndarray]]) -> PIL.Image.Image:
    """Rows of pictures under their titles, on white, at a size that is saved as it is."""
    sheet, top = PIL.Image.new("RGB", (LONGEST_SIDE, LONGEST_SIDE), "white"), 0
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for row in rows:
        pitch = (LONGEST_SIDE + _GAP) // len(row)
        room = pitch - _GAP, LONGEST_SIDE // len(rows) - _TITLE
        pictures = [PIL.Image.fromarray(pixels).resize(size_within(pixels, *room)) for pixels in row.values()]
        for number, (title, picture) in enumerate(zip(row, pictures, strict=True)):
            pen.text((number * pitch + 2, top + 3), title, "#333333", font)
            sheet.paste(picture, (number * pitch, top + _TITLE))
        top += _TITLE + max(picture.height for picture in pictures)
    return sheet.crop((0, 0, LONGEST_SIDE, top))
