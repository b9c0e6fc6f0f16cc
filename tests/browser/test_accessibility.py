"""axe-core on each state of the widget, in both of JupyterLab's themes."""

import os
from pathlib import Path

import driver
import numpy as np
import pytest
from playwright.sync_api import expect

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
CELL = """
import numpy as np, jupyseg
from skimage.draw import disk

image, seeds = np.random.default_rng(0).integers(0, 30, (2, 60, 100, 3), np.uint8), np.zeros((2, 60, 100), np.uint8)
for centre in [(20, 20), (30, 50), (40, 80)]:
    image[:, *disk(centre, 9)] += 200
seeds[0, 3], seeds[0, 20, 15:25] = 1, 2
w = jupyseg.annotate([image, image[::-1]], [seeds, None], classes=["ground", "cell"])
w
"""
CHECK = """async (root) => (await axe.run(root, { resultTypes: ["violations"] })).violations.flatMap(
    ({ id, nodes }) => nodes.map(({ html, any }) => [id, html.slice(0, 150), any[0]?.message].join(" ")))"""


def states(lab, view):
    """Brings the widget into each state in turn, and names it."""
    yield "at rest"
    for name in ("Display", "Files", "Edit class", "More settings", "Help", "Contact sheet"):
        view.button(name).click()
        if name == "Contact sheet":
            expect(view.root).to_contain_text("All 2 checked")
        yield name
        view.press("Escape")
    view.button("Files").click()
    view.button("Start over").click()
    yield "starting over"
    view.press("Escape", "m", "p")
    lab.run("w.session.notices.update(settings='An error', restored='A message'); w.session.training.progress = 0.5")
    lab.run("w.session.touch(); w.index = 0")
    expect(view.root.get_by_role("progressbar")).to_be_visible()
    yield "the mask tool, a colour scale, messages and progress"
    lab.run("w.session.training.progress = None; w.configure(objects=[2], method='santner')")
    view.press("p", "x")
    expect(view.root.get_by_role("group", name="Measurements")).to_contain_text("centroid row")
    view.root.get_by_label("From").fill("1")
    view.button("Zoom to the next object").click()
    expect(view.root.get_by_role("tooltip")).to_be_visible()
    yield "objects, and a disabled setting"
    view.press("v")
    yield "the select tool"
    lab.run("w.configure(objects=None, method='auto')")


@pytest.mark.skipif(not (AXE.exists() or os.environ.get("CI")), reason="axe-core is not installed: run `npm ci`")
def test_no_state_breaks_a_rule_of_axe_core_in_either_theme(new_page):
    with driver.jupyter() as server:
        lab, found = (
            driver.Notebook(new_page(viewport={"width": 1100, "height": 1100}), server, server.write([CELL])),
            {},
        )
        view = lab.run_all()
        lab.page.add_script_tag(path=AXE)
        for theme in ("Light", "Dark"):
            lab.command("apputils:change-theme", theme=f"JupyterLab {theme}")
            expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
            expect(lab.page.locator("#jupyterlab-splash")).to_be_hidden()
            for state in states(lab, view):
                found[theme, state] = view.settle().root.evaluate(CHECK)
        assert {state: faults for state, faults in found.items() if faults} == {}
        view.root.evaluate("root => root.append(document.createElement('button'))")
        assert "button-name" in view.root.evaluate(CHECK)[0]  # so the check can fail
        lab.close()


@pytest.mark.skipif(not (AXE.exists() or os.environ.get("CI")), reason="axe-core is not installed: run `npm ci`")
def test_three_planes_through_time_break_no_rule_and_fit_a_narrow_window(show):
    view = show(np.zeros((2, 6, 20, 30), np.uint8), time_axis=0, page={"viewport": {"width": 346, "height": 800}})
    view.button("All").click()
    view.press("v").page.add_script_tag(path=AXE)
    assert view.settle().root.evaluate(CHECK) == []
    assert view.root.evaluate("root => root.scrollWidth <= root.clientWidth")
