"""Each feature against scikit-image, SciPy or the thesis's own formulas."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data, feature

import jupyseg
from jupyseg.backend import cpu
from jupyseg.core import tiling
from jupyseg.core.window import Window
from jupyseg.features import HSV, LBP, RGB, Gray, Haralick, Histograms, OwnFunction, Patches, encode
from jupyseg.image import as_image
from jupyseg.image.normalisation import Normalisation

PHOTO = data.astronaut()[100:161, 180:257]
FAMILIES = [Gray(), RGB(), HSV(), Patches(3), LBP(8, 2), Haralick(16, 5), Histograms((7, 3))]


def patch_of(pixels, window=None, **reading):
    image = as_image(pixels, **reading)
    return Normalisation.fit(image).patch(image, window or Window.whole(image.extent))


def values(family, patch):
    return np.concatenate([planes.values for planes in family.planes(patch)])[:, 0]


def test_colour_spaces():
    patch = patch_of(PHOTO)
    rgb = np.moveaxis(patch.values[:, 0], 0, -1)
    np.testing.assert_array_equal(values(RGB(), patch), patch.values[:, 0])
    np.testing.assert_allclose(values(Gray(), patch)[0], color.rgb2yiq(rgb)[..., 0], atol=2e-4)
    np.testing.assert_allclose(np.moveaxis(values(HSV(), patch), 0, -1), color.rgb2hsv(rgb.clip(0, 1)), atol=1e-4)


def test_patches_are_the_neighbours():
    patch = patch_of(PHOTO[..., 0])
    found = values(Patches(5), patch)
    for number, plane in enumerate(found):
        kernel = np.eye(25)[number].reshape(5, 5)
        np.testing.assert_array_equal(plane, ndimage.correlate(patch.values[0, 0], kernel))


@pytest.mark.parametrize(("points", "radius"), [(4, 1), (8, 1), (16, 3), (20, 8), (7, 2)])
def test_patterns_match_scikit_image(points, radius):
    gray = ndimage.gaussian_filter(np.random.default_rng(0).random((45, 53)), 1.5)
    gray = (60_000 * (gray - gray.min()) / np.ptp(gray)).astype(np.uint16)
    expected = feature.local_binary_pattern(np.pad(gray, 9, "symmetric"), points, radius, "uniform")[9:-9, 9:-9]
    found = cpu.binary_patterns((gray / 60_000).astype(np.float32)[None], points, radius)[0]
    inner = np.s_[radius:-radius, radius:-radius]  # a reflected pixel ties with itself
    np.testing.assert_array_equal(found[inner], expected[inner])


def test_flat_ground_is_the_pattern_of_all_ones():
    assert (cpu.binary_patterns(np.full((2, 5, 19), 0.3137, np.float32), 16, 3) == 16).all()


def test_lbp_histograms_add_up_and_turn_with_the_image():
    shares = values(LBP(16, 3), patch_of(PHOTO))
    assert len(shares) == 18
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=1e-6)
    turned = values(LBP(16, 3), patch_of(np.rot90(PHOTO)))
    assert np.mean(np.isclose(np.rot90(shares, axes=(1, 2)), turned)) > 0.99


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 40), (1, 33, 18)])
def test_histograms_match_box_filters(shape):
    rng = np.random.default_rng(1)
    codes, mass = rng.integers(0, 5, shape, np.uint8), rng.integers(0, 256, shape, np.uint8)
    for side, found in zip((9, 1), cpu.histograms(codes, mass, 5, (9, 1)), strict=True):
        expected = [ndimage.uniform_filter((codes == code) * mass.astype(float), (1, side, side)) for code in range(5)]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_co3_histograms():
    patch = patch_of(PHOTO)
    found = values(Histograms((5,)), patch)
    assert len(found) == 12 + 8 + 8 + 12
    hsv = color.rgb2hsv(np.moveaxis(patch.values[:, 0], 0, -1).clip(0, 1))[20:25, 30:35].reshape(-1, 3).T
    expected = np.concatenate([np.histogram(own, bins, (0, 1))[0] for own, bins in zip(hsv, (12, 8, 8), strict=True)])
    np.testing.assert_allclose(found[:28, 22, 32] * 25 / 255, expected, atol=1e-4)
    rows, cols = np.mgrid[:20, :20]
    for way in range(12):
        ramp = rows * np.sin(np.pi * way / 12) + cols * np.cos(np.pi * way / 12)
        assert np.flatnonzero(values(Histograms((5,)), patch_of(ramp))[16:, 10, 10]).tolist() == [way]


def thesis_measures(p):
    """Equations 2.11 to 2.25, written out."""

    def entropy(q):
        return -(q[q > 0] * np.log(q[q > 0])).sum()

    def variance(q):
        return np.cov(np.arange(len(q)), aweights=q, ddof=0)

    i, j = np.indices(p.shape) + 1
    px, sums, differences = (
        p.sum(axis=1),
        np.bincount((i + j).ravel(), p.ravel()),
        np.bincount(abs(i - j).ravel(), p.ravel()),
    )
    product = np.outer(px, px)
    hxy1, hxy2 = -(p[p > 0] * np.log(product[p > 0])).sum(), entropy(product)
    props = [
        feature.graycoprops(p[..., None, None], name)[0, 0]
        for name in ("ASM", "contrast", "correlation", "variance", "homogeneity")
    ]
    return [
        *props,
        np.arange(len(sums)) @ sums,
        variance(sums),
        entropy(sums),
        entropy(p),
        variance(differences),
        entropy(differences),
        (entropy(p) - hxy1) / entropy(px) if entropy(px) else 0,
        np.sqrt(1 - np.exp(-2 * max(hxy2 - entropy(p), 0))),
    ]


@pytest.mark.parametrize(("levels", "side"), [(32, 13), (8, 3), (2, 5)])
def test_haralick_matches_graycomatrix(levels, side):
    grey = (data.camera()[100:109, 190:213].astype(int) * levels // 256).astype(np.uint8)
    found, padded = cpu.haralick(grey[None], levels, side)[:, 0], np.pad(grey, side // 2, "symmetric")
    for y, x in list(np.ndindex(grey.shape))[::5]:
        matrix = feature.graycomatrix(padded[y : y + side, x : x + side], [1], np.arange(4) * np.pi / 4, levels, True)
        p = matrix.sum(axis=(2, 3)) / matrix.sum()
        np.testing.assert_allclose(found[:, y, x], thesis_measures(p), rtol=1e-4, atol=3e-4)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_a_window_with_its_halo_has_the_whole_images_values(family):
    inner = Window((0, 20, 24), (1, 40, 50))
    outer = inner.grown((0, family.halo, family.halo), (1, 61, 77))
    whole, part = encode([family], patch_of(PHOTO))[0], encode([family], patch_of(PHOTO, outer))[0]
    np.testing.assert_array_equal(part[(..., *inner.within(outer).slices)], whole[(..., *inner.slices)])


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
@pytest.mark.parametrize("channels", [1, 2, 7])
def test_slices_are_independent_for_any_channels(family, channels):
    stack = np.random.default_rng(2).random((3, 9, 11, channels))
    whole, _ = encode([family], patch_of(stack, channel_axis=-1))
    one, _ = encode([family], patch_of(stack, Window((1, 0, 0), (2, 9, 11)), channel_axis=-1))
    np.testing.assert_array_equal(one, whole[:, 1:2])


@pytest.mark.parametrize("make", [lambda: LBP(1), lambda: Patches(4), lambda: Haralick(300), lambda: Histograms(())])
def test_bad_parameters_are_refused(make):
    with pytest.raises(ValueError, match="not "):
        make()


@pytest.fixture
def hidden():
    """Two classes that differ only in whether a value is odd, and strokes on both."""
    rows, cols = np.mgrid[:90, :120]
    truth = (1 + ((rows - 45) ** 2 + (cols - 60) ** 2 < 900)).astype(np.uint8)
    image = (2 * np.random.default_rng(3).integers(500, 9000, truth.shape) + truth - 1).astype(np.uint16)
    return image, truth * (rows == 45), truth


def odd(image):
    return image % 2 * 1e-9


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("kind", ["function", "array", "planes"])
def test_own_features(hidden, kind, tiled, monkeypatch):
    image, seeds, truth = hidden
    if tiled:
        monkeypatch.setattr(tiling, "WHOLE", 4000)
        monkeypatch.setattr(tiling, "OVERVIEW", 3000)
        monkeypatch.setattr(tiling, "TILE", (1, 64, 64))
    own = {"function": odd, "array": odd(image), "planes": np.stack([odd(image), image * np.nan])}[kind]
    result = jupyseg.segment(image, seeds, method="santner", features=["gray", own], smoothness=0.1)
    assert result.tiled == tiled
    assert np.mean(result.labels == truth) > 0.99


def test_a_function_sees_slices_in_their_own_values_with_gaps_filled():
    stack, seen = np.random.default_rng(4).uniform(-900, -800, (2, 6, 7, 2)), []
    stack[0, 2, 3] = np.nan
    jupyseg.Segmenter(
        stack, channel_axis=-1, method="santner", features=OwnFunction(lambda one: seen.append(one) or one, 0)
    )
    np.testing.assert_array_equal(seen[1], stack[1])
    np.testing.assert_array_equal(seen[0][3], stack[0, 3])
    assert -900 < seen[0][2, 3, 0] < -800


def test_a_function_carries_to_other_images_and_an_array_does_not(hidden, tmp_path):
    image, seeds, truth = hidden
    model = jupyseg.segment(image, seeds, method="santner", features=odd, smoothness=0.1).model
    assert np.mean(model.predict(image.T).labels == truth.T) > 0.99
    with pytest.raises(ValueError, match="the feature function odd"):
        model.save(tmp_path / "model")
    model = jupyseg.segment(image, seeds, method="santner", features=odd(image)).model
    with pytest.raises(ValueError, match="describes one image"):
        model.predict(image[::-1])
    with pytest.raises(ValueError, match="a feature array"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("own", [np.zeros((5, 5)), lambda image: image[1:], lambda image: None, LBP])
def test_unfit_own_features_are_refused(hidden, own):
    with pytest.raises((ValueError, TypeError), match=r"have shape|real numbers|LBP\(\)"):
        jupyseg.segment(*hidden[:2], method="santner", features=own)
