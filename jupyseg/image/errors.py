"""Errors whose messages are written for the user, as opposed to those that a decoder raises."""


class ImageError(ValueError):
    """An image cannot be read as it was asked for. The message is a sentence that says why."""


class NotRealError(ImageError, TypeError):
    """An array holds something else than real numbers."""


class DamagedError(ImageError):
    """A file is truncated, corrupt, or no image at all."""
