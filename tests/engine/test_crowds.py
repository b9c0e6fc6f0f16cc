"""A crowd of counted objects needs neither the gate nor the teacher; anything else still gets them."""

import drawn
import numpy as np
import pytest
from skimage import data

import jupyseg
from jupyseg.priors.learned import prior


@pytest.fixture
def asked(monkeypatch):
    names = set()
    for name in ("is_field", "teacher_logits"):
        own = getattr(prior, name)
        monkeypatch.setattr(prior, name, lambda *given, name=name, own=own: names.add(name) or own(*given))
    return names


def discs(side):
    truth = drawn.discs((side, side), 9, 45)
    return drawn.photographed(drawn.shaded(truth), noise=0.1), drawn.dabs(truth), truth


def test_a_crowd_is_counted_from_the_marks_alone_and_its_model_is_taught(asked):
    image, seeds, truth = discs(256)
    result = jupyseg.segment(image, seeds, objects=2)
    assert (drawn.f1(result.instances, truth), asked) == (1, set())
    assert (drawn.f1(result.model.predict(image).instances, truth), asked) == (1, {"teacher_logits"})


def test_a_crowd_that_is_not_counted_is_judged(asked):
    jupyseg.segment(*discs(256)[:2])
    assert "is_field" in asked


def test_a_photo_is_no_crowd(asked):
    seeds = np.zeros((256, 256), np.uint8)
    seeds[20:24, 10:60], seeds[45:75, 110:114] = 1, 2
    _ = jupyseg.segment(data.astronaut()[::2, ::2], seeds, objects=2).instances
    assert "is_field" in asked
