"""Start a notebook server and Chromium, and use the widget as a person would. The browser tests share this."""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from ast import literal_eval
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import nbformat
from playwright.sync_api import Browser, Locator, Page, sync_playwright

PATIENCE = 120_000  # milliseconds; the first stroke may wait for the compiler
Pixel = tuple[float, float]


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on the PATH, or else the one from `playwright install chromium`."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=found) as browser:
        yield browser


class Server(NamedTuple):
    address: str
    token: str
    folder: Path

    def url(self, path: str) -> str:
        return f"{self.address}/{path}?token={self.token}"

    def write(self, cells: Sequence[str]) -> str:
        """A new notebook in a folder of its own; returns its path on the server."""
        path = f"{token_hex(4)}/notebook.ipynb"
        (self.folder / path).parent.mkdir()
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), self.folder / path)
        return path


@contextmanager
def serving(command: Sequence[str], **environment: str) -> Iterator[Server]:
    """Run `python -m command` in an empty folder with empty settings; "{port}" and "{token}" are filled in."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = token_hex(16)
    with TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        (folder := Path(home, "work")).mkdir()
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME"):
            environment[name] = str(Path(home, name))
        # JupyterLab's question about news would cover part of the widget.
        news = Path(home, "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension")
        news.mkdir(parents=True)
        (news / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        process = subprocess.Popen(
            [sys.executable, "-m", *(word.format(port=port, token=token) for word in command)],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + PATIENCE / 1000
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", token, folder)
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def jupyter(**environment: str) -> Any:
    """A server for JupyterLab, and for Notebook 7 and Voilà where they are installed."""
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}", "--IdentityProvider.token={token}"),
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        # JupyterLab would otherwise ask the internet for news and updates.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    return serving(["jupyterlab", *options], **environment)


class Widget:
    """One view of the widget. Positions are (row, col) as fractions of the part of the image on show."""

    def __init__(self, page: Page, nth: int = 0) -> None:
        self.page, self.root = page, page.locator(".jupyseg").nth(nth)
        self.canvas, self.patience = self.root.locator("canvas").first, PATIENCE

    def settle(self) -> Widget:
        """Wait until the overlay of the last action is painted."""
        self.root.evaluate(
            """async (root, patience) => {
                const deadline = performance.now() + patience;
                do {
                    await new Promise(requestAnimationFrame);
                    if (performance.now() > deadline) throw new Error(`still busy: ${root.innerText}`);
                } while (root.getAttribute("aria-busy") !== "false");
            }""",
            self.patience,
            timeout=self.patience,
        )
        return self

    def points(self, *places: Pixel) -> list[Pixel]:
        """Places on the image as (x, y) on the page."""
        self.canvas.scroll_into_view_if_needed()
        box = self.canvas.bounding_box()
        assert box
        return [(box["x"] + col * box["width"], box["y"] + row * box["height"]) for row, col in places]

    def drag(self, *places: Pixel, steps: int = 4, button: Any = "left", lift: bool = True) -> None:
        first, *rest = self.points(*places)
        self.page.mouse.move(*first)
        self.page.mouse.down(button=button)
        for point in rest:
            self.page.mouse.move(*point, steps=steps)
        if lift:
            self.page.mouse.up(button=button)

    def press(self, *keys: str) -> Widget:
        self.root.focus()
        for key in keys:
            self.page.keyboard.press(key)
        return self

    def paint(self, key: int | str, *places: Pixel, button: Any = "left") -> Widget:
        """Press a class's digit or a tool's key, drag, and wait for the overlay."""
        self.press(str(key)).drag(*places, button=button)
        return self.settle()

    def button(self, name: str) -> Locator:
        return self.root.get_by_role("button", name=name, exact=True)


class Notebook:
    """A notebook open in JupyterLab (or, with `app="notebooks"`, in Notebook 7)."""

    SESSION = "(window.sessionContext ??= window.jupyterapp?.shell.currentWidget?.sessionContext)"

    def __init__(self, page: Page, server: Server, path: str, app: str = "lab") -> None:
        self.page, self.server, self.path = page, server, path
        self.folder = (server.folder / path).parent
        page.set_default_timeout(PATIENCE)
        page.goto(server.url(f"lab/workspaces/{token_hex(4)}/tree/{path}" if app == "lab" else f"{app}/{path}"))
        self.wait_for_kernel()
        if app == "lab":
            page.evaluate("window.jupyterapp.shell.collapseLeft()")

    def wait_for_kernel(self) -> None:
        self.page.wait_for_function(f"{self.SESSION}?.session?.kernel?.connectionStatus === 'connected'")
        self.run("pass")

    def command(self, name: str, **arguments: Any) -> None:
        self.page.evaluate("([name, args]) => void window.jupyterapp.commands.execute(name, args)", [name, arguments])

    def clear(self) -> None:
        self.command("notebook:clear-all-cell-outputs")
        self.page.locator(".jupyseg").wait_for(state="detached")

    def run_all(self) -> Widget:
        self.command("notebook:run-all-cells")
        self.page.locator(".jupyseg, .jp-OutputArea [data-mime-type$=stderr]").first.wait_for()
        if not self.page.locator(".jupyseg").count():
            raise RuntimeError(self.page.locator(".jp-OutputArea").first.inner_text())
        return Widget(self.page).settle()

    def kernel(self, script: str, argument: Any = None) -> Any:
        """Evaluate JavaScript in which `kernel` is the page's connection."""
        start = f"async (argument) => {{ const kernel = {self.SESSION}.session.kernel;"
        return self.page.evaluate(f"{start} return await ({script}); }}", argument)

    def run(self, code: str, value: str = "None") -> Any:
        """Run `code` in the kernel, and return the expression `value` by way of JSON."""
        encoded = f"__import__('json').dumps({value}, default=lambda array: array.tolist())"
        request = {"code": code, "user_expressions": {"value": encoded}, "store_history": False}
        reply = self.kernel("kernel.requestExecute(argument).done.then((reply) => reply.content)", request)
        outcome = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        if outcome["status"] != "ok":
            raise RuntimeError("\n".join(outcome.get("traceback", [outcome["status"]])))
        return json.loads(literal_eval(outcome["data"]["text/plain"]))

    def value(self, expression: str) -> Any:
        return self.run("", expression)

    def close(self) -> None:
        self.page.evaluate(f"{self.SESSION}.shutdown()")
        self.page.close()
