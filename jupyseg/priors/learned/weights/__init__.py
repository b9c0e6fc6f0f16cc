"""The trained networks that ship with the package. docs/method.md says what each learned from."""

from functools import cache
from pathlib import Path

from ....core.network import Network


@cache
def shipped(name: str) -> Network:
    return Network.load(Path(__file__).parent / f"{name}.npz")
