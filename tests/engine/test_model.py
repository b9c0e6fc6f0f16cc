import functools
import itertools
import operator
import pickle
from pathlib import Path

import numpy as np
import pytest
from spot_fields import rewritten

import jupyseg
from jupyseg import classifiers, features, solvers
from jupyseg.evaluation import dice


@pytest.fixture
def model(discs):
    case = discs()
    return jupyseg.segment(case.image, case.seeds, classes=["ground", "=disc"]).model


def test_a_saved_model_is_the_same_model(model, discs, tmp_path):
    model.save(tmp_path / "new folder" / "discs.model")
    loaded, other = jupyseg.load_model(tmp_path / "new folder" / "discs.model"), discs(seed=5, pitch=50)
    assert (loaded.fingerprint, loaded.classes) == (model.fingerprint, model.classes)
    np.testing.assert_array_equal(loaded.predict(other.image).probabilities, model.predict(other.image).probabilities)
    assert dice(loaded.predict(other.image).labels, other.truth) > 0.95


def test_a_model_is_the_everywhere_result_without_its_marks(discs):
    case = discs()
    result = jupyseg.segment(case.image, case.seeds, reach="everywhere", smoothness=2)
    assert np.mean(result.model.predict(case.image).labels == result.labels) > 0.999


@pytest.mark.parametrize(
    ("version", "method"),
    [(1, "auto"), (1, "santner"), (1, "co3"), (2, "auto"), (2, "scaled"), (2, "adapting"), (2, "network")],
)
def test_each_format_opens_and_predicts_as_it_did(version, method):
    folder = Path(__file__).parent / f"format-{version}"
    stored = np.load(folder / "expected.npz")
    with stored:
        labels = jupyseg.load_model(folder / f"{method}.model").predict(stored["image"]).labels
        assert np.mean(labels == stored[method]) > 0.995


def _entry(header, arrays, name):
    return arrays[header["rule"]["trained"][name]["array"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=3), "model format 3.*upgrade"),
        (lambda header, arrays: header.update(classes=[[9, "x", "#000000"]]), "classes differ"),
        (lambda header, arrays: header["rule"].update(kind="os.system"), "damaged"),
        (lambda header, arrays: header["rule"].update(solver=3), "damaged"),
        (lambda header, arrays: _entry(header, arrays, "starts").fill(10**6), "damaged"),
        (lambda header, arrays: _entry(header, arrays, "splits").fill(-1), "damaged"),
        (lambda header, arrays: _entry(header, arrays, "splits").fill(200), "damaged"),
        (lambda header, arrays: arrays.update({header["rule"]["marked"]["array"]: np.ones(1, np.uint8)}), "damaged"),
        (lambda header, arrays: arrays.update(array_0=np.array([print], object)), "damaged"),
    ],
)
def test_a_bad_model_is_refused(model, change, message):
    with pytest.raises(ValueError, match=message):
        jupyseg.load_model(rewritten(model, change))


def test_other_files_are_refused_by_name(model, tmp_path):
    model.save(tmp_path / "whole")
    for content in (b"", pickle.dumps(model), (tmp_path / "whole").read_bytes()[:900]):
        (tmp_path / "bad.model").write_bytes(content)
        with pytest.raises(ValueError, match=r"bad\.model is not a jupyseg model"):
            jupyseg.load_model(tmp_path / "bad.model")


def test_another_scale_or_channel_count_is_refused(model, discs):
    image = discs().image
    with pytest.raises(ValueError, match="same scale"):
        model.predict((image.clip(0, 1) * 255).astype(np.uint8), adapt=False)
    with pytest.raises(ValueError, match="has 2 channels"):
        model.predict(np.stack([image, 1 - image], axis=-1))


def _numbers(value, path=()):
    """The path to each number in a header, and to each list of numbers."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value[:2]):
            yield from _numbers(inner, (*path, key))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from (path, path[:-1]) if isinstance(path[-1], int) else (path,)


@pytest.mark.parametrize(
    "settings", [{}, {"method": "santner", "solver": "pock", "classifier": "knn"}, {"method": "co3"}]
)
def test_a_model_with_any_number_out_of_range_is_refused_or_gives_its_classes(discs, settings):
    case = discs((48, 48))
    model, paths = jupyseg.segment(case.image, case.seeds, **settings).model, set()
    rewritten(model, lambda header, arrays: paths.update(_numbers(header)))
    assert len(paths) > 10
    for path, value in itertools.product(sorted(paths, key=str), (-3, 0, 1e30, np.nan, "3", None, [])):

        def change(header, arrays, path=path, value=value):
            functools.reduce(operator.getitem, path[:-1], header)[path[-1]] = value

        try:
            loaded = jupyseg.load_model(rewritten(model, change))
        except ValueError:
            continue
        assert (
            value in (0, None)
            or (path[0], value) == ("smoothness", 1e30)
            or {"color", "gray"} & set(path)
            or path[-1] == "gap"
        ), path
        assert set(np.unique(loaded.predict(case.image).labels)) <= {1, 2}, path


@pytest.mark.parametrize(
    "make",
    [
        lambda: solvers.Potts((-3,)),
        lambda: solvers.Potts(()),
        lambda: solvers.Bregman(doubt=np.nan),
        lambda: features.Blurs((0,)),
        lambda: features.Structure(()),
        lambda: features.Texture(1e9),
        lambda: features.OwnFunction(abs, -1),
        lambda: classifiers.Forest(2.5),
        lambda: classifiers.GentleBoost(rate=0),
    ],
)
def test_a_part_refuses_a_parameter_out_of_range(make):
    with pytest.raises(ValueError, match=r"number|tuple"):
        make()
