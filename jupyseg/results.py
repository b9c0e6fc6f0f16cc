"""The results of several images."""

from collections.abc import Iterable

from .result import ModelType, Result


class Results(list[Result[ModelType]]):
    """A list of results, one for each image. Each is solved when it is first read.

    Parameters
    ----------
    results : iterable of Result
    names : iterable of str, optional
        What each image is called in tables and files.
    """

    def __init__(self, results: Iterable[Result[ModelType]] = (), names: Iterable[str] = ()) -> None:
        super().__init__(results)
        self._names = dict(zip(self, names, strict=False))
