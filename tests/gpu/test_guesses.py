"""A guess's corrections on the GPU against the CPU."""

import numpy as np

import jupyseg


def test_a_correction_and_its_model(xp, patches):
    image, seeds, truth = patches(3)
    guess, seeds = np.where(truth == 2, 1, truth), seeds * (seeds == 2)
    found, expected = (jupyseg.segment(image, seeds, initial=guess, device=device) for device in ("cuda", "cpu"))
    assert np.mean(found.labels == expected.labels) > 0.99
    assert np.mean(found.labels == truth) > 0.95
    assert np.mean(found.model.predict(image, device="cpu").labels == truth) > 0.95
