"""The widget in real notebook hosts, with a real kernel."""

import driver
import numpy as np
import pytest
from driver import Notebook, Widget
from playwright.sync_api import expect

CELL = """
import numpy as np
import jupyseg

image = np.random.default_rng(0).integers(0, 30, (120, 200, 3), np.uint8)
image[:, :100, 0] += 200
image[:, 100:, 2] += 200
w = jupyseg.annotate(image, classes=["left", "right"])
w
""".strip()
TRUTH = np.repeat([[1, 2]], 100, axis=1)
LEFT, RIGHT = ((0.2, 0.2), (0.8, 0.3)), ((0.2, 0.8), (0.8, 0.7))


@pytest.fixture(scope="module")
def server():
    with driver.jupyter() as server:
        yield server


@pytest.fixture
def lab(server, new_page):
    notebook = Notebook(new_page(viewport={"width": 1100, "height": 1100}), server, server.write([CELL, "# more"]))
    yield notebook
    notebook.close()


def test_dragging_in_jupyterlab_labels_the_image_in_the_kernel(lab):
    lab.run_all().paint(1, *LEFT).paint(2, *RIGHT)
    assert (np.array(lab.value("w.labels")) == TRUTH).mean() > 0.99
    assert lab.value("[w.seeds[60, 50], w.seeds[60, 150], w.seeds[60, 100]]") == [1, 2, 0]
    assert lab.value("(w.labels == jupyseg.segment(image, w.seeds, **w.settings).labels).all()")
