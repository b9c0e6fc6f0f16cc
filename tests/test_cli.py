"""The command line, run as a user would run it."""

import json
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
import zarr

import jupyseg
from jupyseg.cli import main, options
from jupyseg.io.readers.outputs import LEDGER as NAME
from jupyseg.settings import Settings


def photo(shift=0):
    pixels = np.random.default_rng(shift).integers(0, 30, (40, 56, 3), np.uint8)
    pixels[10:25, 10 + shift : 25 + shift] += np.array([200, 90, 20], np.uint8)
    return pixels


def put(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(name)


def get(name):
    with PIL.Image.open(name) as picture:
        return np.array(picture)


def files(folder="."):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def visible(folder):
    return sorted(path.name for path in Path(folder).iterdir() if path.name != NAME)


SEEDS = np.zeros((40, 56), np.uint8)
SEEDS[35, 5:50], SEEDS[15:20, 13:22] = 1, 4


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("photo.png", photo())
    put("seeds.png", SEEDS)
    put("mask.png", np.uint8(255) * (SEEDS == 4))
    model = jupyseg.segment(photo(), SEEDS).model
    model.save("model")
    return model


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main(command.split()) == status, capsys.readouterr()
        return "".join(capsys.readouterr())

    return run


def test_segment_writes_what_python_returns(run):
    run(
        "segment photo.png seeds.png -o out/labels.png --areas a.csv --objects o.csv --polygons p.json --model m "
        "--classes 1=ground 4=tile --smoothness 2 --spacing 0.5"
    )
    result = jupyseg.segment(photo(), SEEDS, classes={1: "ground", 4: "tile"}, smoothness=2, spacing=0.5)
    np.testing.assert_array_equal(get("out/labels.png"), result.labels)
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), result.areas())
    assert json.loads(Path("p.json").read_text()) == json.loads(json.dumps(result.polygons()))
    assert len(pd.read_csv("o.csv")) == len(result.objects())
    assert jupyseg.load_model("m").fingerprint == result.model.fingerprint


def test_segment_takes_a_mask_and_a_scale(run):
    inside = np.indices(SEEDS.shape)[1] < 45
    put("inside.png", inside)
    run("segment photo.png seeds.png -o a.png --mask inside.png --scale 0.5")
    np.testing.assert_array_equal(get("a.png"), jupyseg.segment(photo(), SEEDS, mask=inside, scale=0.5).labels)
    assert not get("a.png")[~inside].any()


def test_objects_are_counted_with_limits_and_pins_and_the_model_carries_them(run):
    pins = np.zeros(SEEDS.shape, np.uint16)
    pins[10:25, 10:17], pins[10:25, 17:25] = 300, 4
    put("pins.png", pins)
    command = "segment photo.png seeds.png -o a.png --classes 1=ground 4=tile --count tile --objects o.csv --model m"
    run(f"{command} --pins pins.png --instances i.tif --rois r.zip")
    assert pd.read_csv("o.csv")[["class", "pixels"]].values.tolist() == [["tile", 105], ["tile", 120]]
    np.testing.assert_array_equal(tifffile.imread("i.tif"), (pins == 300) + 2 * (pins == 4))
    run(f"{command} --pins pins.png --min-size 110 --exclude-border")
    assert pd.read_csv("o.csv")["pixels"].tolist() == [120]
    put("edge.png", np.roll(photo(), -10, axis=0))
    run("predict m photo.png edge.png -o out --what yolo --objects all.csv")
    assert pd.read_csv("all.csv")[["image", "class"]].values.tolist() == [["photo.png", "tile"]]
    assert [len(Path("out/labels/train", name).read_text().splitlines()) for name in ("photo.txt", "edge.txt")] == [
        1,
        0,
    ]
    assert files("out")["out/images/train/edge.png"] == Path("edge.png").read_bytes() and "data.yaml" in visible("out")


def test_segment_takes_a_pattern_and_a_folder_of_seeds(run):
    for shift in (0, 9):
        put(f"in/{shift}.png", photo(shift))
    put("marks/0_seeds.png", SEEDS)
    Path("in/5.png").write_text("no image")
    output = run("segment in/*.png marks -o out --areas out/a.csv --model m --smoothness 2", status=1)
    assert "1 of 3 images failed" in output and visible("out") == ["0.png", "9.png", "a.csv", "a.csv.json"]
    results = jupyseg.segment([photo(), photo(9)], [SEEDS, None], smoothness=2)
    np.testing.assert_array_equal(get("out/9.png"), results[1].labels)
    assert json.loads(Path("out/a.csv.json").read_text())["settings"]["smoothness"] == 2


def test_segment_saves_the_network_when_asked(run, monkeypatch):
    pytest.importorskip("torch")
    other = jupyseg.segment(photo(), SEEDS, smoothness=3).model
    monkeypatch.setattr(jupyseg.Result, "train_network", lambda result: other)  # which has its own, slow test
    run("segment photo.png seeds.png --model m --train-network")
    assert jupyseg.load_model("m").fingerprint == other.fingerprint


def test_predict_adapts_unless_told_not_to(run, model):
    put("dim.png", photo(4) // 2)
    for flag, adapt in (("", True), ("--no-adapt", False)):
        assert "1 written" in run(f"predict model dim.png --areas a.csv {flag}")
        expected = model.predict("dim.png", adapt=adapt).adaptation
        assert pd.read_csv("a.csv")["adaptation"][0] == pytest.approx(expected) and bool(expected) == adapt


def test_every_setting_is_an_option():
    assert {field.name for field in fields(Settings)} <= {*options._SETTINGS, *options._READING}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("segment photo.png seeds.png -o photo.png", "overwrite the input photo.png"),
        ("segment photo.png seeds.png -o a.png --model ./seeds.png", "overwrite the input seeds.png"),
        ("segment photo.png seeds.png -o mask.png --mask mask.png", "overwrite the input mask.png"),
        ("segment photo.png seeds.png -o a.png --overlay a.png", "Two outputs"),
        ("segment photo.png seeds.png -o a.png --areas a.txt", "end the name in .csv"),
        ("segment gone.png seeds.png -o a.png", "no file gone.png"),
        ("segment seeds.png photo.png -o a.png", "photo.png is in RGB colour"),
        ("segment photo.png mask.png -o a.png", "mask.png marks one class only (255)"),
        ("segment photo.png seeds.png -o a.png --method best", "method"),
        ("segment photo.png seeds.png -o a.png --train-network", "with --model FILE"),
        ("segment photo.png seeds.png -o a.png --column kind", "seeds.png is none"),
        ("predict photo.png photo.png -o out", "not a jupyseg model"),
        ("predict model photo.png -o out --format jpg", "end the name in"),
        ("predict model photo.png", "Say where to write"),
        ("predict model photo.png --areas a.csv --what overlay", "Say where to write"),
        ("predict model photo.png --areas a.csv --objects a.csv", "Two outputs"),
        ("predict model photo.png --areas a.csv --classes tile", "no class 'tile'. The classes are 1"),
        ("predict model photo.png -o out --classes 4", "labels always hold every class"),
        ("predict model photo.png -o out --what cutout", "needs the classes"),
        ("predict model photo.png -o out --validation 0.2", "takes no options, but got validation"),
        ("predict model photo.png -o seeds.png", "is a file"),
        ("lab gone.png", "no file gone.png"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(run, command, message):
    before = files()
    output = run(command, status=1)
    assert message in output and output.count("\n") == 1
    assert files() == before


def test_predict_goes_on_past_bad_files(run, model):
    put("in/é 1.PNG", photo(5))
    tifffile.imwrite("in/stack.tif", np.stack([photo(1), photo(2)]))
    zarr.save_array("in/store.zarr", photo(9))
    tifffile.imwrite("in/five.tif", np.zeros((5, 40, 56), np.uint8), metadata={"axes": "CYX"})
    Path("in/cut.png").write_bytes(Path("photo.png").read_bytes()[:900])
    output = run("predict model in gone.jpg -o out", status=1)
    assert all(text in output for text in ("cut.png", "gone.jpg", "5 channels", "3 written", "3 failed", "6/6"))
    assert visible("out") == ["stack.tif", "store.zarr", "é 1.png"]
    np.testing.assert_array_equal(get("out/é 1.png"), model.predict(photo(5)).labels)
    np.testing.assert_array_equal(tifffile.imread("out/stack.tif"), model.predict("in/stack.tif").labels)
    np.testing.assert_array_equal(zarr.open("out/store.zarr/0", mode="r"), model.predict(photo(9)).labels)
    assert "0 written, 3 skipped" in run("predict model in -o out", status=1)


def test_predict_resumes_only_what_still_matches(run):
    for shift in range(3):
        put(f"in/{shift}.bmp", photo(shift))
    command = "predict model in -o out"
    assert "3 written" in run(command)
    assert "0 written, 3 skipped" in run(command)

    stamp = Path("in/0.bmp").stat().st_mtime_ns
    put("in/0.bmp", photo(20))  # the same size and time, but other pixels
    os.utime("in/0.bmp", ns=(stamp, stamp))
    Path("out/1.png").write_bytes(b"damaged")
    Path("out/.0123abcd.1.png.part").touch()
    with Path("out", NAME).open("a") as ledger:
        ledger.write('\n{"output": "2.p')  # as a killed run leaves it
    assert "2 written, 1 skipped" in run(command)
    assert get("out/0.png")[17, 37] == 4

    jupyseg.segment(photo(), SEEDS, smoothness=3).model.save("model")
    for changed in (command, f"{command} --spacing 2", f"{command} --spacing 2 --force"):
        assert "3 written" in run(changed)
    assert visible("out") == ["0.png", "1.png", "2.png"]


@pytest.mark.parametrize("folder", ["out", "in"])
@pytest.mark.parametrize("options", ["", "--force", "--spacing 2"])
def test_predict_keeps_a_corrected_output_and_says_so(run, folder, options):
    put("in/a.bmp", photo(1))
    put("in/b.bmp", photo(2))
    run(f"predict model in -o {folder}")
    run(f"predict model in -o {folder} --what areas")
    put(f"{folder}/a.png", np.full((40, 56), 4, np.uint8))
    with Path(folder, "a.csv").open("a") as table:
        table.write("checked by hand")
    corrected = {name: Path(folder, name).read_bytes() for name in ("a.png", "a.csv")}
    for name, what in (("a.png", "labels"), ("a.csv", "areas")):
        output = run(f"predict model in -o {folder} --what {what} {options}")
        assert f"{name}, which was changed" in output and "1 kept as corrected" in output
        assert Path(folder, name).read_bytes() == corrected[name]
    assert set(visible(folder)) - {"a.bmp", "b.bmp"} == {"a.png", "b.png", "a.csv", "b.csv"}
    Path(folder, "a.png").unlink()
    assert "kept" not in run(f"predict model in -o {folder} {options}")
    assert get(f"{folder}/a.png")[0, 0] == 1


@pytest.mark.parametrize("step", ["jupyseg.io.writers.ledger.Ledger.publish", "shutil.move"])
def test_an_interrupted_run_leaves_nothing_that_looks_corrected(run, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    run("predict model photo.png -o out")
    put("photo.png", photo(20))
    with monkeypatch.context() as patch:
        patch.setattr(step, interrupt)
        run("predict model photo.png -o out", status=130)
    assert visible("out") == ["photo.png"]
    assert "1 written" in run("predict model photo.png -o out")
    assert get("out/photo.png")[17, 37] == 4


def test_predict_sees_a_change_in_a_file_beside_the_input(run):
    for east in (15, 45):
        Path("photo.pgw").write_text(f"30\n0\n0\n-30\n{east}\n-15\n")
        assert "1 written" in run("predict model photo.png -o out")
        assert "1 skipped" in run("predict model photo.png -o out")
        assert jupyseg.read_image("out/photo.png").geo.transform[2] == east - 15


def test_predict_names_what_a_folder_leaves_out(run):
    put("in/a.png", photo())
    for name in ("b.heic", "a.prj", ".hidden", "Thumbs.db"):
        Path("in", name).touch()
    Path("in/link.png").symlink_to("gone.png")
    output = run("predict model in -o out", status=1)
    assert [line.split()[3] for line in output.splitlines() if "Passed over" in line] == [f"{Path('in/b.heic')},"]
    assert "link.png" in output and "1 written" in output


def test_inputs_with_one_stem_get_their_own_outputs(run, model):
    sources = {"x/a.png": 0, "x/a.bmp": 10, "y/A.png": 20, "z/a.png": 30}
    for name, shift in sources.items():
        put(name, photo(shift))
    run("predict model x y x/a.png -o out")
    run("predict model z -o out")
    assert "4 skipped" in run("predict model z y x -o out")
    found = {get(Path("out", name)).tobytes() for name in visible("out")}
    assert found == {model.predict(name).labels.tobytes() for name in sources} and len(found) == 4


def test_predicting_into_the_input_folder_overwrites_nothing(run):
    put("in/a.png", photo(1))
    put("in/b.bmp", photo(2))
    put("in/b.png", photo(3))
    before = files("in")
    run("predict model in/a.png in/b.bmp -o in")
    assert "1 written, 2 skipped" in run("predict model in -o in")
    assert files("in").items() >= before.items()
    assert len(visible("in")) == 6


def test_predict_writes_other_exports(run, model):
    run("predict model photo.png -o out --what objects")
    run("predict model photo.png -o out --what probabilities --format npy")
    assert pd.read_csv("out/photo.csv")["pixels"].sum() == 40 * 56
    np.testing.assert_array_equal(np.load("out/photo.npy"), model.predict(photo()).probabilities)


def test_predict_writes_pythons_tables_and_resumes_them(run, model):
    names = ["a/1.png", "a/2.png", "a/10.png", "b/1.png"]
    for shift, name in enumerate(names):
        put(f"in/{name}", photo(5 * shift))
    Path("in/b/bad.png").write_text("no image")
    command = "predict model in -r -o out --areas in/a.csv --objects o.csv --coco c.json --classes 4"
    assert "4 written, 0 skipped as up to date, 1 failed" in run(command, status=1)
    results = jupyseg.Results([model.predict(f"in/{name}") for name in names], names)
    results.save("python/a.csv", "areas", classes=4)
    results.save("python/o.csv", classes=4)
    results.save("python/c.json", classes=4)
    written = {path: Path(path).read_bytes() for path in ("in/a.csv", "o.csv", "c.json")}
    assert all(content == Path("python", Path(path).name).read_bytes() for path, content in written.items())
    np.testing.assert_array_equal(get("out/b/1.png"), results[3].labels)
    record = json.loads(Path("o.csv.json").read_text())
    assert (record["models"][0]["fingerprint"], list(record["failed"])) == (model.fingerprint, ["b/bad.png"])

    Path("in/b/bad.png").unlink()
    Path("o.csv").unlink()
    next(Path(".c.json.parts").glob("[!.]*.json")).write_text("{")
    output = run(command)
    assert "Passed over" not in output and ("1 written, 3 skipped" in output)
    assert all(content == Path(path).read_bytes() for path, content in written.items())

    put("in/a/2.png", photo(30))
    Path("in/a/10.png").unlink()
    assert "1 written, 2 skipped" in run(command)
    assert pd.read_csv("o.csv")[["image", "centroid_col"]].round().values.tolist() == [
        ["a/1.png", 17], ["a/2.png", 47], ["b/1.png", 32],
    ]  # fmt: skip
    Path("o.csv").write_text("edited")
    assert "o.csv was changed" in run(command, status=1)


def test_predict_takes_a_pattern_and_never_its_own_outputs(run):
    for name in ("in/x/a.png", "in/y/a.png", "in/y/b.bmp"):
        put(name, photo())
    for tally in ("2 written, 0 skipped", "0 written, 2 skipped"):
        assert tally in run("predict model in/**/*.png -o in/out")
    assert (visible("in/out/x"), visible("in/out/y")) == (["a.png"], ["a.png"])
    assert "No image matches in/*.tif" in run("predict model in/*.tif in/x -o out", status=1)


def test_lab_opens_a_notebook_and_keeps_the_users_changes(run, monkeypatch):
    launched = []
    monkeypatch.setattr("jupyterlab.labapp.main", launched.append)
    put("it's/photo.png", photo())
    run("lab photo.png --port=8999")
    notebook = nbformat.read("jupyseg-photo.ipynb", 4)
    nbformat.validate(notebook)
    notebook.cells.append(nbformat.v4.new_code_cell("mine"))
    nbformat.write(notebook, "jupyseg-photo.ipynb")
    for command in ("lab photo.png", "lab it's/photo.png", "lab it's", "lab"):
        run(command)
    assert nbformat.read("jupyseg-photo.ipynb", 4).cells[-1].source == "mine"
    assert launched == [
        ["jupyseg-photo.ipynb", "--port=8999"],
        *([f"jupyseg{end}.ipynb"] for end in ("-photo", "-photo-2", "-it's", "")),
    ]


def test_help_loads_no_engine():
    command = [sys.executable, "-X", "importtime", "-m", "jupyseg", "predict", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--scheduler" in done.stdout and "numpy" not in done.stderr
