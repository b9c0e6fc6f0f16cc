import numpy as np
import pytest
from scipy.ndimage import label
from shapely import LineString, Polygon, distance, points
from skimage.measure import block_reduce

from jupyseg.core.window import Window
from jupyseg.project import shapes
from jupyseg.project.raster import Raster


def sparse(rng, shape):
    return (rng.integers(1, 256, shape) * (rng.random(shape) < 0.01)).astype(np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (256, 256), (300, 513), (3, 257, 20)])
def test_an_array_comes_back_whole_or_by_updating_another(shape):
    rng = np.random.default_rng(0)
    first, second = sparse(rng, shape), sparse(rng, shape)
    second[..., :256, :256] = 0
    assert (Raster.of(first).array() == first).all()
    held = first.copy()
    Raster.of(second).update(held, Raster.of(first))
    assert (held == second).all()


@pytest.mark.parametrize("step", [1, 2, 8, 512])
def test_reading_agrees_with_block_reduce_and_with_striding(step):
    array = sparse(np.random.default_rng(step), (2, 1100, 701))
    window = Window((1, 512, 0), (2, 1100, 701))
    part, raster = array[window.slices], Raster.of(array)
    assert (raster.read(window, step) == block_reduce(part, (1, step, step), np.max)).all()
    if step <= 256:
        assert (raster.read(window, step, thicken=False) == part[:, ::step, ::step]).all()


@pytest.mark.parametrize("radius", [0, 1, 6, 90])
def test_a_brush_covers_the_pixels_near_its_track(radius):
    track = np.random.default_rng(radius).integers(-40, 340, (5, 2)).tolist()
    painted = Raster((300, 280)).painted(shapes.brush(track, radius, 0, (1, 300, 280)), 7).array()
    gap = distance(points(*np.indices((300, 280))), LineString(track)) - radius - 0.5
    assert (painted[gap < -1e-9] == 7).all() and not painted[gap > 1e-9].any()


def test_the_thinnest_brush_leaves_no_gaps():
    for end in np.random.default_rng(0).integers(0, 300, (20, 2)).tolist():
        painted = Raster((300, 300)).painted(shapes.brush([[150, 150], end], 0, 0, (1, 300, 300)), 1).array()
        assert label(painted, np.ones((3, 3)))[1] == 1


def test_a_polygon_covers_its_inside_across_tiles():
    corners = [[-20, 30], [100, 600], [400, 200], [200, 180]]
    painted = Raster((300, 520)).painted(shapes.polygon(corners, 0, (1, 300, 520)), 1).array()
    pixels, shape = points(*np.indices((300, 520))), Polygon(corners)
    assert painted[distance(pixels, shape.buffer(-1)) == 0].all()
    assert not painted[distance(pixels, shape) > 1].any()


def test_a_stroke_shares_the_tiles_that_it_does_not_touch():
    before = Raster.of(np.ones((1000, 1000), np.uint8))
    after = before.painted(shapes.brush([[10, 10], [20, 300]], 3, 0, before.extent), 2)
    assert [name for name, tile in after.tiles.items() if tile is not before.tiles[name]] == ["0,0,0", "0,0,256"]


def test_a_raster_of_int32_is_read_and_laid_over_another():
    top, below = (sparse(np.random.default_rng(seed), (300, 513)).astype(np.int32) * 70_000 for seed in (0, 1))
    both = Raster.of(top).over(Raster.of(below))
    assert both.array().dtype == np.int32 and (both.array() == np.where(top, top, below)).all()
    assert (Raster.of(top).read(Window.whole(both.extent), 4)[0] == block_reduce(top, 4, np.max)).all()
