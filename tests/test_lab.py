"""What `jupyseg lab` hands to JupyterLab."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from jupyseg.cli import main


@pytest.fixture
def launched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIL.Image.fromarray(np.eye(8, dtype=np.uint8)).save("photo.png")
    monkeypatch.setattr("jupyterlab.labapp.main", (calls := []).append)
    return calls


@pytest.mark.parametrize(
    "command",
    [
        "--port 57299",
        "--port 57299 photo.png",
        "photo.png --port 57299 --no-browser",
        "--no-browser photo.png",
        "-y --allow-root photo.png --ServerApp.port_retries 0",
        "--port=57299 photo.png",
    ],
)
def test_an_options_value_is_not_taken_for_the_image(launched, command):
    assert main(["lab", *command.split()]) == 0
    notebook = "jupyseg-photo.ipynb" if "photo" in command else "jupyseg.ipynb"
    assert launched == [[notebook, *command.replace("photo.png", "").split()]]


def test_two_images_are_refused(launched, capsys):
    assert main(["lab", "photo.png", "other.png"]) == 1
    assert not launched and "one image or one folder" in capsys.readouterr().err


def test_the_clone_does_not_make_es_modules_of_jupyterlabs_scripts():
    """Node reads the nearest package.json above a script: ours, for the yarn.js in the README's .venv."""
    assert "type" not in json.loads((Path(__file__).parents[1] / "package.json").read_text())
