"""Errors and counts as text for a user."""

IMAGE_ERRORS = (ValueError, OSError, ImportError, MemoryError)
"""What an image raises if it cannot be read, or does not suit the marks on other images."""


def explain(error: BaseException) -> str:
    """The error's message, after its type if it is not one that jupyseg raises for users."""
    plain = isinstance(error, (*IMAGE_ERRORS, TypeError))
    return str(error) if plain and str(error) else f"{type(error).__name__}: {error}"


def counted(count: int, noun: str) -> str:
    """Such as "1 image" or "3 images"."""
    return f"{count} {noun}{'s' * (count != 1)}"
