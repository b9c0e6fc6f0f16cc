"""Meshes, as trimesh reads them."""

import nibabel
import numpy as np
import pytest
import trimesh
from scipy import ndimage

import jupyseg
from jupyseg.cli import main
from jupyseg.objects import surfaces

AT = np.indices((20, 30, 44))
NUMBERS = np.zeros(AT.shape[1:], np.int32)
NUMBERS[np.linalg.norm(AT - np.reshape([10, 14, 12], (3, 1, 1, 1)), axis=0) < 8] = 2
NUMBERS[:12, 8:20, 19:] = 1  # it touches the ball, and two sides of the image
NUMBERS[9:11, 13:15, 10:12] = 0


def assert_solid(mesh):
    assert mesh.is_watertight and mesh.is_winding_consistent and mesh.volume > 0


@pytest.mark.parametrize("ending", ["stl", "obj", "ply"])
@pytest.mark.parametrize("block", [7, 128])
def test_a_class_is_a_closed_surface_in_physical_units(tmp_path, monkeypatch, ending, block):
    monkeypatch.setattr(surfaces, "_BLOCK", (block,) * 3)
    result = jupyseg.segment(AT[0], initial=NUMBERS > 0, spacing=(2, 0.5, 0.25), color="gray")
    result.save(tmp_path / f"a.{ending}", classes=2)
    mesh = trimesh.load(tmp_path / f"a.{ending}", process=ending == "stl", force="mesh")
    assert_solid(mesh)
    assert mesh.volume == pytest.approx(result.areas(2)["volume"].item(), rel=0.02)
    corners = np.argwhere(NUMBERS)
    wanted = np.array([corners.min(axis=0) - 0.5, corners.max(axis=0) + 0.5]) * (2, 0.5, 0.25)
    assert np.allclose(mesh.bounds, wanted[:, ::-1])


def test_noise_is_closed_too(tmp_path, monkeypatch):
    monkeypatch.setattr(surfaces, "_BLOCK", (5, 6, 7))
    noise = np.random.default_rng(0).random((12, 14, 16)) < 0.5
    jupyseg.segment(noise * 1.0, initial=noise, color="gray").save(tmp_path / "a.ply", classes=2)
    assert_solid(trimesh.load(tmp_path / "a.ply", process=False))


def test_each_counted_object_is_a_mesh_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(surfaces, "_BLOCK", (16, 16, 16))
    settings = {"pins": NUMBERS, "classes": ["air", "a cell"], "objects": [2], "color": "gray"}
    jupyseg.segment(AT[0], 2 * (NUMBERS > 0), **settings).save(tmp_path / "a.obj")
    meshes = trimesh.load(tmp_path / "a.obj", split_objects=True, group_material=False).geometry
    assert sorted(meshes) == ["a_cell_1", "a_cell_2"]
    for number in (1, 2):
        assert_solid(mesh := meshes[f"a_cell_{number}"])
        assert mesh.volume == pytest.approx(np.sum(number == NUMBERS), rel=0.03)


@pytest.mark.parametrize("axes", [np.diag([1.0, 2, 1.5]), np.array([[0, -1.0, 0], [0, 0, 1.2], [-3, 0, 0]])])
def test_the_mesh_of_a_scan_lies_on_it(tmp_path, monkeypatch, axes):
    monkeypatch.chdir(tmp_path)
    affine, ball = nibabel.affines.from_matvec(axes, (10, -20, 5)), (NUMBERS == 2).astype(np.uint8)
    for name in ("scan.nii", "mask.nii"):
        nibabel.save(nibabel.Nifti1Image(ball, affine), name)
    assert main(["segment", "scan.nii", "--initial", "mask.nii", "--count", "2", "-o", "a.nii", "--mesh", "a.stl"]) == 0
    assert_solid(mesh := trimesh.load("a.stl"))
    centre = nibabel.affines.apply_affine(affine, ndimage.center_of_mass(ball))
    assert np.allclose(mesh.center_mass, centre * (-1, -1, 1), atol=0.1)


def test_only_a_volume_has_a_mesh_and_it_may_be_empty(tmp_path):
    with pytest.raises(ValueError, match="one volume"):
        jupyseg.segment(AT[1, 0], initial=NUMBERS[5] > 0).save(tmp_path / "a.stl")
    jupyseg.segment(AT[0], initial=NUMBERS < 0, color="gray").save(tmp_path / "a.stl", classes=2)
    assert (tmp_path / "a.stl").read_bytes()[80:] == bytes(4)
