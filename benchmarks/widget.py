"""Time the widget in real JupyterLab, driven by Chromium with a real mouse.

    python benchmarks/widget.py DATA [--only PART,PART]

The parts are photos, drag, large, field, volume, planes, objects, select, guess, files, clip, network, sheet, start,
drift and memory; and, only if they are named, sam (the Select tool with SAM) and zarr (planes of a 1024³ store).

DATA holds the folder `icgbench`. Times are taken inside the page. A stroke's is from the pointerup event, which
comes straight after the drag's last move, until the root's aria-busy turns false: its final overlay is painted.
The "first feedback" is the first overlay drawn after pen-up: a preview, or the tile by the stroke with the rest faded.
"""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from common import parser_with_data
from driver import Notebook, Server, Widget, chromium, jupyter
from playwright.sync_api import Browser

from jupyseg.evaluation import problems

# Records when the pen lifts, when the widget comes to rest, and when the picture and the overlay are drawn.
PROBE = """() => {
    const log = (window.probe = { key: [], up: [], idle: [], picture: [], overlay: [] });
    addEventListener("pointerup", (event) => log.up.push(event.timeStamp), true);
    addEventListener("keydown", (event) => log.key.push(event.timeStamp), true);
    new MutationObserver((changes) => {
        const rests = ({ target }) => target.matches(".jupyseg[aria-busy=false]");
        if (changes.some(rests)) log.idle.push(performance.now());
    }).observe(document.body, { subtree: true, attributeFilter: ["aria-busy"] });
    const { drawImage } = CanvasRenderingContext2D.prototype;
    let noted = new Set();
    CanvasRenderingContext2D.prototype.drawImage = function (...args) {
        const { layer } = this.canvas.dataset;
        if (!noted.has(layer)) log[layer]?.push(performance.now());  // once for all tiles of one redraw
        noted.add(layer);
        queueMicrotask(() => noted.clear());
        return drawImage.apply(this, args);
    };
}"""

LARGE = """
from PIL import Image
from skimage import data
image = np.array(Image.fromarray(data.coffee()).resize(({cols}, {rows}), Image.BICUBIC))
image = image // 8 * 7 + np.random.default_rng(0).integers(0, 32, image.shape, np.uint8)
"""
# Grains a few pixels wide on a quarter of the field, some marks that trace them, and a disc for each later stroke.
FIELD = """
from scipy.ndimage import gaussian_filter
from skimage.draw import disk
rng, shape = np.random.default_rng(0), ({rows}, {cols})
noise = gaussian_filter(rng.standard_normal((1000, 1000), np.float32), 3, mode="wrap")
grains = (noise > np.quantile(noise, 0.75))[np.ix_(*(np.arange(n) % 1000 for n in shape))]
for digit, row, col in {places}:
    grains[disk((row * shape[0], col * shape[1]), shape[1] / 200, shape=shape)] = digit == 2
image = grains * np.uint8(90) + rng.integers(30, 110, shape, np.uint8)
seeds = np.zeros(shape, np.uint8)
seeds[100:400:60, 100:400] = 1 + grains[100:400:60, 100:400]
"""
PLACES = [(1 + i % 2, 0.1 + 0.06 * i, 0.2 + 0.5 * (i % 2)) for i in range(12)]
VOLUME = """
from scipy.ndimage import gaussian_filter, zoom
rng = np.random.default_rng(0)
blobs = zoom(gaussian_filter(rng.normal(size=(64, 64, 64)), 3), 4, order=1) > 0
image = blobs * np.uint8(60) + rng.integers(0, 120, blobs.shape, np.uint8)
"""
# 2,025 discs that touch here and there, on a jittered grid.
SIDE, PITCH = 1024, 22.5
DISCS = f"""
from skimage.draw import disk
rng, shape = np.random.default_rng(0), ({SIDE}, {SIDE})
centres = (np.indices((45, 45)).reshape(2, -1).T + 0.5) * {PITCH} + rng.uniform(-3, 3, (45 * 45, 2))
truth = np.zeros(shape, np.int32)
for number, centre in enumerate(centres, 1):
    truth[disk(centre, rng.uniform(7, 10), shape=shape)] = number
image = (rng.uniform(120, 200, len(centres) + 1)[truth] * (truth > 0) + rng.uniform(10, 50, shape)).astype(np.uint8)
seeds = np.zeros(shape, np.uint8)
seeds[11:900:180, 100:400] = 1 + (truth[11:900:180, 100:400] > 0)
"""
ZARR = (
    VOLUME
    + """
import resource, zarr
store = zarr.create_array("volume.zarr", shape=(1024,) * 3, chunks=(64,) * 3, dtype="uint8", compressors=None)
for z in range(0, 1024, 64):
    store[z : z + 64] = np.tile(image[z % 256 :][:64], (1, 4, 4))
image = store
"""
)
FOLDER = """
from pathlib import Path
from PIL import Image
from skimage import data
Path(image := "images").mkdir()
for number in range(1000):
    Image.fromarray(np.roll(data.coins()[:256], number, 1)[:, :256]).save(f"images/{number}.png", compress_level=1)
"""
PHOTO = "from skimage import data\nimage = data.coffee()"
SHOW = 'import jupyseg\nw = jupyseg.annotate(image, classes=["a", "b"])\nw'
LEFT, MIDDLE = ((0.2, 0.05), (0.8, 0.1)), ((0.3, 0.45), (0.6, 0.55))


@contextmanager
def opened(browser: Browser, server: Server, setup: str, cell: str = SHOW) -> Iterator[Notebook]:
    """A notebook in which `setup` has run, and `cell` has not."""
    notebook = Notebook(browser.new_page(viewport={"width": 1280, "height": 1000}), server, server.write([cell]))
    notebook.run(f"import numpy as np\n{setup}")
    notebook.page.evaluate(PROBE)
    yield notebook
    notebook.close()


def stroke(widget: Widget, key: int | str, *places: tuple[float, float]) -> float:
    """Milliseconds from pen-up to the final overlay."""
    widget.paint(key, *places)
    return widget.page.evaluate("probe.idle.at(-1) - probe.up.at(-1)")


def scribbles(widget: Widget, count: int) -> list[float]:
    """Up to 500 short strokes that do not touch: the first class on the left, and the second on the right."""
    times = []
    for cell in np.random.default_rng(0).permutation(500)[:count]:
        row, col = (cell // 20 + 0.4) / 25, (cell % 20 + 0.2) / 20
        times.append(stroke(widget, 1 + (col > 0.5), (row, col), (row + 0.01, col + 0.03)))
    return times


def key(widget: Widget, name: str) -> float:
    """Milliseconds from a key press until what it asks for is painted."""
    return widget.press(name).settle().page.evaluate("probe.idle.at(-1) - probe.key.at(-1)")


def report(what: str, times: list[float], noun: str = "strokes") -> None:
    median, high = np.percentile(times, [50, 95])
    print(f"{what}: median {median:.0f} ms, 95th percentile {high:.0f} ms ({len(times)} {noun})", flush=True)


def first_picture(notebook: Notebook) -> Widget:
    started = notebook.page.evaluate("performance.now()")
    widget = notebook.run_all()
    print(f"  first picture {(notebook.page.evaluate('probe.picture[0]') - started) / 1000:.2f} s", flush=True)
    return widget


@contextmanager
def icgbench(browser: Browser, server: Server, data: Path, every: int) -> Iterator[Iterator[tuple[Widget, np.ndarray]]]:
    """Each chosen problem in turn, with its own strokes to start from, and its true labels."""
    cell = "w = jupyseg.annotate(problem.image, problem.seeds)\nw"
    folder = str((data / "icgbench").resolve())
    setup = f"import jupyseg, jupyseg.evaluation\nall = iter(jupyseg.evaluation.problems({folder!r}, {every}))"

    def each(notebook: Notebook) -> Iterator[tuple[Widget, np.ndarray]]:
        for problem in problems(folder, every):
            notebook.run("problem = next(all)")
            yield notebook.run_all(), problem.truth
            notebook.run("w.close()")
            notebook.clear()

    with opened(browser, server, setup, cell) as notebook:
        yield each(notebook)


def photos(browser: Browser, server: Server, data: Path, every: int) -> None:
    rng, times = np.random.default_rng(0), []
    with icgbench(browser, server, data, every) as shown:
        for widget, truth in shown:
            values = np.unique(truth[truth > 0])[:9]
            for value in rng.choice(values, 8):
                row, col = rng.choice(np.argwhere(truth == value)) / truth.shape * 0.94 + 0.01
                times.append(stroke(widget, value, (row, col), (row + 0.04, col + 0.04)))
    report("icgbench, pen-up to final overlay", times)


def drag(browser: Browser, server: Server, data: Path, every: int) -> None:
    rates = []
    with icgbench(browser, server, data, 2 * every) as shown:
        for widget, _ in shown:
            # Across the whole image, so that the labels keep changing: an overlay that is the same is not sent.
            widget.press("1").drag((0.1, 0.1), lift=False)
            started = widget.page.evaluate("performance.now()")
            for point in widget.points((0.3, 0.9), (0.6, 0.1), (0.9, 0.9)):
                widget.page.mouse.move(*point, steps=40)
            count = "(t) => (1000 * probe.overlay.filter((at) => at > t).length) / (performance.now() - t)"
            rates.append(widget.page.evaluate(count, started))
            widget.page.mouse.up()
            widget.settle()
    print(f"icgbench, overlay updates a second in a drag: median {np.median(rates):.0f}, least {min(rates):.0f}")


def timed_strokes(widget: Widget, view: str, down: float, across: float) -> None:
    """A stroke of this length from each of `PLACES`."""
    first, final = [], []
    for digit, row, col in PLACES:
        final.append(stroke(widget, digit, (row, col), (row + down, col + across)))
        first.append(widget.page.evaluate("probe.overlay.find((t) => t > probe.up.at(-1)) - probe.up.at(-1)"))
    # An overlay drawn during the drag may already be the final one.
    report(f"  {view}, pen-up to first feedback", np.fmin(first, final).tolist())
    report(f"  {view}, pen-up to final overlay", final)


def generated(browser: Browser, server: Server, name: str, setup: str) -> None:
    print(f"{name}:")
    with opened(browser, server, setup) as notebook:
        widget = first_picture(notebook).paint(1, *LEFT).paint(2, *MIDDLE)
        timed_strokes(widget, "at Fit", 0.03, 0.05)
        timed_strokes(widget.press(*"++++++").settle(), "zoomed in", 0.03, 0.05)


def field(browser: Browser, server: Server, name: str, setup: str) -> None:
    print(f"{name}:")
    with opened(browser, server, setup, SHOW.replace("(image", "(image, seeds")) as notebook:
        timed_strokes(first_picture(notebook).press(*"[" * 30), "at Fit", 0.001, 0.002)
        print(f"  reach: {notebook.value('w.result.reach')}")


def planes(browser: Browser, server: Server) -> None:
    print("256 × 256 × 256 volume, from a key to the final picture and overlay:")
    with opened(browser, server, VOLUME) as notebook:
        widget = notebook.run_all().paint(1, *LEFT).paint(2, *MIDDLE)
        report("  next slice, straight after a stroke", [key(widget, "ArrowUp") for _ in range(40)], "steps")
        widget.paint(1, (0.9, 0.1), (0.9, 0.2))
        final = key(widget, "z")
        first = widget.page.evaluate("probe.overlay.find((t) => t > probe.picture.at(-1)) - probe.key.at(-1)")
        print(f"  a plane from the side, straight after a stroke: a preview in {first:.0f} ms, final in {final:.0f} ms")
        widget.press("z", "z", "z").settle()
        times: dict[str, list[float]] = {"next slice": [], "another plane": []}
        for _ in range(16):
            times["another plane"].append(key(widget, "z"))
            times["next slice"] += [key(widget, "ArrowUp") for _ in range(5)]
        for name, own in times.items():
            report(f"  {name}, once solved", own, "steps")


def lazy_volume(browser: Browser, server: Server) -> None:
    peak = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20"  # gigabytes, on Linux
    with opened(browser, server, ZARR) as notebook:
        print(f"1024³ Zarr; the kernel's peak memory begins at {notebook.value(peak):.2f} GB:")
        widget = first_picture(notebook)
        widget.patience = 900_000
        widget.paint(1, *LEFT).paint(2, *MIDDLE)
        steps = {
            "a stroke": lambda: stroke(widget, 1, (0.9, 0.1), (0.9, 0.2)),
            "the next slice": lambda: key(widget, "ArrowUp"),
            "an XZ plane": lambda: key(widget, "z"),
        }
        for name, step in steps.items():
            print(f"  {name}: {step() / 1000:.2f} s; peak memory {notebook.value(peak):.2f} GB", flush=True)


def select(browser: Browser, server: Server, backbone: str | None) -> None:
    places = [(0.3, 0.48), (0.7, 0.62), (0.75, 0.3), (0.1, 0.9), (0.65, 0.36)]
    with opened(browser, server, PHOTO, SHOW.replace("(image", f"(image, backbone={backbone!r}")) as notebook:
        widget, first, further, kept = notebook.run_all().press("2").paint("v", places[0]).press("Escape"), [], [], []
        # Each round is a little further on, since the answer to the same click is remembered.
        for row, col in [(row + 0.01 * n, col) for n in range(1, 5) for row, col in places]:
            first.append(stroke(widget.settle(), "v", (row, col)))
            further.append(stroke(widget, "v", (row + 0.08, col + 0.05)))
            kept.append(key(widget, "Enter"))
            widget.press(*["Control+z"] * 3)
        print(f"Select on a 400 × 600 photo, backbone {backbone}:")
        report("  first click to its outline", first, "clicks")
        report("  a further click", further, "clicks")
        report("  Enter to the kept object", kept, "objects")


def objects(browser: Browser, server: Server) -> None:
    with opened(browser, server, DISCS, SHOW.replace("(image", "(image, seeds, objects=[2]")) as notebook:
        widget, reach = notebook.run_all(), 0.5 * PITCH / SIDE
        centres = iter(np.random.default_rng(0).permutation(notebook.value("centres[200:1800:3]")) / SIDE)
        print(f"{SIDE} × {SIDE}, {notebook.value('w.instances.max()')} objects, pen-up to the new outline:")
        gestures = {
            "cut": lambda row, col: stroke(widget, "x", (row - reach, col), (row + reach, col)),
            "join": lambda row, col: stroke(widget, "t", (row, col), (row + 2 * reach, col)),
            "delete": lambda row, col: stroke(widget, "q", (row, col)),
            "add": lambda row, col: stroke(widget, "n", (row, col), (row + reach, col), (row, col + reach)),
        }
        times = {name: [gesture(*next(centres)) for _ in range(15)] for name, gesture in gestures.items()}
        times["any edit"] = np.concatenate(list(times.values())).tolist()
        for name, own in times.items():
            report(f"  {name}", own)
        print(f"  edits saved: {notebook.value('len(w.session.project.undo_steps)')} of 60")


def guess(browser: Browser, server: Server) -> None:
    setup = f"{DISCS}guess = (truth > 0) & (truth % 3 > 0)"
    with opened(browser, server, setup, SHOW.replace("(image", "(image, initial=guess")) as notebook:
        print(f"{SIDE} × {SIDE}, from a mask that misses every third object:")
        widget, missed = (
            first_picture(notebook).press(*"[" * 5),
            np.array(notebook.value("centres[302:1800:99]")) / SIDE,
        )
        report("  a correction", [stroke(widget, 2, (row, col), (row, col + 0.002)) for row, col in missed])


def files(browser: Browser, server: Server) -> None:
    with opened(browser, server, DISCS, SHOW.replace("(image", "(image, seeds, objects=[2]")) as notebook:
        widget, page = notebook.run_all(), notebook.page
        print(f"{SIDE} × {SIDE}, {notebook.value('w.instances.max()')} objects, from the click:")
        for name in ("COCO", "YOLO", "Instance masks", "ImageJ ROI sets", "GeoJSON", "Table of objects"):
            widget.button("Files").click()
            widget.root.get_by_label("Export format").select_option(label=name)
            started = perf_counter()
            with page.expect_download() as download:
                widget.button("Export").click()
            print(f"  {name} downloaded: {1000 * (perf_counter() - started):.0f} ms")
            download.value.save_as(notebook.folder / download.value.suggested_filename)
        started = perf_counter()
        widget.root.get_by_label("Files of objects").set_input_files(notebook.folder / "coco.json")
        widget.root.get_by_text("Imported marks").wait_for()
        widget.settle()
        print(f"  COCO imported and shown: {1000 * (perf_counter() - started):.0f} ms")


def clip(browser: Browser, server: Server) -> None:
    setup = f"{DISCS}image = np.stack([np.roll(image[:512, :512], time, 1) for time in range(20)])\n"
    setup += "seeds = np.pad(seeds[None, :512, :512], ((0, 19), (0, 0), (0, 0)))"
    with opened(browser, server, setup, SHOW.replace("(image", "(image, seeds, objects=[2], time_axis=0")) as notebook:
        print("20 frames of 512 × 512, with counted objects:")
        widget = first_picture(notebook)
        report("  a stroke", [stroke(widget, 1, (0.044 * n, 0.044), (0.044 * n, 0.046)) for n in range(1, 6)])
        report("  next frame", [key(widget, "ArrowRight") for _ in range(19)], "steps")


def network(browser: Browser, server: Server) -> None:
    with opened(browser, server, PHOTO) as notebook:
        widget = notebook.run_all().paint(1, *LEFT).paint(2, *MIDDLE)
        widget.button("Files").click()
        started = perf_counter()
        widget.root.get_by_role("dialog", name="Files").get_by_role("button", name="Train network").click()
        widget.root.get_by_text("The trained network is the model").wait_for()
        print(f"Train network, from the click, with loading PyTorch: {perf_counter() - started:.1f} s")


def sheet(browser: Browser, server: Server) -> None:
    scroll = """async (grid) => {
        const frames = [];
        while (grid.scrollTop + grid.clientHeight < grid.scrollHeight - 1) {
            grid.scrollTop += 60;
            frames.push(await new Promise(requestAnimationFrame));
        }
        return frames.slice(1).map((time, i) => time - frames[i]);
    }"""
    with opened(browser, server, FOLDER) as notebook:
        widget, page = notebook.run_all().paint(1, (0.03, 0.1), (0.03, 0.9)), notebook.page
        widget.paint(2, (0.2, 0.15), (0.2, 0.2))
        started = page.evaluate("performance.now()")
        widget.press("c").root.locator("img[src]").first.wait_for()
        page.wait_for_function("!document.querySelector('.jsg-cells img:not([src])')")
        print(f"1,000 images, the contact sheet's first screen: {page.evaluate('performance.now()') - started:.0f} ms")
        median, high = np.percentile(widget.root.get_by_role("listbox").evaluate(scroll), [50, 95])
        print(f"  a frame while scrolling: median {median:.0f} ms, 95th percentile {high:.0f} ms")
        report("  a stroke just after closing it", [stroke(widget.press("Escape"), 1, (0.35, 0.1), (0.35, 0.2))])


def start(browser: Browser) -> None:
    with TemporaryDirectory() as cache, jupyter(NUMBA_CACHE_DIR=cache) as server:
        for state in ("empty", "warm"):
            print(f"New kernel, {state} Numba cache, from running the cell:")
            with opened(browser, server, PHOTO) as notebook:
                started = notebook.page.evaluate("performance.now()")
                widget = first_picture(notebook)
                widget.press("1").drag(*LEFT, steps=1)
                widget.press("2").drag(*MIDDLE, steps=1)
                widget.settle()
                print(f"  first result {(notebook.page.evaluate('probe.idle.at(-1)') - started) / 1000:.2f} s")


def drift(browser: Browser, server: Server, count: int) -> None:
    with opened(browser, server, PHOTO) as notebook:
        widget = notebook.run_all().paint(1, *LEFT).paint(2, *MIDDLE)
        widget.press("Control+z", "Control+z", "[", "[").settle()
        times = scribbles(widget, count)
        report(f"{count} strokes, the first fifth", times[: count // 5])
        report(f"{count} strokes, the last fifth", times[-count // 5 :])
        # Counted in the project file, as a later kernel would find them.
        saved = "from jupyseg.project.project import Project\n((*_, seeds),) = Project(w.project).state.rasters()"
        found = notebook.run(f"from scipy import ndimage\n{saved}", "ndimage.label(seeds.array())[1]")
        print(f"  strokes saved: {found} of {count}")


def memory(browser: Browser, server: Server) -> None:
    setup = "import psutil\nfrom PIL import Image\nfrom skimage import data\nphoto = Image.fromarray(data.coffee())"
    resident = "psutil.Process().memory_info().rss / 2**20"
    with opened(browser, server, setup, f"image = np.array(photo.resize((2450, 1633)))\n{SHOW}") as notebook:
        before = notebook.value(resident)
        notebook.run_all().paint(1, *LEFT).paint(2, *MIDDLE)
        once = notebook.value(f"w.labels.any() and {resident}")
        for _ in range(19):
            notebook.clear()
            notebook.run_all()
            last = notebook.value(f"w.labels.any() and {resident}")
        print(
            f"4 megapixels, memory added to the kernel: one run {once - before:.0f} MB, 20 runs {last - before:.0f} MB"
        )


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument(
        "--only",
        default="photos,drag,large,field,volume,planes,objects,select,guess,files,clip,network,sheet,start,drift,memory",
    )
    parser.add_argument("--every", type=int, default=8, help="take every Nth icgbench problem")
    parser.add_argument("--strokes", type=int, default=500, help="at most 500")
    parser.add_argument("--megapixels", type=float, default=25, help="of the large photo and the field")
    arguments = parser.parse_args()
    rows = round((arguments.megapixels * 1e6 / 1.5) ** 0.5)
    size, large = {"rows": rows, "cols": rows * 3 // 2}, f"{arguments.megapixels:g}-megapixel"
    with chromium() as browser, jupyter() as server:
        print(f"{platform.platform()}, {os.cpu_count()} cores, Chromium {browser.version} (headless)")
        parts = {
            "photos": lambda: photos(browser, server, arguments.data, arguments.every),
            "drag": lambda: drag(browser, server, arguments.data, arguments.every),
            "large": lambda: generated(browser, server, f"{large} RGB photo", LARGE.format(**size)),
            "field": lambda: field(browser, server, f"{large} field of grains", FIELD.format(**size, places=PLACES)),
            "volume": lambda: generated(browser, server, "256 × 256 × 256 volume", VOLUME),
            "planes": lambda: planes(browser, server),
            "zarr": lambda: lazy_volume(browser, server),
            "select": lambda: select(browser, server, None),
            "sam": lambda: select(browser, server, "sam"),
            "objects": lambda: objects(browser, server),
            "guess": lambda: guess(browser, server),
            "files": lambda: files(browser, server),
            "clip": lambda: clip(browser, server),
            "network": lambda: network(browser, server),
            "sheet": lambda: sheet(browser, server),
            "start": lambda: start(browser),
            "drift": lambda: drift(browser, server, arguments.strokes),
            "memory": lambda: memory(browser, server),
        }
        for name in arguments.only.split(","):
            parts[name]()


if __name__ == "__main__":
    main()
