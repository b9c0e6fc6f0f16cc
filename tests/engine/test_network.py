"""`Result.train_network`, with few steps."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from spot_fields import lines, overlap, photo, rewritten, spots

import jupyseg
from jupyseg.classifiers.network import REACH, NetworkVotes, centred

torch = pytest.importorskip("torch")
from jupyseg.classifiers.unet import UNet  # noqa: E402
from jupyseg.pipeline import network_training  # noqa: E402
from jupyseg.pipeline.augmentation import Crops  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def _few_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network_training, "STEPS", 50)
        patch.setattr(network_training, "SECONDS", 1e6)
        yield


@pytest.fixture(scope="module")
def result():
    return jupyseg.segment(photo(spots(0), seed=0), lines(spots(0)), classes={1: "ground", 2: "spot", 7: "unused"})


@pytest.fixture(scope="module")
def model(result):
    shares = []
    trained = result.train_network(shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    return trained


def test_it_finds_the_objects_of_another_exposure_and_none_in_a_control(model):
    assert overlap(model.predict(photo(spots(1)) * 0.5), spots(1)) > 0.9
    for strength in (0, 0.15):
        assert np.mean(model.predict(photo(spots(1) * strength)).labels == 2) < 0.005


def test_some_crops_are_faint_controls_that_are_all_background(result):
    crops, ground = Crops(result._examples(), False, "cpu"), result.labels == 1
    batches = [crops.batch() for _ in range(30)]
    controls = [planes[0, 0].numpy() for planes, labels, _ in batches if (labels[0] == 1).all()]
    assert 4 < len(controls) < 20
    image = np.asarray(result.image)
    level, contrast = (
        (image[ground].mean() - image.mean()) / image.std(),
        np.ptp([image[ground].mean(), image[~ground].mean()]),
    )
    for smooth in (ndimage.uniform_filter(own, 7) for own in controls):
        assert np.abs(smooth - level).max() < 0.33 * contrast / image.std()


def test_votes_are_pytorchs_and_reach_no_further_than_is_said():
    sizes = network_training._WIDTHS, network_training._CONVOLUTIONS
    net = UNet(2, 3, *sizes, pooled=False, generator=torch.Generator().manual_seed(0))
    net.kernels[-1].data *= 10
    levels = np.random.default_rng(0).integers(256, size=(2, 1, 411, 53), dtype=np.uint8)  # more than one block
    planes = torch.tensor(centred(levels[:, 0].astype(np.float32)))[None].requires_grad_()
    odds = net(planes)[0].softmax(0)
    np.testing.assert_allclose(NetworkVotes(net.network()).votes(levels)[:, 0], 255 * odds.detach(), atol=0.6)
    odds[0, 200:208].sum().backward()
    rows = np.flatnonzero(planes.grad.abs().sum((0, 1, 3)))
    assert 200 - REACH <= rows[0] < 170
    assert rows[-1] < 208 + REACH


def test_a_saved_network_predicts_without_pytorch(model, tmp_path):
    model.save(tmp_path / "network.jupyseg")
    np.save(tmp_path / "image.npy", image := photo(spots(1)))
    script = "import sys; sys.modules['torch'] = None; import jupyseg; "
    script += "jupyseg.load_model('network.jupyseg').predict('image.npy').save('labels.npy')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "labels.npy"), model.predict(image).labels)


def test_tiles_and_dask_give_the_labels_of_a_whole_image(model):
    image = np.tile(photo(spots(1)), (7, 6))
    tiled = model.predict(image, adapt=False)
    assert tiled.tiled
    np.testing.assert_array_equal(model.predict(da.from_array(image, 600), adapt=False).labels, tiled.labels)
    whole = model.predict(image[:700, :700], adapt=False)
    assert np.mean(whole.labels[:600, :600] != tiled.labels[:600, :600]) < 1e-4
    np.testing.assert_allclose(tiled.probabilities[:, :600, :600], whole.probabilities[:, :600, :600], atol=0.01)


def test_a_processor_without_bfloat16_trains_as_well(result, model, monkeypatch):
    monkeypatch.setattr(network_training, "_has_bfloat16", bool)
    assert np.mean(result.train_network().predict(result.image).labels == model.predict(result.image).labels) > 0.99


def test_relabelled_results_teach_by_their_own_labels(result):
    flipped = result.with_labels(3 - result.labels).train_network(lambda share: None)
    assert overlap(flipped.predict(photo(spots(1))), spots(1), 1) > 0.85


def test_a_network_learns_from_labels_that_lack_a_class_on_an_image_smaller_than_a_crop(result):
    small = result.model.predict(photo(spots(1))[:1, :30])
    model = small.with_labels(np.full((1, 30), 2)).train_network(lambda share: None)
    assert (model.predict(photo(spots(1))[:1, :30]).labels == 2).all()


def test_training_stops_when_asked_or_out_of_time(result, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        result.train_network(lambda share: 1 / 0)
    monkeypatch.setattr(network_training, "SECONDS", 1e-6)
    shares = []
    result.train_network(shares.append)
    assert len(shares) < 10


def test_a_damaged_network_is_refused(model):
    layers, rng = model.predictor.fitted.trained.network.layers, np.random.default_rng(0)
    for _ in range(40):
        at, value = tuple(rng.integers(layers.shape)), rng.choice([-2, 4, 17, 10**6])

        def change(header, arrays, at=at, value=value):
            arrays[header["rule"]["trained"]["network"]["layers"]["array"]][at] = value

        # Another source or sum can be another sound network, and any number is a switch.
        if at[1] != 3 and layers[at] != value and (at[1] not in (0, 2) or value in (-2, 10**6)):
            with pytest.raises(ValueError, match="damaged"):
                jupyseg.load_model(rewritten(model, change))


def test_a_network_counts_objects_at_another_pixel_size():
    apart = spots(3, 8)
    model = jupyseg.segment(photo(apart), lines(apart), objects=[2], spacing=1).train_network(lambda share: None)
    assert model.predict(0.5 * photo(apart[::-1])).instances.max() == 8
    finer = photo(ndimage.zoom(apart * 1.0, 3, order=1))
    assert model.predict(finer, spacing=1 / 3).instances.max() == 8
