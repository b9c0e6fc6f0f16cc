import json
import os
from base64 import b64decode, b64encode
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import driver
import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import Error, expect

import jupyseg

expect.set_options(timeout=15_000)  # the machine may be loaded

# A page with no notebook: the real bundle, and a model whose messages go straight to a widget in this process.
BARE_PAGE = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="bundle.css">
<body style="margin: 8px"><div id="host"></div><div style="height: 2000px"></div>
<script type="module">
  import widget from "./bundle.js";
  const listeners = new Set();
  window.line = { losesRequests: false, losesReplies: false, requests: [], errands: [] };
  window.deliver = (message, encoded) => {
    if (line.losesReplies) return;
    // As in JupyterLab, each buffer is a view into a larger one.
    const decoded = encoded.map((text) => Uint8Array.from(atob(`AAAA${text}`), (c) => c.charCodeAt(0)));
    const buffers = decoded.map(({ buffer }) => new DataView(buffer, 3));
    for (const listener of listeners) listener(message, buffers);
  };
  const model = {
    on: (event, listener) => event === "msg:custom" && listeners.add(listener),
    off: (_, listener) => listeners.delete(listener),
    send(message) {
      line[message.errand ? "errands" : "requests"].push(structuredClone(message));
      if (!line.losesRequests) toKernel(JSON.stringify(message)).then(collect);
    },
  };
  window.collect = (text) => JSON.parse(text).forEach((message) => deliver(...message));
  widget.render({ model, el: host });
</script>"""


class Bare(driver.Widget):
    """A view on the bare page. `w` is the Python widget behind it."""

    def __init__(self, page, w):
        super().__init__(page)
        self._connect(w)
        page.expose_function("toKernel", self._receive)
        page.route("**/*", self._serve)
        page.goto("http://localhost/")

    def _connect(self, w):
        self.w, self._outbox = w, []
        w.send = lambda message, buffers=None: self._outbox.append((message, buffers or []))

    def rerun(self, image, **keywords):
        """Put a new widget in this one's place, in the same browser."""
        self.page.goto("about:blank")
        self.w.close()
        self._connect(jupyseg.annotate(image, **keywords))
        self.page.goto("http://localhost/")
        return self.settle()

    def _serve(self, route):
        if name := route.request.url.rpartition("/")[2]:
            route.fulfill(path=Path(jupyseg.widget.__file__).with_name(name))
        else:
            route.fulfill(body=BARE_PAGE, content_type="text/html")

    def _receive(self, text):
        self.w._handle_custom_msg(json.loads(text), [])
        return self._collect()

    def _collect(self):
        messages, self._outbox[:] = list(self._outbox), []
        return json.dumps([(message, [b64encode(b).decode() for b in buffers]) for message, buffers in messages])

    def sync(self):
        """Deliver what Python has sent of its own accord."""
        self.page.evaluate("text => collect(text)", self._collect())
        return self.settle()

    def line(self, **faults):
        self.page.evaluate("faults => Object.assign(line, faults)", faults)

    def color(self, layer, row, col):
        """The RGBA of a canvas at a place given as fractions."""
        script = """(canvas, [row, col]) =>
            [...canvas.getContext("2d").getImageData(col * canvas.width, row * canvas.height, 1, 1).data]"""
        return tuple(self.root.locator(f"[data-layer={layer}]").evaluate(script, [row, col]))

    def pixels(self, layer):
        """All of a canvas, as (rows, cols, RGBA)."""
        url = self.root.locator(f"[data-layer={layer}]").evaluate("canvas => canvas.toDataURL()")
        return np.asarray(PIL.Image.open(BytesIO(b64decode(url.partition(",")[2]))).convert("RGBA"))


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright's event loop would get in the way of later tests' loops.
    with ExitStack() as stack:
        try:
            browser = stack.enter_context(driver.chromium())
        except Error as error:
            if os.environ.get("CI") or "Executable doesn't exist" not in error.message:
                raise
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield browser


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails the test if a script of the widget threw on one."""
    contexts, errors = [], []

    def open_page(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1000, "height": 900}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.stack or ""))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not [stack for stack in errors if "bundle.js" in stack or "blob:" in stack]


@pytest.fixture
def halves():
    """120 × 200 pixels: red on the left and blue on the right, with noise."""
    image = np.random.default_rng(0).integers(0, 30, (120, 200, 3), np.uint8)
    image[:, :100, 0] += 200
    image[:, 100:, 2] += 200
    return image


@pytest.fixture
def show(new_page, halves, tmp_path, monkeypatch):
    """`annotate`, on a bare page."""
    monkeypatch.chdir(tmp_path)
    views = []

    def annotate(image=halves, page=None, **keywords):
        w = jupyseg.annotate(image, **{"classes": ["left", "right"]} | keywords)
        views.append(Bare(new_page(**page or {}), w))
        return views[-1].settle()

    yield annotate
    for view in views:
        view.w.close()
