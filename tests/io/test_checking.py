"""Doubt, thumbnails and accuracy."""

from io import BytesIO

import numpy as np
import PIL.Image
import pytest

import jupyseg
from jupyseg.objects.doubt import doubt


def field(contrast=100, shape=(96, 128), seed=0):
    """Bright squares on noise, and their true labels."""
    rows, cols = np.indices(shape)
    truth = 1 + ((rows % 32 >= 20) & (cols % 32 >= 20)).astype(np.uint8)
    noise = np.random.default_rng(seed).normal(0, 8, shape)
    return (60 + contrast * (truth == 2) + noise).clip(0, 255).astype(np.uint8), truth


@pytest.fixture(scope="module")
def result():
    image, truth = field()
    return jupyseg.segment(image, truth * (np.indices(truth.shape)[0] % 8 == 1), classes=["ground", "square"])


def test_doubt_is_not_swamped_by_the_background():
    def of(share, sure):
        labels = 1 + (np.arange(10_000) < 10_000 * share)
        odds = np.where(labels == 2, sure, 0.001)
        return doubt([(labels, np.stack([1 - odds, odds]))], [1, 2])

    assert of(0.02, 0.5) == pytest.approx(0.1, abs=0.01)  # half of what its class lacks: a soft Dice of 0.8
    assert of(0, 1) < 0.001
    assert doubt([(np.zeros(4), np.zeros((2, 4)))], [1, 2]) == 0


def test_doubt_grows_as_objects_fade_and_holds_on_a_large_image(result):
    clear, faint = (result.model.predict(field(contrast, seed=1)[0]).doubt for contrast in (100, 30))
    assert 0 <= clear < faint <= 1
    assert result.model.predict(field(shape=(1024, 1280))[0]).doubt == pytest.approx(clear, abs=0.03)


def test_a_thumbnail_is_the_overlay_at_the_size_asked_for(result):
    assert np.array_equal(PIL.Image.open(BytesIO(result.thumbnail(128))), result.overlay())
    small = PIL.Image.open(BytesIO(result.thumbnail(40, "jpeg")))
    assert (small.format, small.size) == ("JPEG", (40, 30))
