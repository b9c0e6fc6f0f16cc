"""Which track each object of a time series is on, by the keys that a view knows the objects by."""

from math import prod

from ..result import Result
from .objects import KeyedObjects
from .reduction import MOST_SOLVED
from .session import Session


def tracks_by_key(session: Session, index: int) -> dict[int, list[tuple[int, int]]] | None:
    """Pairs of a key and a track, for the clip at `index` or for each time point of a volume.

    None if that would solve too much, or if the marks or the settings change meanwhile.
    """
    gallery, inputs, results = session.gallery, session.inputs(), session.results()
    if prod((gallery.timed or gallery.image(index)).pixel_shape) > MOST_SOLVED:
        return None
    whole, keys = Result.of_frames(gallery.timed, results) if gallery.timed else results[index], {}
    for own in range(len(gallery)) if gallery.timed else [index]:
        if session.inputs() is not inputs:
            return None
        keys[own] = (KeyedObjects(whole.frame(own) if gallery.timed else whole).whole()[1][1:] >> 8).tolist()
    tracks = iter(whole.tracks.tolist())
    return {own: [(key, next(tracks)) for key in listed] for own, listed in keys.items()}
