"""SAM's proposal for the prompts, and how far our own network overrules it."""

from ...priors.backbones.sam import Embedding
from .boxes import Raster, size_of
from .picture import Picture
from .prompts import Prompts


def proposal(embedding: Embedding, picture: Picture, prompts: Prompts, on_gpu: bool) -> Raster:
    """SAM's log-odds over the picture."""
    box = picture.planes.box
    inside, outside = ((points - box[0]) / size_of(box) for points in prompts[:2])
    outside = outside[((outside >= 0) & (outside <= 1)).all(axis=1)]
    corners = None if prompts.box is None else (prompts.box - box[0]) / size_of(box)
    several = corners is None and len(prompts.clicks) == 1
    masks, scores = embedding.masks(inside, outside, corners, several=several, on_gpu=on_gpu)
    return Raster(masks[scores.argmax()], box)


def blended(proposed: Raster, own: Raster, prompts: Prompts) -> Raster:
    return proposed
