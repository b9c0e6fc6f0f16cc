"""The widget in real notebook hosts, with a real kernel."""

import os
import signal
import textwrap
from base64 import b64decode
from importlib.util import find_spec
from io import BytesIO

import driver
import nbformat
import numpy as np
import PIL.Image
import pytest
from driver import Notebook, Widget
from nbconvert import HTMLExporter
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


def test_keys_stay_in_the_widget_until_escape(lab):
    widget, cells = lab.run_all(), lab.page.locator(".jp-Notebook .jp-Cell")
    count = cells.count()
    widget.drag(*LEFT)
    # In JupyterLab these would add, cut and delete cells, and turn one into a heading.
    for key in ["a", "b", "x", "d", "d", "2", "s", "s", "Control+z", "Control+Shift+Z"]:
        lab.page.keyboard.press(key)
    widget.drag(*RIGHT)
    widget.settle()
    assert cells.count() == count and not lab.page.locator(".jp-MarkdownCell").count()
    assert lab.value("[w.seeds[60, 50], w.seeds[60, 150]]") == [1, 2]
    widget.canvas.click(button="right")
    expect(lab.page.locator(".lm-Menu")).to_have_count(0)
    lab.page.keyboard.press("Escape")
    lab.page.keyboard.press("b")
    expect(cells).to_have_count(count + 1)

    widget.button("More settings").click()
    expect(widget.root.get_by_role("dialog", name="More settings")).to_be_focused()
    lab.page.keyboard.press("Tab")
    expect(widget.root.get_by_label("Method")).to_be_focused()
    for key in "bs":  # to JupyterLab, a new cell and nothing; to the menu, nothing and "santner"
        lab.page.keyboard.press(key)
        lab.page.keyboard.press("Shift+Tab")
        lab.page.keyboard.press("Tab")
    widget.settle()
    assert lab.value("w.settings['method']") == "santner" and cells.count() == count + 1


def test_strokes_made_while_a_cell_runs_or_the_socket_is_down_arrive_once(lab):
    widget = lab.run_all()
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)"
    lab.kernel("void kernel.requestExecute({ code: argument })", wait)
    widget.press("1").drag(*LEFT)
    expect(widget.root.get_by_role("status")).to_contain_text("Waiting for the kernel")
    (lab.folder / "go").touch()
    widget.settle()

    lab.page.context.set_offline(True)
    lab.kernel("void kernel.reconnect().catch(() => {})")
    widget.press("2").drag(*RIGHT)
    widget.drag((0.1, 0.9))
    widget.button("Undo").click()
    expect(widget.root.get_by_role("status")).to_contain_text("Waiting for the kernel")
    lab.page.context.set_offline(False)
    lab.kernel("kernel.reconnect()")  # sooner than JupyterLab would
    widget.settle()
    assert lab.value("[w.seeds[60, 50], w.seeds[60, 150], w.seeds[12, 180]]") == [1, 2, 0]


def test_a_reload_a_second_view_and_a_second_tab_show_the_current_state(lab, new_page):
    lab.run_all().paint(1, *LEFT)
    lab.page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
    assert (lab.folder / "notebook.ipynb").stat().st_size < 1e6
    lab.page.reload()
    lab.wait_for_kernel()
    first = Widget(lab.page).settle()
    expect(first.button("left")).to_contain_text("100%")

    tab = Widget(Notebook(new_page(), lab.server, lab.path).page).settle()
    tab.paint(2, *RIGHT)
    expect(first.button("right")).to_contain_text("50%")

    first.root.focus()
    lab.command("notebook:create-output-view")
    expect(Widget(lab.page, 1).settle().button("right")).to_contain_text("50%")
    lab.run("w.seeds = 2 * (w.seeds > 0)")
    for view in (first, tab, Widget(lab.page, 1)):
        expect(view.button("right")).to_contain_text("100%")


def test_work_survives_killing_the_kernel(lab):
    lab.run_all().paint(1, *LEFT).paint(2, *RIGHT)
    seeds, labels, process = lab.value("[w.seeds, w.labels, __import__('os').getpid()]")
    os.kill(process, signal.SIGKILL)
    lab.page.get_by_role("dialog").get_by_role("button", name="Ok").click()
    lab.wait_for_kernel()
    lab.clear()
    widget = lab.run_all()
    expect(widget.root.get_by_role("alert")).to_contain_text("restored")
    assert lab.value("[w.seeds, w.labels]") == [seeds, labels]


@pytest.mark.parametrize("end", ["restart", "shutdown"])
def test_strokes_made_after_the_kernel_has_gone_are_kept_and_applied_when_the_cell_is_rerun(lab, end):
    widget = lab.run_all().paint(1, *LEFT)
    if end == "restart":
        lab.page.evaluate("sessionContext.restartKernel()")
    else:
        lab.page.evaluate("sessionContext.shutdown()")
    widget.press("2").drag(*RIGHT)
    expect(widget.root.get_by_role("alert")).to_contain_text("1 stroke kept in this browser", timeout=driver.PATIENCE)
    expect(widget.root).to_contain_text("Not saving: the kernel is gone")
    if end == "shutdown":
        lab.page.evaluate("sessionContext.changeKernel({ name: 'python3' }).then(() => {})")
    lab.wait_for_kernel()
    lab.clear()
    expect(lab.run_all().root.get_by_role("alert")).to_contain_text("Restored 1 stroke")
    assert lab.value("[w.seeds[60, 50], w.seeds[60, 150]]") == [1, 2]


def saved_picture(lab):
    """The output that stands in for the widget in the notebook's file, once that is saved."""
    return nbformat.read(lab.folder / "notebook.ipynb", 4).cells[0].outputs[-1].data


def save_by_key(lab, widget):
    lab.page.evaluate(
        "void (window.saved = new Promise((resolve) => jupyterapp.shell.currentWidget.context.saveState.connect("
        "(_, state) => state === 'completed' && resolve())))"
    )
    widget.press("ControlOrMeta+s")
    lab.page.evaluate("saved")


def test_ctrl_s_saves_a_picture_of_the_latest_result_which_shows_only_without_a_kernel(lab, new_page):
    widget, picture = lab.run_all().paint(1, *LEFT), lab.page.locator("img[alt^=jupyseg]")
    expect(picture.locator("..")).to_contain_text("left 100.0%", use_inner_text=False)
    save_by_key(lab, widget)
    assert "left 100.0%" in saved_picture(lab)["text/plain"]
    expect(picture).to_be_hidden()
    expect(widget.root).to_be_focused()

    lab.page.reload()
    lab.wait_for_kernel()
    widget = Widget(lab.page).settle().paint(2, *RIGHT)
    expect(picture.locator("..")).to_contain_text("right 50.0%")
    save_by_key(lab, widget)
    pixels = np.asarray(PIL.Image.open(BytesIO(b64decode(saved_picture(lab)["image/jpeg"]))), int)
    assert pixels[5, 5, 1] > 60 and pixels[5, -5, 1] > 60  # green is in both tints, and not in the image

    page = new_page()
    page.set_content(HTMLExporter().from_filename(str(lab.folder / "notebook.ipynb"))[0].replace("<script", "<x"))
    expect(page.locator("img[alt^=jupyseg]")).to_be_visible()
    assert page.locator(".jp-OutputArea").first.inner_text().split() == ["left", "50.0%", "right", "50.0%"]

    lab.page.evaluate(f"{lab.SESSION}.shutdown()")
    lab.page.reload()
    expect(picture).to_be_visible()
    expect(lab.page.get_by_text("model not found")).to_be_attached()
    expect(lab.page.get_by_text("model not found")).to_be_hidden()


def paints(page):
    """Paint both halves, and see the answer arrive."""
    page.set_default_timeout(driver.PATIENCE)
    widget = Widget(page).settle().paint(1, *LEFT).paint(2, *RIGHT)
    expect(widget.button("right")).to_contain_text("50%")


def visitors_stay_apart(new_page, url):
    first, second = new_page(), new_page()
    first.goto(url, timeout=driver.PATIENCE)
    paints(first)
    second.goto(url, timeout=driver.PATIENCE)
    expect(Widget(second).settle().button("right")).to_contain_text("–")
    expect(Widget(second).paint(1, *RIGHT).button("left")).to_contain_text("100%")
    first.goto(url, timeout=driver.PATIENCE)
    expect(Widget(first).settle().root.get_by_role("alert")).to_contain_text("restored")
    expect(Widget(first).button("right")).to_contain_text("50%")
    return first


@pytest.mark.skipif(not find_spec("notebook"), reason="Notebook 7 is not installed")
def test_painting_in_notebook_7(server, new_page):
    notebook = Notebook(new_page(), server, server.write([CELL]), app="notebooks")
    notebook.run_all()
    paints(notebook.page)
    notebook.close()


@pytest.mark.skipif(not find_spec("voila"), reason="Voilà is not installed")
def test_each_visitor_of_voila_paints_in_a_project_of_their_own(server, new_page):
    visitors_stay_apart(new_page, server.url(f"voila/render/{server.write([CELL])}"))


@pytest.mark.skipif(not find_spec("marimo"), reason="marimo is not installed")
def test_each_visitor_of_a_marimo_app_has_a_project_and_cells_rerun_after_a_stroke(new_page, tmp_path):
    cells = [
        f"import marimo as mo\n{CELL}",
        "mo.plain_text(f'Marked: {np.unique(w.seeds)}')",
        "wrapped = mo.ui.anywidget(jupyseg.annotate(image, project=False))\nwrapped",
        "mo.plain_text(f'Scale: {wrapped.settings[\"scale\"]}')",
    ]
    bodies = (f"@app.cell\ndef _():\n{textwrap.indent(cell, '    ')}\n    return\n" for cell in cells)
    (tmp_path / "app.py").write_text("\n".join(["import marimo\napp = marimo.App()\n", *bodies]))
    command = ["marimo", "run", str(tmp_path / "app.py"), "--headless", "--host=127.0.0.1", "--port={port}"]
    with driver.serving([*command, "--token-password={token}"], MARIMO_SERVER_SKIP_UPDATE_CHECK="1") as server:
        page = visitors_stay_apart(new_page, f"{server.address}/?access_token={server.token}")
        expect(page.get_by_text("Marked: [0 1 2]")).to_be_visible()
        widget = Widget(page)
        widget.button("Add class").click()
        widget.paint("b", (0.1, 0.4), (0.1, 0.6))
        expect(page.get_by_text("Marked: [0 1 2 3]")).to_be_visible()
        expect(widget.root).to_be_focused()
        widget = Widget(page, 1)
        widget.button("More settings").click()
        widget.root.get_by_label("Scale").select_option("50%")
        expect(page.get_by_text("Scale: 0.5")).to_be_visible()
