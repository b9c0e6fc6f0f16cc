"""Time whole jobs through Python and the command line, on drawn nuclei, beside the fastest library for each.

    python benchmarks/jobs.py [--parts objects select guesses ...] [--sizes small large] [--cpu-time]

Small is 512×512, 10 images, 32×96×96 voxels or 10 frames; large is 2048×2048, 200 images, 128×256×256 or 100 frames.
A ratio above 1 means that jupyseg is faster. Commands include their start-up. Rows that say "widget" are the kernel's
part; widget.py times the same jobs in the browser.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from itertools import count, cycle, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import cv2
import drawn
import numpy as np
import pandas as pd
import PIL.Image
import pycocotools.mask
import rasterio.features
import roifile
import tifffile
import trimesh
from common import Row, command, compare, cpu_time
from peers import forest, grabcut, split
from scipy import ndimage, optimize, spatial
from skimage import measure, segmentation

import jupyseg
from jupyseg.objects import edits

COUNTED: dict[str, Any] = {"classes": ["background", "nucleus"], "objects": ["nucleus"], "device": "cpu"}
COUNT = ("-o", "labels.tif", "--classes", "background", "nucleus", "--count", "nucleus")
MEASURES = ["label", "area", "centroid", "axis_major_length", "axis_minor_length", "eccentricity", "perimeter"]
folders = (f"out {number}" for number in count())


def photographed(truth: np.ndarray) -> np.ndarray:
    tones = ndimage.gaussian_filter(drawn.shaded(truth).astype(np.float32), 1, axes=(-2, -1))
    return (40 + 120 * tones + np.random.default_rng(0).normal(0, 10, truth.shape)).clip(0, 255).astype(np.uint8)


def field(large: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An image, its seeds and its true objects. The first two are also saved, for the commands."""
    truth = drawn.discs((2048, 2048) if large else (512, 512), 14, 70)
    image, seeds = photographed(truth), drawn.dabs(truth)
    tifffile.imwrite("image.tif", image)
    tifffile.imwrite("seeds.tif", seeds)
    return image, seeds, truth


def with_objects(image: np.ndarray, truth: np.ndarray, **settings: Any) -> jupyseg.Result:
    """A result that has the true objects, for timing what comes after them."""
    return jupyseg.segment(image, initial=truth > 0, **COUNTED, **settings).with_labels(1 + (truth > 0), truth)


def objects(large: bool) -> Iterator[Row]:
    image, seeds, truth = field(large)
    segmenter, stroke = jupyseg.Segmenter(image, **COUNTED), forest(image)
    strokes = cycle([seeds, seeds * (np.arange(len(seeds)) > 0)[:, None]])
    yield Row(
        "count, from scratch",
        lambda: jupyseg.segment(image, seeds, **COUNTED).instances,
        "forest, watershed",
        lambda: split(forest(image)(seeds) == 2),
    )
    yield Row(
        "count, a stroke",
        lambda: segmenter.segment(next(strokes)).instances,
        "forest, watershed",
        lambda: split(stroke(seeds) == 2),
    )
    found = segmenter.segment(seeds).instances
    pins = cycle([edits.delete(found, np.zeros_like(truth), found == number) for number in (20, 40)])
    depth = ndimage.distance_transform_edt(found)
    yield Row(
        "an edit, as pins",
        lambda: segmenter.segment(seeds, next(pins)).instances,
        "watershed",
        lambda: segmentation.watershed(-depth, found * (depth > 10), mask=found > 0),
    )
    yield Row(
        "jupyseg segment --count", partial(command, "segment", "image.tif", "seeds.tif", *COUNT, "--objects", "a.csv")
    )


def select(large: bool) -> Iterator[Row]:
    image, _, truth = field(large)
    boxes = cycle(
        [
            (rows.start - 3, cols.start - 3, rows.stop + 3, cols.stop + 3)
            for rows, cols in ndimage.find_objects(truth)[70:]
        ]
    )

    def click(segmenter: jupyseg.Segmenter) -> np.ndarray:
        top, left, bottom, right = next(boxes)
        return segmenter.select([((top + bottom) // 2, (left + right) // 2)])

    def cut_box() -> None:
        top, left, bottom, right = next(boxes)
        near = np.dstack([image[max(0, top - 32) : bottom + 32, max(0, left - 32) : right + 32]] * 3)
        box = (min(left, 32), min(top, 32), right - left, bottom - top)
        cv2.grabCut(near, np.zeros(near.shape[:2], np.uint8), box, None, None, 5, cv2.GC_INIT_WITH_RECT)

    segmenter = jupyseg.Segmenter(image, device="cpu")
    yield Row("a new image to its first click", lambda: click(jupyseg.Segmenter(image, device="cpu")))
    yield Row("a click", partial(click, segmenter))
    yield Row("a box", lambda: segmenter.select(box=next(boxes)), "GrabCut, on a crop", cut_box)


def guesses(large: bool) -> Iterator[Row]:
    image, _, truth = field(large)
    missed, blank = (40, 50, 60, 70, 80, 90), np.zeros_like(image)
    guess = (truth > 0) & ~np.isin(truth, missed)
    dabs = [drawn.dabs(truth, [number], seeds=blank.copy()) for number in missed]
    segmenter, strokes = jupyseg.Segmenter(image, initial=guess, device="cpu"), cycle(dabs)
    cut, marks = grabcut(image), dabs[0] + (drawn.dabs(truth, []) == 1)
    yield Row("a mask as the result", lambda: jupyseg.segment(image, initial=guess, device="cpu").labels)
    yield Row(
        "a mask parted into objects",
        lambda: jupyseg.segment(image, initial=guess, **COUNTED).instances,
        "watershed",
        partial(split, guess),
    )
    yield Row(
        "a correction",
        lambda: segmenter.segment(next(strokes)).labels,
        "GrabCut",
        None if large else partial(cut, marks),
    )
    yield Row("widget, opened on a mask", lambda: _labels_in_widget(image, initial=guess))
    tifffile.imwrite("guess.tif", guess * np.uint8(255))
    tifffile.imwrite("seeds.tif", dabs[0] + 0)
    yield Row(
        "jupyseg segment --initial",
        partial(command, "segment", "image.tif", "seeds.tif", "--initial", "guess.tif", "-o", "a.tif"),
    )


def _labels_in_widget(image: Any, **keywords: Any) -> Any:
    widget = jupyseg.annotate(image, project=False, device="cpu", **keywords)
    labels = widget.labels
    widget.close()
    return labels


def imports(large: bool) -> Iterator[Row]:
    """From a file of outlines to a number for each object's pixels. jupyseg also matches classes and makes seeds."""
    from jupyseg.io.readers.annotations.drawing import draw

    image, _, truth = field(large)
    result = with_objects(image, truth)
    for name, what in (("coco.json", "coco"), ("a.geojson", "polygons"), ("a.zip", "rois"), ("a.txt", "yolo")):
        result.save(name, what)
    Path("data.yaml").write_text("names: [nucleus]")

    def filled(polygons: Any) -> np.ndarray:
        numbers = np.zeros(truth.shape, np.int32)
        for number, corners in enumerate(polygons, 1):
            cv2.fillPoly(numbers, [np.asarray(corners, np.int32)], number)
        return numbers

    def coco() -> None:
        numbers = np.zeros(truth.shape, np.int32, order="F")
        for entry in json.loads(Path("coco.json").read_bytes())["annotations"]:
            numbers[pycocotools.mask.decode(entry["segmentation"]).view(bool)] = entry["id"]

    def geojson() -> None:
        features = enumerate(json.loads(Path("a.geojson").read_bytes())["features"], 1)
        rasterio.features.rasterize([(own["geometry"], n) for n, own in features], truth.shape, dtype="int32")

    def yolo() -> None:
        lines = Path("a.txt").read_text().splitlines()
        filled(np.array(line.split()[1:], float).reshape(-1, 2) * len(truth) for line in lines)

    peers = {
        "coco.json": ("pycocotools", coco),
        "a.geojson": ("rasterio", geojson),
        "a.zip": ("roifile, OpenCV", lambda: filled(roi.coordinates() for roi in roifile.roiread("a.zip"))),
        "a.txt": ("OpenCV", yolo),
    }
    for name, peer in peers.items():
        yield Row(
            f"{truth.max():,} objects from {name}",
            lambda name=name: draw(jupyseg.read_annotations(name), result.image, result.classes, result.counted),
            *peer,
        )
    yield Row("COCO to a result's instances", lambda: jupyseg.segment(image, "coco.json", **COUNTED).instances)
    yield Row("widget, opened on COCO", lambda: _labels_in_widget(image, seeds="coco.json", objects=["nucleus"]))
    yield Row(
        "jupyseg segment IMAGE COCO",
        partial(command, "segment", "image.tif", "coco.json", *COUNT, "--instances", "a.tif"),
    )


def datasets(large: bool) -> Iterator[Row]:
    """Exports of a folder of 256×256 images whose objects are known."""
    truths = [drawn.discs((256, 256), 14, 70, seed) for seed in range(200 if large else 10)]
    Path("images").mkdir()
    paths = [Path(f"images/{number}.png") for number in range(len(truths))]
    images = list(map(photographed, truths))
    for path, image in zip(paths, images, strict=True):
        PIL.Image.fromarray(image).save(path)
    results = jupyseg.Results(map(with_objects, paths, truths), [path.name for path in paths])

    def coco() -> None:
        masks = (np.asfortranarray(truth[..., None] == np.arange(1, truth.max() + 1), np.uint8) for truth in truths)
        coded = [
            (own, pycocotools.mask.area(own), pycocotools.mask.toBbox(own))
            for own in map(pycocotools.mask.encode, masks)
        ]
        Path("peer.json").write_text(
            json.dumps(coded, default=lambda own: own.decode() if isinstance(own, bytes) else own.tolist())
        )

    def yolo() -> None:
        (folder := Path(next(folders))).mkdir()
        for path, truth in zip(paths, truths, strict=True):
            lines = []
            for number, box in enumerate(ndimage.find_objects(truth), 1):
                (ring, *_), _ = cv2.findContours(
                    np.uint8(truth[box] == number),
                    cv2.RETR_EXTERNAL,
                    cv2.CHAIN_APPROX_SIMPLE,
                    offset=(box[1].start, box[0].start),
                )
                lines.append("0 " + " ".join(f"{share:.5f}" for share in (ring.ravel() / 256).tolist()))
            (folder / f"{path.stem}.txt").write_text("\n".join(lines))
            (folder / path.name).write_bytes(path.read_bytes())

    def masks() -> None:
        (folder := Path(next(folders))).mkdir()
        for path, truth in zip(paths, truths, strict=True):
            PIL.Image.fromarray(truth.astype(np.uint16)).save(folder / path.name, compress_level=1)

    def table() -> None:
        parts = (
            measure.regionprops_table(*pair, [*MEASURES, "intensity_mean"]) for pair in zip(truths, images, strict=True)
        )
        pd.concat(map(pd.DataFrame, parts)).to_csv("peer.csv")

    def areas() -> None:
        pd.DataFrame([np.bincount(result.labels.ravel()) for result in results]).to_csv("peer.csv")

    results.save("coco.json")
    yield Row(f"{len(paths)} images as COCO", partial(results.save, "coco.json"), "pycocotools", coco)
    yield Row("as YOLO", lambda: results.save(next(folders), "yolo"), "OpenCV", yolo)
    yield Row("as instance masks", lambda: results.save(next(folders), "instances"), "Pillow", masks)
    yield Row("as a table of objects", partial(results.save, "a.csv", "objects"), "scikit-image", table)
    yield Row("as a table of areas", partial(results.save, "a.csv", "areas"), "NumPy", areas)
    widget = jupyseg.annotate("images", "coco.json", project="a.project", **COUNTED)
    widget.configure(min_size=1)  # so that the project is saved
    widget.export("widget.json")
    assert len(json.loads(Path("widget.json").read_bytes())["annotations"]) == sum(truth.max() for truth in truths)
    yield Row("widget, w.export as COCO", partial(widget.export, "widget.json"), "pycocotools", coco)
    widget.close()
    yield Row(
        "jupyseg export --coco",
        lambda: command("export", "images", "--project", "a.project", "--coco", f"{next(folders)}.json"),
    )


def network(large: bool) -> Iterator[Row]:
    image, seeds, _ = field(large)
    result, trained = jupyseg.segment(image, seeds, device="cpu"), []
    yield Row("train_network()", lambda: trained.append(result.train_network(lambda share: None)))
    stroke = partial(forest, image)
    yield Row("the network on an image", lambda: trained[0].predict(image).labels, "forest", lambda: stroke()(seeds))
    trained[0].save("network")
    yield Row("jupyseg predict NETWORK", lambda: command("predict", "network", "image.tif", "-o", next(folders)))


def volumes(large: bool) -> Iterator[Row]:
    truth = drawn.balls((128, 256, 256) if large else (32, 96, 96))
    image, seeds = photographed(truth), drawn.dabs(truth)
    seeds[np.arange(len(seeds)) != 14] = 0
    stack = {"color": "gray", "spacing": (1, 1, 1)}
    peer = None if large else partial(forest, image, channel_axis=None)  # it would need 3 GB
    yield Row(
        "a volume, from scratch",
        lambda: jupyseg.segment(image, seeds, **stack, device="cpu").labels,
        "forest",
        peer and (lambda: peer()(seeds)),
    )
    yield Row(
        "with its objects",
        lambda: jupyseg.segment(image, seeds, **stack, **COUNTED).instances,
        "forest, watershed",
        peer and (lambda: split(peer()(seeds) == 2, 4)),
    )
    result = with_objects(image, truth, **stack)
    yield Row(
        "their table",
        result.objects,
        "scikit-image",
        partial(measure.regionprops_table, truth, image, [*MEASURES[:3], "intensity_mean"]),
    )

    def mesh(path: str) -> None:
        padded, parts = np.pad(truth, 1), []
        for number, box in enumerate(ndimage.find_objects(padded), 1):
            corner = np.array([side.start - 1 for side in box])
            vertices, faces, *_ = measure.marching_cubes(np.pad(padded[box] == number, 1), 0.5)
            parts.append(trimesh.Trimesh(vertices + corner, faces, process=False))
        trimesh.util.concatenate(parts).export(path)

    for suffix in ("ply", "stl", "obj"):
        yield Row(
            f"{truth.max()} meshes as .{suffix}",
            partial(result.save, f"a.{suffix}"),
            "scikit-image, trimesh",
            partial(mesh, f"peer.{suffix}"),
        )
    for name, planes in (("image.tif", image), ("seeds.tif", seeds)):
        tifffile.imwrite(name, planes, imagej=True, metadata={"axes": "ZYX"})
    yield Row(
        "jupyseg segment --mesh", partial(command, "segment", "image.tif", "seeds.tif", *COUNT, "--mesh", "a.ply")
    )


def tracks(large: bool) -> Iterator[Row]:
    from jupyseg.objects.tracking import tracked

    first = np.pad(drawn.discs((512, 400), 14, 70), ((0, 0), (0, 112)))
    truth = np.stack(
        [
            np.roll(first, time, 1) + first.max() * time * (np.roll(first, time, 1) > 0)
            for time in range(100 if large else 10)
        ]
    )
    clip, seeds = photographed(truth), np.zeros(truth.shape, np.uint8)
    seeds[0] = drawn.dabs(first)

    def link() -> None:
        tables = (
            measure.regionprops_table(frame - frame[frame > 0].min() + 1, properties=["centroid"])
            for frame in np.where(truth > 0, truth, -(1 << 30))
        )
        for before, after in pairwise(np.column_stack(list(table.values())) for table in tables):
            optimize.linear_sum_assignment(spatial.distance.cdist(before, after))

    yield Row(
        f"{len(clip)} frames, to their tracks", lambda: jupyseg.segment(clip, seeds, time_axis=0, **COUNTED).tracks
    )
    yield Row(f"linking {truth.max():,} objects", partial(tracked, truth[:, None], (1, 1)), "scikit-image, SciPy", link)
    for name, planes in (("image.tif", clip), ("seeds.tif", seeds)):
        tifffile.imwrite(name, planes, imagej=True, metadata={"axes": "TYX"})
    yield Row(
        "jupyseg segment --tracks", partial(command, "segment", "image.tif", "seeds.tif", *COUNT, "--tracks", "a.tif")
    )


def main() -> None:
    parts = {part.__name__: part for part in (objects, select, guesses, imports, datasets, network, volumes, tracks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    arguments = parser.parse_args()
    for name in arguments.parts:
        for size in arguments.sizes:
            print(f"\n{name}, {size}", flush=True)
            with TemporaryDirectory() as folder, chdir(folder):
                compare(parts[name](size == "large"), cpu_time if arguments.cpu_time else perf_counter)


if __name__ == "__main__":
    main()
