"""`jupyseg export` hands over what the widget has."""

import json
from pathlib import Path

import numpy as np

import jupyseg
from jupyseg.cli import main


def test_export_writes_the_widgets_results_or_only_the_done_ones(annotate, act, picture, seeds, capsys):
    def run(command, status=0):
        assert main(command.split()) == status
        return "".join(capsys.readouterr())

    for n in range(4):
        picture(n, f"in/{n}.png")
    assert "No project here" in run("export in --coco c.json", status=1)
    run("export in --project in/0.png --coco c.json", status=1)
    assert Path("in/0.png").exists()
    w = annotate("in", classes=["dark", "light"])
    w.seeds, w.skipped = [seeds(5), None, None, None], [False, False, False, True]
    assert "No image is marked as done" in run("export in --done --coco c.json", status=1)
    act(w, "done", image=1, done=True)
    labels = w.labels
    annotate.restart()

    assert "1 of 4" in run("export in --done --coco c.json --classes light")
    coco = json.loads(Path("c.json").read_text())
    assert [own["file_name"] for own in coco["images"]] == ["1.png"]
    assert sum(own["area"] for own in coco["annotations"]) == (labels[1] == 2).sum()
    assert "3 of 4" in run(
        f"export in --project {next(Path('.jupyseg').glob('*.project'))} -o out --format npy --areas a.csv"
    )
    np.testing.assert_array_equal([jupyseg.read_image(path) for path in sorted(Path("out").glob("*.npy"))], labels[:3])
