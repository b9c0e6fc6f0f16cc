"""What a stroke asks of the GPU: each kernel, graph and array operation is a launch, and each download a wait."""

import numpy as np
import PIL.Image
import pytest
from skimage import data

import jupyseg


def photo(rows, cols):
    seeds = np.zeros((rows, cols), np.uint8)
    for value, top, bottom, left in [(1, 0.15, 0.33, 0.42), (2, 0.55, 0.85, 0.2), (3, 0.05, 0.45, 0.65)]:
        seeds[int(top * rows) : int(bottom * rows), int(left * cols) : int(left * cols) + 9] = value
    return np.asarray(PIL.Image.fromarray(data.astronaut()).resize((cols, rows))), seeds


def spots(rows, cols):
    y, x = np.ogrid[:rows, :cols]
    inside = (y % 24 - 12) ** 2 + (x % 24 - 12) ** 2 < 30
    seeds = np.zeros((rows, cols), np.uint8)
    seeds[24, 20:200], seeds[36, 33:40], seeds[60, 57:64] = 1, 2, 2
    noise = np.random.default_rng(0).integers(30, size=inside.shape, dtype=np.uint8)
    return inside * np.uint8(120) + noise, seeds


def stroke(host, image, seeds):
    """The counts from new seeds to all labels, and whether the image was taken for a scene."""
    segmenter = jupyseg.Segmenter(image, device="cuda")
    _ = segmenter.segment(seeds).labels
    rows, cols = np.nonzero(seeds == 1)
    seeds[rows[0] + 48, cols[0] : cols[0] + 20] = 1
    host.state.counts.clear()
    result = segmenter.segment(seeds)
    assert result.labels.shape == seeds.shape
    print(host.state.counts)
    return host.state.counts.copy(), result.reach == "near"


@pytest.mark.parametrize("make", [photo, spots])
def test_a_stroke_on_a_small_image(host, make):
    counts, is_scene = stroke(host, *make(391, 625))
    assert is_scene == (make is photo)
    assert counts["launches"] <= 50 and counts["waits"] <= 3


@pytest.mark.parametrize("make", [photo, spots])
def test_a_stroke_on_a_large_image(host, monkeypatch, make):
    host.state.most_threads = 4_000_000  # the batches' kernels would take minutes on the host
    monkeypatch.setattr(host.Device, "mem_info", (16 << 30, 16 << 30))
    counts, is_scene = stroke(host, *make(4096, 4096))
    assert is_scene == (make is photo)
    assert counts["launches"] <= 300 and counts["waits"] <= 6
