"""Doubt, thumbnails and accuracy."""

from io import BytesIO

import numpy as np
import PIL.Image
import pytest
from sklearn import metrics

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
    full, overlay = np.array(PIL.Image.open(BytesIO(result.thumbnail(128)))), result.overlay()
    outline = np.diff(result.labels, axis=0) != 0
    np.testing.assert_array_equal(full[1:][outline], overlay[1:][outline])
    assert full[result.labels == 2].mean() > overlay[result.labels == 2].mean() + 20  # with the widget's contrast
    small = PIL.Image.open(BytesIO(result.thumbnail(40, "jpeg")))
    assert (small.format, small.size) == ("JPEG", (40, 30))


@pytest.mark.parametrize("seed", range(3))
def test_accuracy_matches_scikit_learn(result, seed):
    rng, values = np.random.default_rng(seed), [2, 5, 200, 255]
    truth = rng.choice([0, 2, 5, 255], result.labels.shape)
    labels = np.where(rng.random(truth.shape) < 0.6, truth, rng.choice([0, 2, 200 + 55 * (seed > 0)], truth.shape))
    named = jupyseg.segment(field()[0], 2 + 3 * (result.labels == 2), classes=dict(zip(values, "abcd", strict=True)))
    table, scored = named.with_labels(labels).accuracy(truth), (truth > 0) & (labels > 0)
    pair, options = (truth[scored], labels[scored]), {"labels": values, "average": None, "zero_division": np.nan}
    expected = metrics.precision_recall_fscore_support(*pair, **options)
    np.testing.assert_allclose(table[["precision", "recall", "dice", "pixels"]].T, expected)
    np.testing.assert_allclose(table["iou"].fillna(0), metrics.jaccard_score(*pair, **options | {"zero_division": 0}))
    confusion = table[[f"predicted_{name}" for name in table["class"]]]
    np.testing.assert_array_equal(confusion, metrics.confusion_matrix(*pair, labels=values))


def test_accuracy_reads_a_file_and_refuses_what_it_would_misread(result, tmp_path):
    truth = field()[1]
    PIL.Image.fromarray(truth).save(tmp_path / "truth.png")
    assert result.accuracy(tmp_path / "truth.png").equals(result.accuracy(truth))
    for wrong, message in (
        (truth == 2, "is a mask"),
        (np.where(truth == 2, 255, 1), r"holds \[255\], but the classes"),
        (0 * truth, "nothing to score"),
        (truth.T, "true labels have shape"),
    ):
        with pytest.raises(ValueError, match=message):
            result.accuracy(wrong)
