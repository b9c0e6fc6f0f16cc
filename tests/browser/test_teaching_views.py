"""The teaching views in real JupyterLab."""

from base64 import b64decode
from io import BytesIO

import driver
import nbformat
import numpy as np
import PIL.Image
import pytest
from driver import Notebook
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect

IMAGE = """
import numpy as np
from jupyseg import teaching

image = np.random.default_rng(0).integers(0, 30, (120, 200, 3), np.uint8)
image[:, :100, 0] += 200
image[:, 100:, 2] += 200
seeds = np.zeros((120, 200), np.uint8)
seeds[20:100, 40:44], seeds[20:100, 160:164] = 1, 2
settings = {"classes": ["left", "<right>"], "method": "santner"}
""".strip()
LAPTOP = {"width": 1366, "height": 768}
SAVED = "img[alt^='The panes'], img[alt^='The solver']"


@pytest.fixture(scope="module")
def server():
    with driver.jupyter() as server:
        yield server


@pytest.fixture
def lab(server, new_page):
    """Opens cells after `IMAGE` on a laptop's screen, with the file browser open as it is at first."""
    opened = []

    def open_cells(*cells):
        opened.append(Notebook(new_page(viewport=LAPTOP), server, server.write([IMAGE, *cells])))
        opened[-1].page.evaluate("window.jupyterapp.shell.expandLeft()")
        return opened[-1]

    yield open_cells
    for notebook in opened:
        if not notebook.page.is_closed():
            notebook.close()


def loaded(pictures, count):
    expect(pictures).to_have_count(count, timeout=driver.PATIENCE)
    for picture in pictures.all():
        expect(picture).to_be_visible()
        expect(picture).not_to_have_js_property("naturalWidth", 0)


def test_the_panes_follow_the_pen_and_leave_pictures_in_a_shared_notebook(lab, server, new_page):
    notebook = lab("teaching.panes(image, **settings)", "teaching.convergence(image, seeds, steps=50, **settings)")
    widget, page = notebook.run_all().paint(1, (0.2, 0.2), (0.8, 0.3)), notebook.page
    page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
    page.reload()  # after which JupyterLab drops the kernel's updates of the picture
    notebook.wait_for_kernel()
    widget.settle()
    labels = page.locator(".jupyseg-pane img").nth(2)
    expect(labels).to_be_visible()
    before = labels.get_attribute("src")
    widget.press("2").drag((0.2, 0.8), (0.8, 0.7), lift=False)
    expect(labels).not_to_have_attribute("src", before, timeout=driver.PATIENCE)
    page.mouse.up()
    widget.settle()
    notebook.run("pass")
    notebook.run("pass")  # the view has asked for the picture by now
    expect(page.locator(SAVED)).to_have_count(2)
    expect(page.locator(f"{SAVED} >> visible=true")).to_have_count(0)
    page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
    notebook.close()

    def shows_both(page):
        loaded(page.locator(SAVED), 2)
        expect(page.get_by_text("<right>").locator("visible=true")).to_have_count(3)  # once in the code
        source = page.locator(SAVED).first.get_attribute("src").partition(",")[2]
        (red, _, blue), (other_red, _, other_blue) = np.array(PIL.Image.open(BytesIO(b64decode(source))))[-9, [350, -9]]
        assert red > blue and other_red < other_blue  # the labels after the second stroke

    exported = new_page()
    exported.route("**/*", lambda route: route.abort())  # nbconvert's page asks other hosts for scripts
    exported.set_content(HTMLExporter().from_notebook_node(nbformat.read(server.folder / notebook.path, 4))[0])
    shows_both(exported)

    reopened = Notebook(new_page(viewport={"width": 1366, "height": 2000}), server, notebook.path)
    shows_both(reopened.page)
    expect(reopened.page.get_by_text("model not found").locator("visible=true")).to_have_count(0)
    reopened.close()


def test_views_made_from_saved_widget_state_give_way_to_their_pictures(server, new_page):
    views = "display(teaching.panes(image, seeds, project=False, **settings), teaching.triple_junction(steps=9))"
    path = server.write([IMAGE, views])
    executed = NotebookClient(nbformat.read(server.folder / path, 4)).execute()
    for cell in executed.cells:
        cell.metadata.trusted = True  # the server signs such a notebook as it saves it
    saved = {"type": "notebook", "content": executed}
    page = new_page(viewport={"width": 1366, "height": 2000})
    assert page.request.put(server.url(f"api/contents/{path}"), data=saved).ok
    notebook = Notebook(page, server, path)
    expect(page.locator(".jupyseg[data-offline]")).to_have_count(1, timeout=driver.PATIENCE)
    expect(page.locator(".noUi-handle")).to_have_count(2)
    loaded(page.locator(SAVED), 2)
    expect(page.locator(".jp-OutputArea :is(canvas, .jupyseg-pane)").locator("visible=true")).to_have_count(0)
    notebook.close()


def test_the_panes_of_a_tall_stack_open_on_its_marks_and_fit_a_laptop(lab):
    stack = "np.stack([image.swapaxes(0, 1)] * 5), np.stack([seeds.T * (z == 3) for z in range(5)])"
    notebook = lab(f"panes = teaching.panes({stack}, **settings)\npanes")
    widget, page = notebook.run_all(), notebook.page
    loaded(page.locator(".jupyseg-pane img"), 3)
    readout = page.locator(".jupyseg-panes .widget-readout")
    expect(readout).to_have_text("3")

    panes = page.locator(".jupyseg-panes")
    panes.evaluate("panes => panes.scrollIntoView()")
    for part in widget.root, readout, *page.locator(".jupyseg-pane :is(img, select, button)").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert panes.evaluate("panes => panes.scrollWidth <= panes.clientWidth")
    expect(page.locator(".jupyseg-pane").last).to_contain_text("<right>")

    widget.root.get_by_role("slider", name="Slice").press("Home")
    expect(readout).to_have_text("0")


def test_the_scrubber_draws_and_comparisons_are_large(lab):
    notebook = lab("teaching.triple_junction()", "teaching.compare(image, seeds, ['santner', 'geodesic'], **settings)")
    page = notebook.page
    notebook.command("notebook:run-all-cells")
    pictures = page.locator(".jp-Cell").nth(2).locator(".jp-OutputArea img[alt]:not([alt=''])")
    loaded(pictures, 3)
    assert all(picture.bounding_box()["width"] >= 400 for picture in pictures.all())
    assert pictures.nth(0).bounding_box()["y"] == pictures.nth(1).bounding_box()["y"]
    expect(page.locator(".jp-OutputArea").nth(2)).to_contain_text("<right>")

    page.locator(".noUi-handle").focus()
    page.keyboard.press("End")
    expect(page.get_by_text("step 2000:")).to_be_visible(timeout=driver.PATIENCE)
    # Up and left of the junction, the disc began orange and ends blue. The plot's vertical axis is dark.
    drawn = """canvas => {
        const blue = (x, y) => canvas.getContext("2d").getImageData(x, y, 1, 1).data[2];
        return blue(280, 200) > 200 && blue(768, 300) === 0x33;
    }"""
    page.wait_for_function(drawn, arg=page.locator(".jp-OutputArea canvas").element_handle(), timeout=20_000)
