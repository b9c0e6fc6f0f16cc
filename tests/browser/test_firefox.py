"""The widget in JupyterLab in Debian's Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi."""

import json
import os
import shutil
import subprocess

import driver
import pytest
from websocket import create_connection

CELL = """import numpy as np, jupyseg
w = jupyseg.annotate(np.repeat([[40, 200]] * 120, 100, axis=1).astype(np.uint8), classes=["left", "right"])
w"""
ROOT = "document.querySelector('.jupyseg')"


class Firefox:
    def __init__(self, address):
        self.socket = create_connection(f"{address}/session", timeout=driver.PATIENCE / 1000, suppress_origin=True)
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def until(self, expression):
        """The value of a JavaScript expression, once that is truthy."""
        script = f"""(async () => {{
            for (let value; ; await new Promise((resolve) => setTimeout(resolve, 50)))
                if ((value = await ({expression}))) return JSON.stringify(value);
        }})()"""
        outcome = self.send("script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def paint(self, key, col):
        box = self.until(
            f"{ROOT}?.ariaBusy === 'false' && ({ROOT}.focus(), {ROOT}.querySelector('canvas').getBoundingClientRect())"
        )
        start, end = (
            {"type": "pointerMove", "x": int(box["x"] + col * box["width"]), "y": int(box["y"] + row * box["height"])}
            for row in (0.2, 0.8)
        )
        keys = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        drag = [
            start,
            {"type": "pointerDown", "button": 0},
            end | {"duration": 100},
            {"type": "pointerUp", "button": 0},
        ]
        for kind, actions in [("key", keys), ("pointer", drag)]:
            self.send(
                "input.performActions", context=self.context, actions=[{"type": kind, "id": kind, "actions": actions}]
            )


@pytest.fixture
def firefox(tmp_path):
    if not (os.environ.get("CI") or shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not installed")
    command = ["firefox-esr", "--headless", "--remote-debugging-port=0", "--profile", tmp_path]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"HOME": str(tmp_path)}
    ) as process:
        try:
            browser = Firefox(next(line.split()[-1] for line in process.stderr if "BiDi listening" in line))
            yield browser
            browser.socket.close()
        finally:
            process.terminate()


def test_painting_in_firefox(firefox):
    with driver.jupyter() as server:
        firefox.send("browsingContext.setViewport", context=firefox.context, viewport={"width": 1200, "height": 1100})
        url = server.url(f"lab/tree/{server.write([CELL])}")
        firefox.send("browsingContext.navigate", context=firefox.context, url=url, wait="complete")
        firefox.until(f"{driver.Notebook.SESSION}?.session?.kernel?.connectionStatus === 'connected'")
        firefox.until("jupyterapp.commands.execute('notebook:run-all-cells').then(() => true)")
        firefox.paint("1", 0.25)
        firefox.paint("2", 0.75)
        firefox.until(f"{ROOT}.ariaBusy === 'false' && {ROOT}.innerText.includes('50%')")
        overlay = f"{ROOT}.querySelector('[data-layer=overlay]')"
        assert firefox.until(f"[...{overlay}.getContext('2d').getImageData({overlay}.width - 9, 9, 1, 1).data]") == [
            0x56,
            0xB4,
            0xE9,
            255,
        ]
        request = {"code": "assert w.seeds[60, [50, 150]].tolist() == w.labels[0, [0, -1]].tolist() == [1, 2]"}
        reply = f"sessionContext.session.kernel.requestExecute({json.dumps(request)}).done"
        assert firefox.until(f"{reply}.then(({{ content }}) => content.status)") == "ok"
