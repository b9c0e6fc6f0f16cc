"""Importing what only an extra installs."""

from importlib import import_module
from types import ModuleType


def install_advice(extra: str) -> str:
    # By path: the name on a package index is not this project's.
    return f'run pip install ".[{extra}]" in the folder that jupyseg was installed from'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which command installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, from the extra jupyseg[{extra}]: {install_advice(extra)}."
        ) from error
