import sys

import numpy as np
import pytest
from skimage import data

import jupyseg
from jupyseg.evaluation import dice


def test_without_the_extra_the_error_names_the_command(discs, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    case = discs()
    with pytest.raises(ImportError, match=r'pip install "\.\[deep\]"'):
        jupyseg.segment(case.image, case.seeds, backbone="dinov2")


@pytest.fixture
def deep():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")


@pytest.mark.parametrize("channels", [1, 6])
def test_grey_and_many_channels_and_a_saved_model(deep, discs, channels, tmp_path):
    case, other = discs((100, 120)), discs((100, 120), seed=1, pitch=50)
    image, second = (np.squeeze(one.image[..., None] * np.arange(1, channels + 1)) for one in (case, other))
    result = jupyseg.segment(image, case.seeds, backbone="dinov2", reach="everywhere")
    assert dice(result.labels, case.truth) > 0.9
    result.model.save(tmp_path / "model")
    labels = jupyseg.load_model(tmp_path / "model").predict(second).labels
    np.testing.assert_array_equal(labels, result.model.predict(second).labels)
    assert dice(labels, other.truth) > 0.9


def test_a_folder_gives_what_the_hub_gives_and_finds_a_person(deep, tmp_path):
    import transformers

    transformers.Dinov2Model.from_pretrained("facebook/dinov2-small").save_pretrained(tmp_path)
    image, seeds = data.camera()[::2, ::2], np.zeros((256, 256), np.uint8)
    seeds[60:200, 60:64], seeds[10:14, 10:240], seeds[200:204, 210:250] = 2, 1, 1
    labels = jupyseg.segment(image, seeds, backbone=tmp_path).labels
    np.testing.assert_array_equal(labels, jupyseg.segment(image, seeds, backbone="dinov2").labels)
    assert labels[100, 30] == labels[45, 100] == labels[230, 25] == 2
    assert labels[60, 220] == labels[100, 240] == labels[240, 230] == 1
