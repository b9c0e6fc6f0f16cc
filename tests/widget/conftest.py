import sys
from pathlib import Path
from secrets import token_hex
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

import jupyseg
from jupyseg.session.actions import Actions


@pytest.fixture
def annotate(tmp_path, monkeypatch):
    """`jupyseg.annotate` in an empty folder. `annotate.restart()` forgets all that a new kernel would not know."""
    monkeypatch.chdir(tmp_path)
    made = []

    def annotate(*arguments, **keywords):
        made.append(jupyseg.annotate(*arguments, **keywords))
        return made[-1]

    def restart():
        while made:
            made.pop().close()
        sys.modules["jupyseg.project.project"]._open.clear()

    annotate.restart = restart
    yield annotate
    restart()


@pytest.fixture
def picture():
    """`picture(n)` is 30 × 40, dark on the left and light on the right; `picture(n, path)` also saves it."""

    def picture(n, path=None):
        pixels = np.repeat([[40, 200]], 20, axis=1) + (np.arange(30)[:, None] * (n + 1) + np.arange(40)) % 23
        if path:
            Path(path).parent.mkdir(exist_ok=True)
            PIL.Image.fromarray(pixels.astype(np.uint8)).save(path)
        return pixels.astype(np.uint8)

    return picture


@pytest.fixture
def seeds():
    """`seeds(row, ...)` marks both halves of a `picture` in those rows."""

    def seeds(*rows):
        marked = np.zeros((30, 40), np.uint8)
        marked[rows, 2:9], marked[rows, 30:37] = 1, 2
        return marked

    return seeds


@pytest.fixture
def rows():
    """The rows that are marked in each image of a widget."""

    def rows(w):
        every = w.seeds if isinstance(w.seeds, list) else [w.seeds]
        return [np.flatnonzero(own.any(axis=1)).tolist() for own in every]

    return rows


@pytest.fixture
def act():
    """Applies an action as a view would, and waits for it."""

    def act(w, type, **arguments):
        calls = SimpleNamespace(result=lambda key, compute, patience=0: compute())
        with w.session.editing():
            Actions(w.session, token_hex(4), calls).apply(1, {"type": type, **arguments})
        w.session.save()

    return act
