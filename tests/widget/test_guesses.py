"""Starting from labels, probabilities or a model."""

import numpy as np
import PIL.Image
import pytest
from skimage.draw import disk

import jupyseg

CLASSES = ["ground", "cell", "dirt"]


def cells(seed=0):
    """Three discs, and labels that miss the last."""
    image, labels = np.random.default_rng(seed).normal(40, 3, (60, 120)), np.ones((60, 120), np.uint8)
    for col in (20, 60, 100):
        image[disk((30, col), 12)] += 160
        labels[disk((30, col), 12)] += col < 100
    return image.astype(np.uint8), labels


def stroke():
    seeds = np.zeros((60, 120), np.uint8)
    seeds[30, 96:104] = 2
    return seeds


@pytest.mark.parametrize("kind", ["labels", "mask", "probabilities"])
def test_a_guess_shows_unmarked_is_corrected_and_outlasts_reopening_in_other_values(annotate, kind):
    image, labels = cells()
    odds = np.stack([np.where(labels == 1, 0.6, 0.3), np.where(labels == 2, 0.6, 0.3), np.full(labels.shape, 0.1)])
    guess = {"labels": labels, "mask": labels == 2, "probabilities": odds}[kind]
    assert (annotate(image, initial=guess, classes=CLASSES, project="a.project").labels == labels).all()
    annotate.restart()
    w = annotate(image, project="a.project")
    assert (w.labels == labels).all() and (w.probabilities.argmax(axis=0) + 1 == labels).all()
    w = annotate(image, initial=guess, classes=CLASSES, project="a.project")
    assert not any("restored" in text for text in w.notices)
    w.seeds = stroke()
    corrected = w.labels
    assert (corrected == jupyseg.segment(image, stroke(), initial=guess, classes=CLASSES).labels).all()
    annotate.restart()
    w = annotate(image, classes=CLASSES[::-1], project="a.project")
    assert (w.labels == 4 - corrected).mean() > 0.995 and w.labels[22, 100] == 2
    assert (w.labels == jupyseg.segment(image, w.seeds, **w.settings).labels).all()
    w.configure(initial=None)
    assert (w.labels == 2).all()
    w.undo()
    assert w.labels[0, 0] == 3


def test_a_folder_of_masks_is_a_guess_and_a_deleted_class_gives_way(annotate, act, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for n in range(2):
        image, labels = cells(n)
        labels[:5, :5] = 3
        PIL.Image.fromarray(image).save(f"images/{n}.png")
        PIL.Image.fromarray(labels).save(f"masks/{n}.png")
    w = annotate("images", initial="masks", classes=CLASSES)
    assert np.array_equal(w.labels, [labels] * 2)
    act(w, "delete_class", value=3)
    assert np.array_equal(w.labels, [cells()[1]] * 2)


def test_a_stroke_corrects_a_model_on_its_own_image_only(annotate, act):
    image, labels = cells()
    model = jupyseg.segment(image, labels * (np.arange(120) < 80), classes=CLASSES[:2], objects=[2]).model
    images, seeds = [cells(1)[0], cells(2)[0]], stroke() // 2
    w = annotate(images, initial=model)
    assert w.settings["objects"] == [2] and np.array_equal(w.instances, [r.instances for r in model.predict(images)])
    w.seeds = [seeds, None]
    annotate.restart()
    w = annotate(images)
    act(w, "edit_class", value=2, name="nucleus")
    assert [own.max() for own in w.instances] == [2, 3]
    w.configure(objects=None)
    assert not w.result[0].counted
    act(w, "start_over")
    assert w.settings["initial"] is None
