import numpy as np
import pytest
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier

from jupyseg.classifiers import Forest, Samples
from jupyseg.core.marks import Marks


def samples(features, labels):
    keys = Marks((1, 1, len(labels)), np.arange(len(labels)), labels).keys()
    return Samples(np.ascontiguousarray(features.T), labels.astype(np.uint8), keys)


@pytest.mark.parametrize(
    "make",
    [
        lambda: datasets.make_moons(4000, noise=0.25, random_state=0),
        lambda: datasets.make_classification(4000, 12, n_informative=5, n_classes=3, class_sep=1.5, random_state=0),
        lambda: datasets.load_digits(return_X_y=True),
    ],
)
def test_as_accurate_as_scikit_learn(make):
    features, labels = make()
    features = np.round(255 * (features - features.min()) / np.ptp(features)).astype(np.uint8)
    reference = RandomForestClassifier(32, random_state=0).fit(features[::2], labels[::2])
    trees = Forest(trees=32, leaves=255, bag=1000).train(samples(features[::2], labels[::2]))
    votes = trees.votes(np.ascontiguousarray(features[1::2].T))
    assert (votes.sum(axis=0) == trees.total).all()
    assert np.mean(votes.argmax(axis=0) == labels[1::2]) > reference.score(features[1::2], labels[1::2]) - 0.015


def test_a_rare_class_weighs_as_much_as_a_common_one():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [1500, 60])
    features = np.clip(rng.normal(110 + 36 * labels[:, None], 18, (len(labels), 1)), 0, 255).astype(np.uint8)
    votes = Forest(leaves=2).train(samples(features, labels)).votes(np.array([[118, 138]], np.uint8))
    assert votes.argmax(axis=0).tolist() == [0, 1]


def test_finds_the_one_feature_that_is_not_constant():
    features = np.zeros((100, 50), np.uint8)
    features[50:, 31] = 1
    labels = features[:, 31]
    trees = Forest().train(samples(features, labels))
    np.testing.assert_array_equal(trees.votes(np.ascontiguousarray(features.T))[1], labels * trees.total)


def test_a_new_stroke_only_thins_the_earlier_sample():
    seeds = np.zeros((200, 200), np.uint8)
    seeds[:30] = 1
    before = Marks.of(seeds).sample(500).positions
    seeds[100:110] = 1
    after = Marks.of(seeds).sample(500).positions
    assert 400 < len(after) < 600
    assert set(after[after < 30 * 200]) < set(before)
