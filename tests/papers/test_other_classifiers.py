"""GentleBoost, k-nearest neighbours, the linear SVM and users' estimators, against scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from jupyseg.backend import cpu
from jupyseg.classifiers import GentleBoost, LinearSVM, Neighbours, Samples, as_classifier
from jupyseg.classifiers.additive import Additive


def blobs(classes, count, seed, spread=30):
    centres, rng = np.random.default_rng(0).uniform(70, 180, (6, classes)), np.random.default_rng(seed)
    labels = (np.arange(count) % classes).astype(np.uint8)
    features = (centres[:, labels] + rng.normal(0, spread, (6, count))).clip(0, 255).astype(np.uint8, order="C")
    return Samples(features, labels, rng.integers(0, 2**32, count, np.uint32))


@pytest.mark.parametrize(("classes", "pixels"), [(2, 1), (3, 333), (13, 1000)])
def test_additive_votes(classes, pixels):
    rng = np.random.default_rng(classes)
    features = rng.integers(0, 256, (4, pixels), np.uint8)
    terms = np.column_stack([rng.integers(0, 4, 9), rng.integers(0, 255, 9), rng.choice([1, 255], 9)]).astype(np.int32)
    weights, bias = (
        (rng.normal(size=(9, classes)) / terms[:, 2:]).astype(np.float32),
        np.float32(rng.normal(size=classes)),
    )
    odds = expit(weights.T @ np.clip(features[terms[:, 0]] - terms[:, 1:2], 0, terms[:, 2:]) + bias[:, None])
    np.testing.assert_allclose(
        cpu.additive_votes(features, terms, weights, bias), 255 * odds / odds.sum(axis=0), atol=1.5
    )


def test_gentleboost_is_friedmans_algorithm():
    features, labels, keys = blobs(2, 300, 1, spread=60)
    features, labels = features[:, :240] // 8, np.where(np.arange(240) < 60, 0, labels[:240]).astype(np.uint8)
    signs, weights, score = 2.0 * labels - 1, 1 / np.bincount(labels)[labels], 0
    for _ in range(16):
        step = DecisionTreeRegressor(max_depth=1).fit(features.T, signs, weights).predict(features.T)
        score, weights = score + step, weights * np.exp(-signs * step)
    votes = GentleBoost(rounds=16, tries=6, rate=1).train(Samples(features, labels, keys)).votes(features)
    np.testing.assert_allclose(votes[1], 255 * expit(2 * score), atol=1.5)


@pytest.mark.parametrize("classes", [2, 3, 9])
def test_gentleboost_is_as_accurate_as_adaboost(classes):
    train, test = blobs(classes, 150 * classes, 1), blobs(classes, 3000, 2)
    reference = (
        AdaBoostClassifier(random_state=0).fit(train.features.T, train.labels).score(test.features.T, test.labels)
    )
    votes = GentleBoost().train(train).votes(test.features)
    assert np.mean(votes.argmax(axis=0) == test.labels) > reference - 0.02


@pytest.mark.parametrize("classifier", [GentleBoost(), LinearSVM()], ids=repr)
@pytest.mark.parametrize("noise", [0, 1])
def test_the_number_of_marks_is_no_evidence(classifier, noise):
    """Equation 4 of CO3 takes the labels' frequency out of the classifier."""
    labels = np.repeat([0, 1, 2], [900, 100, 20]).astype(np.uint8)
    features = (noise * (np.arange(1020) % 2)).astype(np.uint8)[None]
    votes = classifier.train(Samples(features, labels, labels.astype(np.uint32))).votes(features)
    np.testing.assert_allclose(votes, 85, atol=3)


@pytest.mark.filterwarnings("ignore:.*deprecated in version 1.10:FutureWarning")  # the reference's C and solver
@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_is_liblinears(classes):
    train, test = blobs(classes, 400, 1), blobs(classes, 500, 2)
    solver = LogisticRegression(C=0.05, solver="liblinear", class_weight="balanced")
    reference = make_pipeline(StandardScaler(), OneVsRestClassifier(solver)).fit(train.features.T, train.labels)
    votes = LinearSVM(0.05).train(train).votes(test.features)
    np.testing.assert_allclose(votes.T, 255 * reference.predict_proba(test.features.T), atol=1.5)


@pytest.mark.parametrize("k", [1, 5, 200])
def test_neighbours_match_a_full_search(k):
    train, test = blobs(3, 90, 1), blobs(3, 500, 2)
    nearest = train.labels[np.argsort(cdist(test.features.T, train.features.T), axis=1)[:, :k]]
    expected = np.rint(255 * (nearest == np.arange(3)[:, None, None]).mean(axis=2))
    assert np.mean(Neighbours(k).train(train).votes(test.features) == expected) > 0.99  # ties may differ


def test_estimators_are_copied_and_repeatable():
    train, test = blobs(3, 90, 1), blobs(3, 500, 2)
    expected = GaussianNB().fit(train.features.T, train.labels).predict_proba(test.features.T)
    np.testing.assert_allclose(as_classifier(GaussianNB()).train(train).votes(test.features).T, 255 * expected, atol=1)
    for estimator in make_pipeline(StandardScaler(), ExtraTreesClassifier(5)), LinearSVC():
        first, second = (as_classifier(estimator).train(train).votes(test.features) for _ in range(2))
        np.testing.assert_array_equal(first, second)
        assert np.mean(first.argmax(axis=0) == test.labels) > 0.8
        assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize(
    ("wrong", "message"), [(GaussianNB, r"GaussianNB\(\)"), (LinearRegression(), "not a classifier")]
)
def test_what_is_no_classifier_is_refused(wrong, message):
    with pytest.raises(TypeError, match=message):
        as_classifier(wrong)


def test_arrays_from_a_file_are_checked():
    terms, weights, bias = np.array([[5, 0, 1]], np.int32), np.ones((1, 2), np.float32), np.ones(2, np.float32)
    with pytest.raises(ValueError, match="more than these 3"):
        Additive(terms, weights, bias).votes(np.zeros((3, 4), np.uint8))
    for arrays in [(-terms, weights, bias), (terms, weights[:, :1], bias), (terms, weights, bias * np.nan)]:
        with pytest.raises(ValueError, match="do not fit"):
            Additive(*arrays)
