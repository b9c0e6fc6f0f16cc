"""The whole pipeline on the GPU against the CPU."""

import numpy as np
import pytest
from skimage.data import astronaut
from sklearn.naive_bayes import GaussianNB

import jupyseg
from jupyseg.backend.arrays import array_module
from jupyseg.core.cache import Cache
from jupyseg.core.window import Window
from jupyseg.image import as_image
from jupyseg.priors.backbones import dinov2


def agree(found, expected, share=0.999):
    assert type(found.labels) is type(found.probabilities) is np.ndarray
    assert np.mean(found.labels == expected.labels) >= share
    assert np.abs(found.probabilities - expected.probabilities).mean() < 1 - share


def both(image, seeds, **settings):
    return [jupyseg.segment(image, seeds, device=device, **settings) for device in ("cuda", "cpu")]


@pytest.mark.parametrize("classes", [1, 2, 3, 13])
@pytest.mark.parametrize("method", ["auto", "santner", "co3"])
def test_methods(xp, patches, method, classes):
    image, seeds, truth = patches(classes)
    found, expected = both(image, seeds, method=method)
    agree(found, expected)
    assert np.mean(found.labels == truth) > 0.8
    assert (found.labels[seeds > 0] == seeds[seeds > 0]).all()


def test_a_photograph(xp):
    seeds = np.zeros((57, 57), np.uint8)
    seeds[10:16, 22:27], seeds[30:45, 10:14], seeds[3:20, 38:40] = 1, 2, 7
    agree(*both(astronaut()[::9, ::9], seeds))


@pytest.mark.parametrize(
    "settings",
    [
        {"features": ["gray", "rgb", "hsv", "patches", "haralick", "lbp"], "solver": "pock"},
        {"features": ["lab", lambda image: image[..., 0]], "classifier": GaussianNB(), "reach": "near"},
        {"classifier": "svm", "smoothness": 0},
        {"classifier": "knn", "reach": "everywhere", "solver": "bregman"},
    ],
)
def test_other_stages(xp, patches, settings):
    agree(*both(*patches(3)[:2], **settings))


@pytest.mark.parametrize("method", ["auto", "co3"])
def test_a_stack_with_missing_data(xp, patches, method):
    image, seeds, _ = patches(3)
    stack = np.stack([image[..., 1]] * 5).astype(float)
    stack[1:3, :4, :9] = np.nan
    found, expected = both(stack, seeds * (np.arange(5) == 2)[:, None, None], method=method, spacing=(2, 1, 1))
    agree(found, expected)
    assert ((found.labels == 0) == np.isnan(stack)).all()


def test_many_channels(xp, patches):
    image, seeds, _ = patches(3)
    agree(*both(np.dstack([image, image[::-1], image // 2]).astype(np.longdouble), seeds))


def test_tiles(xp, patches, small_tiles):
    image, seeds, _ = patches(3, (70, 101))
    found, expected = (jupyseg.Segmenter(image, device=device).segment(seeds) for device in ("cuda", "cpu"))
    assert found.tiled
    window = Window((0, 5, 40), (1, 60, 99))
    assert np.mean(found.labels_in(window, 2) == expected.labels_in(window, 2)) >= 0.999
    agree(found, expected)
    agree(*(expected.model.predict(image, device=device) for device in ("cuda", "cpu")))


def test_a_list_with_classes_marked_on_different_images(xp, patches):
    image, seeds, _ = patches(3)
    lists = both([image, image[::-1], image[:, ::-1]], [seeds, (seeds * (seeds > 1))[::-1], None])
    for found, expected in zip(*lists, strict=True):
        agree(found, expected)


def test_a_model_from_the_gpu_is_saved_and_predicts_anywhere(xp, patches, tmp_path):
    image, seeds, _ = patches(3)
    jupyseg.segment(image, seeds, device="cuda").model.save(tmp_path / "model")
    model = jupyseg.load_model(tmp_path / "model")
    agree(*(model.predict(image[::-1], device=device) for device in ("cuda", "cpu")))


@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("kind", ["rgb", "rgba", "holes", "flat channel"])
def test_cupy_arrays_as_input(xp, patches, request, device, tiled, kind):
    image, seeds, _ = patches(2, (48, 70) if tiled else (21, 33))
    if tiled:
        request.getfixturevalue("small_tiles")
    if kind == "rgba":
        image = np.dstack([image, np.full_like(seeds, 255)])
    elif kind != "rgb":
        image = np.where(np.arange(image.shape[1]) == 3, np.nan, image[..., 0]).astype(np.float32)
        image = np.dstack([image, 0 * image]) if kind == "flat channel" else image
    found = jupyseg.segment(xp.asarray(image), xp.asarray(seeds), device=device)
    agree(found, jupyseg.segment(image, seeds, device=device))
    np.testing.assert_array_equal(np.asarray(found.image), np.asarray(as_image(image)))
    agree(found.model.predict(xp.asarray(image), device=device), found.model.predict(image, device=device))


def test_tables_and_pictures_of_a_cupy_image(xp, patches):
    pytest.importorskip("pandas")
    image, seeds, _ = patches(2, (21, 33))
    found, expected = (jupyseg.segment(one, seeds, device="cuda") for one in (xp.asarray(image), image))
    assert found.objects().equals(expected.objects())
    np.testing.assert_array_equal(found.overlay(), expected.overlay())


def test_a_dask_array_is_predicted_on_its_workers_gpu(host, patches, small_tiles):
    image, seeds, _ = patches(3, (40, 230))
    model = jupyseg.segment(image, seeds, device="cpu").model
    lazy = pytest.importorskip("dask.array").from_array(image, (48, 64, 3))
    expected = model.predict(lazy, device="cpu").labels.compute()
    assert not host.state.counts["launches"]
    assert np.mean(model.predict(lazy, device="cuda").labels.compute() == expected) >= 0.999
    assert host.state.counts["launches"]


def test_the_backbone_is_asked_to_follow_the_device(xp, patches, monkeypatch):
    asked = []

    def tokens(folder, rgb, size, on_gpu):
        """In the network's place: random mixtures of the colour under each token."""
        asked.append(on_gpu)
        rows, cols = (np.arange(few) * many // few for few, many in zip(size, rgb.shape[1:], strict=True))
        mixes = np.random.default_rng(0).normal(size=(3, 80))
        return (np.sin(np.moveaxis(rgb[:, rows][:, :, cols], 0, -1).round(3) @ mixes) / 6).astype(np.float32)

    monkeypatch.setattr(dinov2, "_run", tokens)
    monkeypatch.setattr(dinov2, "_recent", Cache(1 << 20))
    monkeypatch.setattr("jupyseg.priors.backbones.find_spec", bool)
    agree(*both(*patches(3)[:2], backbone="dinov2"))
    assert asked == [True, False]


def test_a_result_depends_on_no_earlier_stroke(xp, patches):
    image, seeds, _ = patches(3)
    segmenter = jupyseg.Segmenter(image, device="cuda")
    assert array_module(segmenter.prepared().tile(Window.whole((1, *seeds.shape))).features) is xp
    first = segmenter.segment(seeds)
    segmenter.segment(seeds[:, ::-1])
    agree(segmenter.segment(seeds), first, share=1 - 1e-12)


@pytest.mark.parametrize("radius", [3, 14])
def test_objects(xp, radius):
    from drawn import dabs, discs, f1, photographed

    truth = discs((68, 68), radius, 4 * radius + 6)
    found, expected = both(photographed(truth > 0), dabs(truth, [1]), objects=2)
    assert type(found.instances) is np.ndarray
    assert f1(found.instances, expected.instances) == 1
