"""The teaching views in real JupyterLab."""

import driver
from driver import Notebook
from playwright.sync_api import expect

CELL = """
import numpy as np
from jupyseg import teaching

image = np.random.default_rng(0).integers(0, 30, (120, 200, 3), np.uint8)
image[:, :100, 0] += 200
image[:, 100:, 2] += 200
panes = teaching.panes(image, classes=["left", "right"], method="santner")
display(panes, teaching.triple_junction())
""".strip()


def test_the_panes_change_before_the_pen_lifts_and_the_scrubber_draws(new_page):
    with driver.jupyter() as server:
        page = new_page(viewport={"width": 1200, "height": 1700})
        lab = Notebook(page, server, server.write([CELL]))
        widget = lab.run_all().paint(1, (0.2, 0.2), (0.8, 0.3))
        labels = page.locator("img.widget-image").nth(2)
        expect(labels).to_be_visible()
        before = labels.get_attribute("src")
        widget.press("2").drag((0.2, 0.8), (0.8, 0.7), lift=False)
        expect(labels).not_to_have_attribute("src", before, timeout=driver.PATIENCE)
        page.mouse.up()
        widget.settle()

        canvas = page.locator("canvas").last
        inside = canvas.element_handle()
        page.locator(".noUi-handle").last.focus()
        page.keyboard.press("End")
        expect(page.get_by_text("step 2000:")).to_be_visible(timeout=driver.PATIENCE)
        # Up and left of the junction, the disc began orange and ends blue.
        blue = "canvas => canvas.getContext('2d').getImageData(140, 100, 1, 1).data[2] > 200"
        page.wait_for_function(blue, arg=inside)
        lab.close()
