"""What the widget hands to a notebook, with no browser."""

import sys
from types import SimpleNamespace

import nbformat
import numpy as np
from nbclient import NotebookClient

VIEW = "application/vnd.jupyter.widget-view+json"
CELL = """import numpy as np, jupyseg
w = jupyseg.annotate(np.repeat([[40, 200]] * 120, 100, axis=1).astype(np.uint8), classes=["<b>", "right"])
w"""


def test_a_notebook_that_is_run_with_no_browser_has_the_picture_of_its_last_result(tmp_path):
    cells = [CELL, "seeds = np.zeros((120, 200), int)\nseeds[9, [9, 190]] = 1, 2\nw.seeds = seeds"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    widget, picture = (output.data for output in notebook.cells[0].outputs)
    assert VIEW in widget and not notebook.cells[1].outputs
    assert "&lt;b&gt; 50.0%" in picture["text/html"] and len(picture["image/jpeg"]) < 100_000


def test_colab_gets_the_metadata_that_loads_its_custom_widget_manager(annotate, monkeypatch):
    colab = SimpleNamespace(enable_custom_widget_manager=lambda: None, _widgets=SimpleNamespace(_installed_url="url"))
    monkeypatch.setitem(sys.modules, "google.colab.output", colab)
    shown = []
    monkeypatch.setattr("jupyseg.widget.saved_picture.display", lambda data, **more: shown.append((data, more)))
    w = annotate(np.zeros((9, 9)))
    w._ipython_display_()
    for data, metadata in [(shown[0][0], shown[0][1]["metadata"]), w._repr_mimebundle_()]:
        assert data[VIEW]["model_id"] == w.model_id
        assert metadata[VIEW]["colab"]["custom_widget_manager"]["url"] == "url"
