"""The lesson, with only what the README's first command installs, and with a student's own strokes."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat
import numpy as np
import pytest

from jupyseg import teaching

ROOT = Path(__file__).parents[2]


def not_installed_by_the_readme():
    """The modules of the `teaching` extra that the first command leaves out."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    chosen = re.search(r'pip install "\.\[(.*?)\]"', (ROOT / "README.md").read_text("utf-8"))[1].split(",")

    def names(*lists):
        return {re.match(r"[\w-]+", entry)[0] for entries in lists for entry in entries}

    absent = names(extras["teaching"]) - names(project["dependencies"], *map(extras.get, chosen))
    return [module for module, sources in packages_distributions().items() if absent & set(sources)]


def test_a_student_paints_and_recomputes_the_energy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    absent = not_installed_by_the_readme()
    assert "maxflow" in absent  # it is under the GPL
    for module in absent:
        monkeypatch.setitem(sys.modules, module, None)
    comparisons, compare = [], teaching.compare
    monkeypatch.setattr(teaching, "compare", lambda *given, **named: comparisons.append(compare(*given, **named)))

    cells, names = nbformat.read(ROOT / "examples/lesson.ipynb", 4).cells, {}
    for cell in (cell for cell in cells if cell.cell_type == "code"):
        exec(cell.source, names)
        if "teaching.panes" in cell.source:
            opening, seeds = cell.source, names["w"].seeds.copy()
            seeds[300:310, 520:540] = 3  # coffee, spilt on the table
            names["w"].seeds = seeds
            names["w"].configure(smoothness=2.5)
    w, film = names["w"], names["film"]

    assert len(comparisons) == 3
    assert all(entry.labels[305, 530] == 3 for found in comparisons[1:] for entry in found.values())
    assert film.shares[2, 305, 530] == pytest.approx(1)

    assert names["E"] == pytest.approx(film.frames[-1].energy.primal, rel=1e-5)
    # The printed formula alone, on the widget's own probabilities, for the first step as well as the last.
    factor = float(re.search(r"(\d+) \\cdot \\text\{smoothness\}", "".join(cell.source for cell in cells))[1])
    p, (g_across, g_down) = w.probabilities, film.edge_weights
    forest = np.eye(3)[p.argmax(axis=0)].transpose(2, 0, 1)
    for u, frame in (forest, film.frames[0]), (film.shares, film.frames[-1]):
        slope = np.hypot(g_across * (np.roll(u, -1, 2) - u), g_down * (np.roll(u, -1, 1) - u))
        energy = np.sum(u * (p.max(axis=0) - p)) + factor * 2.5 * np.sum(slope / 2)
        assert energy == pytest.approx(frame.energy.primal, rel=1e-4)

    names["panes"].close()
    exec(opening, names)  # running the cell again loses no stroke
    np.testing.assert_array_equal(names["w"].seeds, seeds)
    names["panes"].close()
