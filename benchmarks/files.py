"""Files in and files out: how real files read, and how long exports and commands take beside libraries.

python benchmarks/files.py DATA [--parts read formats slide landsat predict objects exports commands] [--sizes 256x256]

DATA holds `files/` and `icgbench/`. Times are the best of a few runs, with kernels already compiled.
`formats` needs the extras for files, and `slide` JupyterLab, Chromium and 2 GB of disk.
"""

import argparse
import json
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import drawn
import imagecodecs
import numpy as np
import pandas as pd
import PIL.Image
import pycocotools.mask
import rasterio
import rasterio.features
import tifffile
import zarr
from common import best, command
from skimage import color, data, feature, measure
from sklearn.ensemble import RandomForestClassifier

import jupyseg
from jupyseg.io.readers.folders import image_files
from jupyseg.io.readers.seeds import open_seeds

Task = Callable[[], Any]


def read(options: argparse.Namespace, work: Path) -> None:
    for folder in sorted((options.data / "files").iterdir()):
        for path in image_files(folder):
            try:
                images = jupyseg.read_image(path, series="all")
            except ValueError:  # it has both slices and time points
                images = jupyseg.read_image(path, series="all", time=0)
            for image in images:
                valid = image.read()[1]
                print(image, "" if valid is None else f"{1 - valid.mean():.0%} missing")


def format_tasks(volume: np.ndarray, work: Path) -> Iterator[tuple[Path, str, Task]]:
    """`volume` in each format whose library can write it, and that library's own way to read it whole."""
    import av
    import h5py
    import mrcfile
    import nibabel
    import nrrd
    import pydicom
    from pylibCZIrw import czi

    mrcfile.write(work / "a.mrc", volume)
    yield work / "a.mrc", "mrcfile", lambda: mrcfile.read(work / "a.mrc")
    with h5py.File(work / "a.h5", "w") as file:
        file.create_dataset("raw", data=volume, compression="lzf")
    yield work / "a.h5", "h5py", lambda: h5py.File(work / "a.h5")["raw"][...]
    for path in (work / "a.nii", work / "a.nii.gz"):
        nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), path)
        yield path, "NiBabel", lambda path=path: np.asarray(nibabel.load(path, mmap=False).dataobj)
    nrrd.write(str(work / "a.nrrd"), volume.T, compression_level=1)
    yield work / "a.nrrd", "pynrrd", lambda: nrrd.read(str(work / "a.nrrd"))

    with czi.create_czi(str(work / "a.czi")) as file:
        for z, plane in enumerate(volume):
            file.write(plane, plane={"Z": z})

    def read_czi() -> np.ndarray:
        with czi.open_czi(str(work / "a.czi")) as file:
            return np.array([file.read(plane={"Z": z}) for z in range(len(volume))])

    yield work / "a.czi", "pylibCZIrw", read_czi

    with av.open(str(work / "a.mp4"), "w") as file:
        stream = file.add_stream("h264", 25, width=volume.shape[2], height=volume.shape[1])
        for plane in volume:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.uint8(plane >> 4), "gray")))
        file.mux(stream.encode())

    def read_video() -> np.ndarray:
        with av.open(str(work / "a.mp4")) as file:
            return np.array([frame.to_ndarray(format="rgb24") for frame in file.decode()])

    yield work / "a.mp4", "PyAV", read_video

    (series := work / "dicom").mkdir()
    for z, plane in enumerate(volume):
        scan = pydicom.Dataset()
        scan.SOPClassUID, scan.PixelSpacing = pydicom.uid.CTImageStorage, [1, 1]
        scan.ImagePositionPatient, scan.ImageOrientationPatient = [0, 0, z], [1, 0, 0, 0, 1, 0]
        scan.set_pixel_data(plane, "MONOCHROME2", 16)
        scan.save_as(series / f"{z}.dcm", enforce_file_format=True)
    yield series, "pydicom", lambda: np.array([pydicom.dcmread(path).pixel_array for path in series.iterdir()])


def formats(options: argparse.Namespace, work: Path) -> None:
    """Reading beside each format's own library: a 64×512×512 volume, and the real ND2 and LIF, which are small."""
    import liffile
    import nd2

    def compare(path: Path, ours: Task, peer: str, theirs: Task) -> None:
        mine, other = best(ours), best(theirs)
        print(f"{path.name:22}{1e3 * mine:9.1f} ms   {peer:11}{1e3 * other:9.1f} ms {other / mine:6.2f}×", flush=True)

    volume = np.array([np.roll(data.camera(), z, axis=1) for z in range(64)], np.uint16) << 4
    for path, peer, theirs in format_tasks(volume, work):
        compare(path, partial(jupyseg.read_image, path), peer, theirs)
    nikon, leica = (options.data / "files" / "microscopy" / name for name in ("cluster.nd2", "wavelength-sweep.lif"))
    compare(nikon, partial(jupyseg.read_image, nikon, time=0), "nd2", partial(nd2.imread, nikon))
    compare(leica, partial(jupyseg.read_image, leica, series=0), "liffile", partial(liffile.imread, leica, 0))


def write_slide(path: Path, side: int) -> None:
    """An Aperio slide of JPEG tiles, with levels 4, 16, … times smaller. The tiles are all alike."""
    tile = imagecodecs.jpeg8_encode(np.ascontiguousarray(data.immunohistochemistry()[:256, :256]), 90)
    options = {"dtype": "uint8", "tile": (256, 256), "compression": "jpeg", "metadata": None}
    head = "Aperio Image Library v12\r\n|MPP = 0.25"
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for level in range(4):
            length = side // 4**level
            tiles = repeat(tile, (-(-length // 256)) ** 2)
            file.write(tiles, shape=(length, length, 3), description=head, **options)
            if level == 0:
                file.write(data.immunohistochemistry(), description=head, metadata=None)  # the thumbnail


def slide(options: argparse.Namespace, work: Path) -> None:
    """From running the cell, in a new kernel, to the slide's first picture in JupyterLab."""
    from driver import chromium, jupyter
    from widget import first_picture, opened

    write_slide(path := work / "slide.svs", options.slide_side)
    print(f"{jupyseg.read_image(path)}, {path.stat().st_size / 1e9:.1f} GB (bar: 2 s)")
    with chromium() as browser, jupyter() as server, opened(browser, server, f"image = {str(path)!r}") as notebook:
        first_picture(notebook)


def landsat(options: argparse.Namespace, work: Path) -> None:
    scene, areas = (options.data / "files" / "geo" / name for name in ("landsat7.gtif", "landsat7_seeds.gtif"))
    command("segment", scene, areas, "-o", work / "map.tif", "--areas", work / "areas.csv")
    with rasterio.open(scene) as source, rasterio.open(work / "map.tif") as labels:
        same = (labels.crs, labels.transform, labels.shape) == (source.crs, source.transform, source.shape)
        print(f"GDAL reads {labels.crs}, {labels.res}; the scene's own grid: {same}")
    print(pd.read_csv(work / "areas.csv").to_string(index=False))

    train, test = jupyseg.read_annotations(scene.with_name("landsat7_training.shp")).split()
    print("From the shapefile, scored on the third of its areas that is held out:")
    print(jupyseg.segment(scene, train).accuracy(test).round(2).to_string(index=False))


def features(image: np.ndarray) -> np.ndarray:
    """Those of scikit-image's trainable segmentation example."""
    found = feature.multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1)
    return found.reshape(-1, found.shape[-1])


def train_forest(image: np.ndarray, seeds: np.ndarray) -> tuple[Any, np.ndarray]:
    table, marked = features(image), seeds.ravel() > 0
    forest = RandomForestClassifier(50, n_jobs=-1, max_depth=10, max_samples=0.05, random_state=0)
    return forest.fit(table[marked], seeds.ravel()[marked]), table


def load(path: Path) -> np.ndarray:
    with PIL.Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"))


def forest_loop(forest: Any, paths: list[Path], folder: Path) -> None:
    for path in paths:
        image = load(path)
        PIL.Image.fromarray(forest.predict(features(image)).reshape(image.shape[:2])).save(folder / "peer.png")


def predict(options: argparse.Namespace, work: Path) -> None:
    strokes = sorted((options.data / "icgbench").glob("*.seeds.png"))
    photos = [
        next(p for p in path.parent.glob(path.name.replace("seeds.png", "???")) if p.suffix != ".gt")
        for path in strokes
    ]
    paths = []
    for number, photo in enumerate(islice(cycle(photos), options.photos)):
        paths.append(work / f"{number}{photo.suffix}")
        paths[-1].write_bytes(photo.read_bytes())
    command("segment", photos[0], strokes[0], "-o", work / "first.tif", "--model", work / "model")
    forest, _ = train_forest(load(photos[0]), open_seeds(strokes[0]))

    model, folders = jupyseg.load_model(work / "model"), (work / f"out {number}" for number in count())
    peer = best(lambda: forest_loop(forest, paths, work))
    print(f"{len(paths)} photos by a loop of scikit-image and scikit-learn, without start-up: {peer:.2f} s (bar: 12×)")

    def run(*arguments: Any) -> None:
        command("predict", work / "model", *arguments)

    tasks: dict[str, Task] = {
        "Python, to labels in files": lambda: model.predict(paths).save(next(folders)),
        "Python, to one table": lambda: model.predict(paths).areas(),
        "jupyseg predict -o, with start-up": lambda: run(*paths, "-o", next(folders)),
        "jupyseg predict --areas, with start-up": lambda: run(*paths, "--areas", next(folders) / "a.csv"),
    }
    for name, task in tasks.items():
        print(f"{name:42}{(ours := best(task)):6.2f} s {peer / ours:5.1f}×", flush=True)
    run(*paths, "-o", work / "done")
    print(f"{'with nothing left to do':42}{best(lambda: run(*paths, '-o', work / 'done')):6.2f} s")
    print(f"{'one photo':42}{best(lambda: run(paths[0], '-o', next(folders))):6.2f} s")


def objects(options: argparse.Namespace, work: Path) -> None:
    """Tables and files of ever more touching objects, whose instances are given, beside scikit-image's table."""
    clock = time.process_time if options.cpu_time else time.perf_counter
    truth = drawn.discs((96, 96), 4, 20)
    model = jupyseg.segment(drawn.photographed(truth > 0), drawn.dabs(truth), objects=[2]).model
    wanted = ["label", "area", "centroid", "axis_major_length", "axis_minor_length", "eccentricity", "perimeter"]
    for number in options.objects:
        truth = drawn.discs((side := 20 * round((number / 2) ** 0.5) + 2, side), 4, 20)
        image = drawn.photographed(truth > 0)
        result = model.predict(image).with_labels(1 + (truth > 0), truth)
        tasks = {
            "regionprops_table": partial(measure.regionprops_table, truth, image, [*wanted, "intensity_mean"]),
            "objects()": result.objects,
            "instances.tif": partial(result.save, work / "a.tif", "instances"),
            "polygons": partial(result.save, work / "a.geojson"),
            "coco": partial(result.save, work / "a.json"),
            "yolo": partial(result.save, work / "a.txt", "yolo"),
            "rois": partial(result.save, work / "a.zip"),
        }
        print(f"{truth.max():,} objects in {side}×{side}; for each:")
        for name, task in tasks.items():
            seconds = best(task, clock)
            tracemalloc.start()
            task()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"  {name:18}{1e6 * seconds / truth.max():8.1f} µs {peak / truth.max() / 1e3:6.1f} kB", flush=True)


def micrograph(rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    """A stained section mirrored out to any size, so that objects grow in number with it, and seeds."""
    section = data.immunohistochemistry()
    image = np.pad(section, ((0, max(0, rows - 512)), (0, max(0, cols - 512)), (0, 0)), "symmetric")[:rows, :cols]
    seeds = np.zeros((rows, cols), np.uint8)
    brown = color.rgb2hed(image[16:256:32, :256])[..., 2]
    seeds[16:256:32, :256] = 1 + np.digitize(brown, np.percentile(brown, [35, 70]))
    return np.ascontiguousarray(image), seeds


def export_tasks(result: Any, image: np.ndarray, work: Path) -> Iterator[tuple[str, Task, str, Task | None]]:
    """Each export, and the quickest way to the same file that a library offers."""
    labels, odds = result.labels, result.probabilities

    def ours(name: str, what: str | None = None, **options: Any) -> Task:
        return lambda: result.save(work / name, what, **options)

    def png(make: Task) -> Task:
        return lambda: PIL.Image.fromarray(make()).save(work / "peer.png", compress_level=1)

    def polygons() -> None:
        shapes = rasterio.features.shapes(labels, connectivity=8)
        features = [{"type": "Feature", "geometry": shape, "properties": {"value": v}} for shape, v in shapes]
        (work / "peer.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))

    def coco() -> None:
        objects = np.asfortranarray(measure.label(labels).astype(np.int32))
        masks = [pycocotools.mask.encode((objects == n).view(np.uint8)) for n in range(1, objects.max() + 1)]
        (work / "peer.json").write_text(json.dumps(masks, default=bytes.decode))

    def objects() -> None:
        wanted = ["area", "bbox", "centroid", "axis_major_length", "axis_minor_length", "eccentricity", "perimeter"]
        table = measure.regionprops_table(measure.label(labels), image, [*wanted, "intensity_mean"])
        pd.DataFrame(table).to_csv(work / "peer.csv")

    def tiff() -> None:
        tifffile.imwrite(work / "peer.tif", labels, compression="zlib", compressionargs={"level": 1})

    def store() -> None:
        zarr.create_array(work / "peer.zarr", data=labels, chunks=(1024, 1024), overwrite=True)

    def planes() -> None:
        tifffile.imwrite(work / "peer.tif", odds, photometric="minisblack")

    def areas() -> None:
        pd.DataFrame({"pixels": np.bincount(labels.ravel())}).to_csv(work / "peer.csv")

    small = labels.size < 10**6  # the last two peers take minutes beyond that
    yield "labels.png", ours("a.png"), "Pillow", png(lambda: labels)
    yield "labels.tif", ours("a.tif"), "tifffile", tiff
    yield "labels.zarr", ours("a.zarr"), "zarr", store
    yield "probabilities", ours("p.tif", "probabilities"), "tifffile", planes
    cutout = png(lambda: np.dstack([image, (labels == 3) * np.uint8(255)]))
    yield "cutout", ours("c.png", "cutout", classes=3), "Pillow", cutout
    yield "polygons", ours("a.geojson"), "rasterio", polygons
    yield "areas", ours("a.csv", "areas"), "NumPy", areas
    yield "objects", ours("o.csv"), "scikit-image", objects
    yield "coco", ours("a.json"), "pycocotools", coco if small else None
    overlay = png(lambda: (255 * color.label2rgb(labels, image)).astype(np.uint8))
    yield "overlay", ours("o.png", "overlay"), "scikit-image", overlay if small else None

    for name in ("image.png", "image.jpg", "image.tif"):
        PIL.Image.fromarray(image).save(work / name, compress_level=1)
    yield "read PNG", lambda: jupyseg.read_image(work / "image.png"), "Pillow", lambda: load(work / "image.png")
    yield "read JPEG", lambda: jupyseg.read_image(work / "image.jpg"), "Pillow", lambda: load(work / "image.jpg")
    path = work / "image.tif"
    yield "read TIFF", lambda: jupyseg.read_image(path), "tifffile", lambda: tifffile.imread(path)


def report(size: tuple[int, int], name: str, ours: float, peer: str, theirs: float | None) -> None:
    line = f"{size[0]:>5}×{size[1]:<5} {name:14} {1e3 * ours:9.1f} ms {1e9 * ours / np.prod(size):8.1f} ns/px"
    print(line + (f"   {peer:13}{1e3 * theirs:9.1f} ms {theirs / ours:6.2f}×" if theirs else ""), flush=True)


def exports(options: argparse.Namespace, work: Path) -> None:
    clock = time.process_time if options.cpu_time else time.perf_counter
    for size in options.sizes:
        image, seeds = micrograph(*size)
        result = jupyseg.segment(image, seeds, reach="everywhere")
        print(f"{measure.label(result.labels).max():,} objects")
        for name, ours, peer, theirs in export_tasks(result, image, work):
            report(size, name, best(ours, clock), peer, theirs and best(theirs, clock))


def commands(options: argparse.Namespace, work: Path) -> None:
    """Whole processes on both sides, start-up included. The peer needs 2 GB at 4 MP, so it stops there."""
    source, marks, model = work / "image.png", work / "seeds.png", work / "model"
    for size in options.sizes:
        for path, pixels in zip((source, marks), micrograph(*size), strict=True):
            PIL.Image.fromarray(pixels).save(path, compress_level=1)
        peer = None
        if np.prod(size) < 5e6:
            peer = best(lambda: subprocess.run([sys.executable, __file__, work, "--parts", "peer"], check=True))
        ours = best(lambda: command("segment", source, marks, "-o", work / "labels.png", "--model", model))
        report(size, "segment", ours, "scikit-learn", peer)
        ours = best(lambda: command("predict", model, source, "-o", work / "out", "--force"))
        report(size, "predict", ours, "", None)


def peer_command(folder: Path) -> None:
    image = load(folder / "image.png")
    with PIL.Image.open(folder / "seeds.png") as seeds:
        forest, table = train_forest(image, np.asarray(seeds))
    PIL.Image.fromarray(forest.predict(table).reshape(image.shape[:2])).save(folder / "peer.png")


def main() -> None:
    parts = {part.__name__: part for part in (read, formats, slide, landsat, predict, objects, exports, commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[*parts, "peer"], default=list(parts))
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=lambda text: tuple(map(int, text.split("x"))),
        default=[(256, 256), (391, 625), (2048, 2048), (5000, 5000)],
    )
    parser.add_argument("--slide-side", type=int, default=76_000, help="in pixels; the default makes a 2 GB file")
    parser.add_argument("--photos", type=int, default=100)
    parser.add_argument("--objects", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--cpu-time", action="store_true", help="time exports by CPU, for a busy machine")
    options = parser.parse_args()
    if options.parts == ["peer"]:
        return peer_command(options.data)
    for name in options.parts:
        print(f"\n== {name}")
        with TemporaryDirectory() as work:
            parts[name](options, Path(work))


if __name__ == "__main__":
    main()
