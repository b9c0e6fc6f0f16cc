"""The results of several images."""

from .result import ModelType, Result


class Results(list[Result[ModelType]]):
    """A list of results, one for each image. Each is solved when it is first read."""
