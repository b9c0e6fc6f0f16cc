"""Marks belong to a picture, not to a file name, a folder or a place in a list."""

import os
import shutil
from pathlib import Path

import dask.array
import numpy as np
import PIL.Image
import pytest
import zarr

from jupyseg.image import as_image
from jupyseg.project.raster import Raster
from jupyseg.project.state import Layer
from jupyseg.session import catalogue, digests, gallery
from jupyseg.session.digests import picture_digest

both_projects = pytest.mark.parametrize("project", [True, "named.project"])


@both_projects
def test_marks_and_done_follow_a_renamed_file_and_not_its_name(annotate, picture, seeds, rows, act, project):
    picture(0, "day/1.png")
    w = annotate("day", project=project)
    w.seeds = [seeds(3)]
    act(w, "done", image=0, done=True)
    annotate.restart()
    Path("day/1.png").rename("day/2.png")
    picture(1, "day/1.png")
    Path("day").rename("monday")
    w = annotate("monday", project=project)
    assert rows(w) == [[], [3]] and w.done == [False, True]
    assert w.notices == ["Your earlier marks were restored."]


def test_two_folders_with_the_same_names_in_one_project_stay_apart(annotate, picture, seeds, rows):
    picture(0, "day1/001.png"), picture(1, "day2/001.png")
    annotate("day1", project="all.project").seeds = [seeds(3)]
    w = annotate("day2", project="all.project")
    assert rows(w) == [[]] and w.notices == ["This project also keeps the marks of 1 image not shown here."]
    w.seeds = [seeds(4)]
    w.seeds = [None]
    assert rows(annotate("day1", project="all.project")) == [[3]]


@both_projects
def test_marks_follow_through_lists_and_formats(annotate, picture, seeds, rows, project):
    picture(0, "day/a.png"), picture(1, "elsewhere/b.tif")
    annotate(["day/a.png"], project=project).seeds = [seeds(3)]
    annotate.restart()
    w = annotate([picture(2), "elsewhere/b.tif", "day/a.png"], project=project)
    assert rows(w) == [[], [], [3]]
    w.seeds = [seeds(5), seeds(4), seeds(3)]
    annotate.restart()
    picture(2, "converted.bmp")
    assert [rows(annotate(one, project=project)) for one in (picture(1), "converted.bmp")] == [[[4]], [[5]]]


def test_images_painted_apart_bring_their_marks_and_classes_to_a_list(annotate, picture, seeds, rows):
    annotate(picture(0), classes=["dark", "light"]).seeds = seeds(3)
    alone = annotate(picture(1), classes=["light", "dark"])
    alone.seeds = (3 - seeds(4, 5)) % 3
    both = annotate([picture(0), picture(1)], classes=["dark", "light"])
    assert (both.seeds[1] == seeds(4, 5)).all() and rows(alone) == [[4, 5]]
    both.seeds = [seeds(3), seeds(4, 6)]
    annotate.restart()
    assert (annotate(picture(1), classes=["dark", "light"]).seeds == seeds(4, 6)).all()


def test_strokes_on_one_picture_in_two_open_projects_are_all_kept(annotate, picture, seeds, rows):
    alone, both = annotate(picture(0)), annotate([picture(0), picture(1)])
    alone.seeds, both.seeds = seeds(3), [seeds(4), None]
    annotate.restart()
    assert rows(annotate(picture(0))) == [[3, 4]]


def test_copies_of_one_picture_keep_their_own_marks(annotate, picture, seeds, rows):
    picture(0, "day/b.png"), picture(0, "day/c.png")
    annotate("day").seeds = [None, seeds(3)]
    picture(0, "day/a.png")
    assert rows(annotate("day")) == [[], [], [3]]
    annotate([picture(1)] * 2).seeds = [None, seeds(4)]
    annotate.restart()
    assert rows(annotate([picture(1)] * 2)) == [[], [4]]


@both_projects
@pytest.mark.parametrize("source", ["day", "day/a.png"])
def test_marks_are_kept_aside_and_offered_when_the_pixels_change(annotate, picture, seeds, rows, project, source):
    picture(0, "day/a.png")
    annotate(source, project=project).seeds = [seeds(3)] if source == "day" else seeds(3)
    annotate.restart()
    picture(1, "day/a.png")
    w = annotate(source, project=project)
    assert rows(w) == [[]] and "a.png may have changed" in " ".join(w.notices) and len(w.notices) == 1
    w.restore_marks()
    assert rows(w) == [[3]] and not w.notices
    w.undo()
    assert rows(w) == [[]] and len(w.notices) == 1
    picture(0, "day/a.png")
    assert rows(annotate(source, project=project)) == [[3]]


def test_marks_without_an_image_are_counted(annotate, picture, seeds):
    for n in range(3):
        picture(n, f"day/{n}.png")
    annotate("day").seeds = [seeds(1), seeds(2), None]
    Path("day/0.png").unlink()
    PIL.Image.fromarray(picture(1)[:20]).save("day/1.png")
    assert annotate("day").notices == ["This project also keeps the marks of 2 images not shown here."]


def test_a_file_replaced_while_the_widget_is_open_gets_no_marks_or_labels(annotate, picture, seeds):
    picture(0, "day/a.png"), picture(1, "day/b.png")
    w = annotate("day")
    w.seeds = [seeds(1), seeds(2)]
    picture(2, "new.png")
    Path("new.png").replace("day/a.png")
    with pytest.warns(UserWarning, match=r"a\.png has changed"):
        assert [path.name for path in w.export("out")] == ["b-labels.png"]
    assert any("marks on a.png are not used" in text for text in w.notices)


def test_a_large_folder_is_not_read_to_find_its_marks(annotate, picture, seeds, monkeypatch):
    for n in range(20):
        picture(n, f"day/{n}.png")
    monkeypatch.setattr(catalogue, "_FEW_BYTES", 0)
    monkeypatch.setattr(gallery, "_SETTLED", -1)
    read = []
    monkeypatch.setattr(gallery, "picture_digest", lambda image: read.append(image.name) or picture_digest(image))

    def reads():
        annotate.restart()
        read.clear()
        assert annotate("day").session.inputs().solvable
        return sorted(read)

    annotate("day").seeds = [seeds(1), seeds(2), *[None] * 18]
    assert sorted(read) == ["0.png", "1.png"] and reads() == []
    Path("day/1.png").rename("day/renamed.png")
    assert reads() == ["renamed.png"]
    Path("day/renamed.png").unlink()
    assert len(reads()) == 18 and reads() == []


def test_a_remembered_digest_is_not_trusted_after_a_write_that_keeps_size_and_time(
    annotate, picture, seeds, rows, monkeypatch
):
    monkeypatch.setattr(gallery, "_SETTLED", -1)
    picture(0, "day/a.bmp")
    before = Path("day/a.bmp").stat()
    annotate("day").seeds = [seeds(3)]
    annotate.restart()
    picture(1, "day/a.bmp")
    os.utime("day/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rows(annotate("day")) == [[]]


def test_a_digest_depends_on_the_pixels_alone_and_never_changes(picture, monkeypatch):
    grey = picture(0)
    colour = np.dstack([grey, picture(1), picture(2)])
    opaque = np.full_like(grey, 255)
    greys = [grey, np.dstack([grey] * 3), np.dstack([grey] * 3 + [opaque]), np.ma.masked_less(grey, 50)]
    greys += [dask.array.from_array(grey, (7, 9)), as_image(grey, spacing=0.5)]
    colours = [colour, as_image(colour, color="channels"), as_image(np.moveaxis(colour, 2, 0), channel_axis=0)]
    for band in (1 << 26, 100):
        monkeypatch.setattr(digests, "_BAND_BYTES", band)
        assert {picture_digest(as_image(image)) for image in greys} == {"22a061e218cca1b6"}
        assert {picture_digest(as_image(image)) for image in colours} == {"dc3aae3df4cf7e80"}


def blank_but_for(row, path=None):
    array = zarr.create_array(path or {}, shape=(9000, 9000), chunks=(1000, 1000), dtype="u1")
    array[row, 1] = 9
    return array


def test_large_images_that_differ_in_one_pixel_are_told_apart(tmp_path, monkeypatch):
    def differ(make):
        return picture_digest(as_image(make(1))) != picture_digest(as_image(make(2)))

    assert differ(blank_but_for)
    monkeypatch.setattr(digests, "_READ_WHOLE", 0)
    monkeypatch.setattr(digests, "_COMPUTED_WHOLE", 0)
    assert differ(lambda row: blank_but_for(row, tmp_path / f"{row}.zarr"))
    assert differ(lambda row: dask.array.from_zarr(tmp_path / f"{row}.zarr"))


def test_a_20_gb_store_keeps_its_marks_when_moved_and_offers_them_when_written_to(annotate, act, monkeypatch):
    monkeypatch.setattr("jupyseg.session.engine.Engine.start", lambda *arguments: None)
    monkeypatch.setattr(digests, "_SMALL_STORE", 0)
    zarr.create_array("big.zarr", shape=(142_000, 142_000), chunks=(1024, 1024), dtype="u1")[5, 5] = 1
    paint = {"value": 1, "name": "class 1", "color": "#e69f00"}
    act(annotate("big.zarr"), "brush", image=0, slice=0, points=[[9, 9]], radius=1, gesture="g", paint=paint)
    annotate.restart()
    shutil.move("big.zarr", "moved.zarr")
    assert annotate("moved.zarr").notices == ["Your earlier marks were restored."]
    annotate.restart()
    zarr.open_array("moved.zarr")[9, 141_000] = 1
    (notice,) = annotate("moved.zarr").notices
    assert "kept aside" in notice


def test_every_layer_follows_its_picture_into_another_project(annotate, picture, seeds):
    pins, w = Layer("pins", "int32"), annotate(picture(1), classes=["b", "a"])
    annotate([picture(0), picture(2)], classes=["a", "b"]).seeds = [seeds(1), seeds(2)]
    with w.session.editing():
        raster = Raster.of(seeds(3).astype(np.int32))
        w.session.change(w.session.state.with_raster(pins, w.session.annotations.catalogue.key(0), raster), "pinning")
    annotate.restart()
    w = annotate([picture(0), picture(1), picture(2)])
    assert w.session.annotations.layers(1) == {pins: raster}


@both_projects
@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_of_changes_loses_a_mark_or_puts_it_on_another_picture(
    annotate, picture, seeds, rows, act, monkeypatch, project, seed
):
    rng = np.random.default_rng(seed)
    if seed % 2:  # as for a large folder, whose digests are remembered
        monkeypatch.setattr(catalogue, "_FEW_BYTES", 0)
        monkeypatch.setattr(gallery, "_SETTLED", -1)
    folders, files, marked, done = [Path("one"), Path("two")], {}, {}, set()

    def write(path, n):
        path.parent.mkdir(exist_ok=True)
        picture(n, "draft.png")
        Path("draft.png").replace(path)
        files[path] = n

    def pick(options):
        options = sorted(options)
        return options[rng.integers(len(options))]

    def free_path():
        return pick({folder / f"{n}.png" for folder in folders for n in range(6)} - files.keys())

    def reopen():
        if rng.random() < 0.6:
            annotate.restart()
        if rng.random() < 0.4:
            folder = pick(files).parent
            source, paths = folder, sorted(path for path in files if path.parent == folder)
        else:
            paths = [sorted(files)[i] for i in rng.permutation(len(files))[: rng.integers(1, 5)]]
            source = [picture(files[path]) if rng.random() < 0.3 else path for path in paths]
        names = ["dark", "light"][:: rng.choice([1, -1])]
        w, shown = annotate(source, classes=names, project=project), [files[path] for path in paths]
        for n, own in zip(shown, w.seeds, strict=True):
            expected = seeds(*marked.get(n, ()))
            assert (own == (expected if names[0] == "dark" else (3 - expected) % 3)).all()
        assert w.done == [n in done for n in shown]
        return w, shown

    for n in range(4):
        write(free_path(), n)
    moves = ["paint", "erase", "done", "move", "swap", "replace", "rename folder", "export"]
    for step, move in enumerate(rng.choice(moves, 50, p=[0.3, 0.08, 0.08, 0.14, 0.1, 0.1, 0.06, 0.14])):
        w, shown = reopen()
        index = int(rng.integers(len(shown)))
        n, row = shown[index], int(rng.integers(25))
        if move in ("paint", "erase"):
            row = pick(marked[n]) if move == "erase" and marked.get(n) else row
            before = set(marked.setdefault(n, set()))
            (marked[n].add if move == "paint" else marked[n].discard)(row)
            done -= {n} if marked[n] != before else set()
            for name, cols in [("dark", (2, 8)), ("light", (30, 36))]:
                paint = next(c._asdict() for c in w.classes if c.name == name) if move == "paint" else None
                track = {"points": [[row, col] for col in cols], "radius": 0, "slice": 0}
                act(w, "brush", image=index, gesture=f"{step}{name}", paint=paint, **track)
        elif move == "done" and any(marked.get(n) for n in shown):
            act(w, "done", image=index, done=True)
            done.add(n)
        elif move == "move":
            write(free_path(), files[old := pick(files)])
            old.unlink(), files.pop(old)
        elif move == "swap":
            one, other = pick(files), pick(files)
            for path, number in [(one, files[other]), (other, files[one])]:
                write(path, number)
        elif move == "replace":  # by a new picture, or by one that was replaced earlier
            write(pick(files), pick(set(range(12)) - set(files.values())))
        elif move == "rename folder" and folders[0].exists():
            old, folders[0] = folders[0], folders[0].rename(f"folder{step}")
            files = {folders[0] / path.name if path.parent == old else path: n for path, n in files.items()}
        elif move == "export" and any(marked.get(n) for n in shown):
            written = w.export(pick([*folders, Path("out")]))
            assert len(set(written)) == len(shown)
            for path, labels in zip(written, w.labels, strict=True):
                assert (np.asarray(PIL.Image.open(path)) == labels).all()
    annotate.restart()
    assert rows(annotate([picture(n) for n in range(12)], project=project)) == [
        sorted(marked.get(n, ())) for n in range(12)
    ]


def test_one_image_of_a_folder_opened_alone_costs_the_others_nothing(annotate, picture, seeds, act):
    picture(0, "day/a.png"), picture(1, "day/b.png")
    w = annotate("day")
    w.seeds, w.skipped = [seeds(3), seeds(4)], [True, False]
    alone = annotate("day/a.png")
    assert alone.labels.max() == 2  # it is skipped only in a list
    act(alone, "delete_class", value=2)
    assert alone.seeds.max() == 1 and "“class 2” stays" in alone.notices[0]
    act(alone, "start_over")
    assert not w.seeds[0].any() and (w.seeds[1] == seeds(4)).all()
