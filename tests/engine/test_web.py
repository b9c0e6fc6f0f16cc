"""A class that is a web of walls loses its islands, and no other class does."""

import numpy as np
import pytest
from scipy import ndimage

import jupyseg
from jupyseg.backend.cpu.islands import drop_islands
from jupyseg.core.marks import Marks
from jupyseg.core.window import Window
from jupyseg.priors.web import without_islands

ROWS, COLS = np.indices((240, 240))
WALLS = ((ROWS + 4 * np.sin(COLS / 9)) % 48 < 5) | ((COLS + 4 * np.sin(ROWS / 9)) % 48 < 5)
DASHES = (abs(ROWS % 48 - 26) < 2.5) & (abs(COLS % 48 - 26) < 8)


def picture(dark):
    return ndimage.gaussian_filter(1.0 - dark, 1) + np.random.default_rng(0).normal(0, 0.05, dark.shape)


def strokes(dark):
    seeds = np.zeros(dark.shape, np.uint8)
    seeds[60:63] = seeds[156:159] = 1
    seeds[ndimage.binary_dilation(dark, iterations=3)] = 0
    seeds[:, 100:140][ndimage.binary_erosion(dark)[:, 100:140] & (ROWS < 150)[:, 100:140]] = 7
    return seeds


def test_what_looks_like_a_wall_and_touches_none_goes_to_its_cell(tmp_path):
    image, seeds = picture(WALLS | DASHES), strokes(WALLS | DASHES) * ~DASHES
    result = jupyseg.segment(image, seeds, reach="everywhere")
    result.model.save(tmp_path / "model")
    for labels in result.labels, jupyseg.load_model(tmp_path / "model").predict(image.T).labels.T:
        assert (labels[WALLS] == 7).mean() > 0.9 and (labels[DASHES] == 1).all()


@pytest.mark.parametrize("dark", [WALLS | DASHES, DASHES])
def test_islands_stay_if_they_are_marked_or_are_all_there_is(dark):
    labels = jupyseg.segment(picture(dark), strokes(dark), reach="everywhere").labels
    assert (labels[DASHES] == 7).mean() > 0.8


def test_a_piece_stays_if_it_is_marked_or_may_go_on_unseen():
    labels = np.where(WALLS | DASHES, 7, 1 + (COLS > 96)).astype(np.uint8)[None, :, :220]
    labels[0, 71, 72] = 0
    seeds = np.zeros((1, 240, 240), np.uint8)
    seeds[0, 26, 26] = 7
    found = without_islands(labels.copy(), 7, Marks.of(seeds), Window.whole(labels.shape))[0]
    assert found[26, 26] == found[74, 74] == 7 and (found[26::48, 218] == 7).all() and found[71, 72] == 0
    assert (found[122, 26], found[122, 122]) == (1, 2) and (found[:230][WALLS[:230, :220]] == 7).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (30, 41), (64, 64)])
@pytest.mark.parametrize("share", [0.15, 0.4])
def test_islands_are_scipys_small_regions(shape, share):
    plane = (1 + (np.random.default_rng(0).random(shape) < share)).astype(np.uint8)
    pieces, expected = ndimage.label(plane == 2, np.ones((3, 3)))[0], plane.copy()
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        sides = sum((part.start == 0) + (part.stop == n) for part, n in zip(box, shape, strict=True))
        if sides < 2 and max(pieces[box].shape) <= 5:
            expected[pieces == number] = 1
    drop_islands(plane, 2, 5, 1.0, np.empty(0, int))
    np.testing.assert_array_equal(plane, expected)


def test_a_web_that_is_broken_to_pieces_is_left_alone():
    labels = (1 + (WALLS & ((ROWS + COLS) % 40 > 8))).astype(np.uint8)[None]
    found = without_islands(labels.copy(), 2, Marks.none(labels.shape), Window.whole(labels.shape))
    np.testing.assert_array_equal(found, labels)
