"""DICOM, NIfTI and NRRD, checked against ITK: the way up, the scale, and labels that lie on their scan."""

from itertools import permutations, product

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RLELossless, generate_uid
from samples import assert_whole_or_refused, labelled, missing, noise
from scipy.spatial.transform import Rotation

from jupyseg import read_image, segment
from jupyseg.cli import main
from jupyseg.image import as_image
from jupyseg.io.readers import lazy
from jupyseg.io.readers.seeds import open_seeds
from jupyseg.io.writers.formats import usual_suffix

VOLUME = noise(5, 8, 9, dtype=np.int16, top=2000)
TILT = Rotation.from_euler("xyz", [9, -7, 12], degrees=True).as_matrix()
AXIAL, CORONAL, SAGITTAL = (1, 0, 0, 0, 1, 0), (1, 0, 0, 0, 0, -1), (0, 1, 0, 0, 0, -1)


def write_itk(path, values=VOLUME, spacing=(0.5, 0.75, 2), order="LPS"):
    """A slightly tilted axial scan, stored with its axes in any `order`."""
    scan = sitk.GetImageFromArray(values)
    scan.SetSpacing(spacing)
    scan.SetOrigin((-30, 12, 7))
    scan.SetDirection(TILT.ravel())
    sitk.WriteImage(sitk.DICOMOrient(scan, order), path)
    return path


def write_dicom(path, values, series="1.2.3", **attributes):
    file = pydicom.Dataset()
    file.SOPClassUID, file.SeriesInstanceUID, file.StudyInstanceUID, file.Modality = CTImageStorage, series, "1.2", "CT"
    file.SOPInstanceUID, file.file_meta = generate_uid(), pydicom.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.set_pixel_data(values, attributes.pop("kind", "MONOCHROME2"), attributes.pop("bits", 8 * values.itemsize))
    file.update(attributes)
    path.parent.mkdir(exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, facing=AXIAL, slices=range(5), series="1.2.3"):
    """Neither the files' names nor their numbers are in the order of position, and each has its own rescaling."""
    normal = np.cross(facing[:3], facing[3:])
    for z in slices:
        place = {"ImagePositionPatient": (2 * z * normal - 4).tolist(), "ImageOrientationPatient": list(facing)}
        notes = {"PixelSpacing": [0.75, 0.5], "RescaleSlope": 1 + z, "RescaleIntercept": -1024, "InstanceNumber": 9 - z}
        write_dicom(folder / f"IM{series[-1]}{3 * z % 5}", VOLUME[z], series, **place, **notes)
    return folder


def itk_series(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)), sitk.sitkFloat32)


def assert_on_one_grid(one, other):
    assert one.GetSize() == other.GetSize()
    for kind in ("Origin", "Spacing", "Direction"):
        assert_allclose(getattr(one, f"Get{kind}")(), getattr(other, f"Get{kind}")(), atol=1e-4)


ORDERS = ["".join(order) for senses in product("LR", "AP", "SI") for order in permutations(senses)]


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("spacing", [(0.5, 0.75, 2), (1, 1, 1)])
def test_a_scan_shows_one_way_however_it_is_stored(tmp_path, name, spacing):
    for order in ORDERS:
        image = read_image(write_itk(tmp_path / name, spacing=spacing, order=order))
        assert_array_equal(image, VOLUME, strict=True, err_msg=order)
        assert (image.spacing, image.unit, image.has_depth) == (pytest.approx(spacing[::-1]), "mm", True)


def test_thick_slices_are_shown_in_their_own_plane(tmp_path):
    coronal = read_image(write_itk(tmp_path / "a.nii", spacing=(1, 4, 1)))
    assert_array_equal(coronal, VOLUME[::-1].transpose(1, 0, 2))
    sagittal = read_image(write_itk(tmp_path / "a.nii", spacing=(4, 1, 1)))
    assert_array_equal(sagittal, VOLUME[::-1, :, ::-1].transpose(2, 0, 1))
    assert coronal.spacing == pytest.approx(sagittal.spacing) == (4, 1, 1)


@pytest.mark.parametrize("source", ["a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("name", ["labels.nii", "labels.nii.gz", "labels.nrrd"])
@pytest.mark.parametrize("order", ["LPS", "RAS", "AIL", "SRP"])
@pytest.mark.parametrize("slices", [1, 5])
def test_labels_lie_on_their_scan(tmp_path, source, name, order, slices):
    result = labelled(read_image(write_itk(tmp_path / source, VOLUME[:slices], order=order)))
    assert usual_suffix(result.image) == (source[1:] if slices > 1 else ".tif")
    result.save(tmp_path / name)
    labels = sitk.ReadImage(tmp_path / name)
    assert_on_one_grid(labels, sitk.ReadImage(tmp_path / source))
    assert_array_equal(sitk.GetArrayFromImage(sitk.DICOMOrient(labels, "LPS")).squeeze(), result.labels, strict=True)
    assert_array_equal(open_seeds(tmp_path / name, result.image), result.labels)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
def test_labels_of_any_stack_save_as_a_scan(tmp_path, name):
    result = labelled(as_image(VOLUME, color="gray", spacing=(2, 0.75, 0.5)))
    result.save(tmp_path / name)
    labels = sitk.ReadImage(tmp_path / name)
    assert_array_equal(sitk.GetArrayFromImage(labels), result.labels)
    assert labels.GetSpacing() == (0.5, 0.75, 2)


@pytest.mark.parametrize("limit", [100, 1 << 30])
def test_nifti_scaling_time_and_colour(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(lazy, "DECODE_LIMIT", limit)
    values, lps = noise(9, 8, 5, 3, dtype=np.int16), np.diag([-2.0, -2, 3, 1])

    def saved(name, values, slope=None):
        file = nibabel.Nifti1Image(values, lps)
        file.header.set_xyzt_units("micron", "msec")
        file.header.set_slope_inter(slope, slope and -7)
        file.header["pixdim"][4] = 40
        nibabel.save(file, tmp_path / name)
        return tmp_path / name

    for name in ("a.nii", "a.nii.gz"):
        image = read_image(saved(name, values, 0.5), time=2)
        assert_array_equal(read_image(tmp_path / name).at(2), image)
        assert_array_equal(read_image(tmp_path / name, time="all")[2], image)
        assert_array_equal(image, nibabel.load(tmp_path / name).get_fdata()[..., 2].T)
        assert (image.unit, image.lazy) == ("µm", limit == 100 and name == "a.nii")
    assert_array_equal(read_image(saved("flat.nii", values[:, :, 0, 0])), values[:, :, 0, 0].T)
    colors = noise(9, 8, 5, 3)
    image = read_image(saved("rgb.nii", colors.view([(band, "u1") for band in "RGB"])[..., 0]))
    assert_array_equal(image, colors.transpose(2, 1, 0, 3))

    result = labelled(read_image(saved("cine.nii", values[:, :, :1])))
    assert (result.image.pixel_shape, result.image.interval) == ((3, 8, 9), pytest.approx(0.04))
    for name in ("labels.nii", "labels.nrrd"):
        result.save(tmp_path / name)
        again = read_image(tmp_path / name)
        assert_array_equal(again, result.labels)
        assert (again.is_time, again.unit) == (True, "µm")
    assert nibabel.load(tmp_path / "labels.nii").shape == (9, 8, 1, 3)


def test_nrrd_without_a_place_in_the_body(tmp_path):
    path = str(tmp_path / "a.nrrd")
    nrrd.write(path, VOLUME.T)
    assert_array_equal(read_image(path), VOLUME)
    assert read_image(path).spacing is None
    header = {"kinds": ["RGB-color", "domain", "domain"], "spacings": [np.nan, 2, 3], "units": ["", "um", "um"]}
    nrrd.write(path, noise(8, 9, 3).T, header)
    image = read_image(path)
    assert_array_equal(image, noise(8, 9, 3))
    assert (image.color, image.spacing[1:], image.unit) == ("rgb", (3, 2), "µm")


@pytest.mark.parametrize(
    ("facing", "order"), [(AXIAL, "LPS"), (CORONAL, "LIP"), (SAGITTAL, "PIR"), ((-1, 0, 0, 0, -1, 0), "LPS")]
)
def test_a_dicom_series_is_in_position_order_and_rescaled(tmp_path, facing, order):
    folder = write_series(tmp_path / "ct", facing)
    scan, result = itk_series(folder), labelled(read_image(folder))
    assert_array_equal(result.image, sitk.GetArrayFromImage(sitk.DICOMOrient(scan, order)), strict=True)
    assert (result.image.spacing, result.image.unit) == ((2, 0.75, 0.5), "mm")
    result.save(tmp_path / "labels.nii.gz")
    labels = sitk.ReadImage(tmp_path / "labels.nii.gz")
    assert_on_one_grid(labels, scan)
    # As a converter or a viewer would save seeds: the same voxels, stored in another order.
    sitk.WriteImage(sitk.DICOMOrient(labels, "SRA"), tmp_path / "seeds.nrrd")
    assert_array_equal(open_seeds(tmp_path / "seeds.nrrd", result.image), result.labels)


def test_seeds_that_lie_elsewhere_are_refused(tmp_path):
    image = read_image(write_itk(tmp_path / "a.nii"))
    nibabel.save(nibabel.Nifti1Image(noise(9, 8, 5, top=3), np.eye(4)), tmp_path / "seeds.nii")
    with pytest.raises(ValueError, match=r"seeds\.nii lies elsewhere in the scanner than a\.nii"):
        open_seeds(tmp_path / "seeds.nii", image)


def test_a_folder_of_several_series_or_with_a_gap(tmp_path):
    write_series(write_series(tmp_path / "two"), CORONAL, range(3), "1.2.4")
    assert [image.extent[0] for image in read_image(tmp_path / "two", series="all")] == [5, 3]
    with pytest.raises(ValueError, match="2 separate images"):
        read_image(tmp_path / "two")
    with pytest.raises(ValueError, match="from 2 to 4 mm apart"):
        read_image(write_series(tmp_path / "gap", slices=[0, 1, 3, 4]))


def group(**attributes):
    item = pydicom.Dataset()
    item.update(attributes)
    return [item]


def test_an_enhanced_file_with_slices_at_two_times(tmp_path):
    values, heights = noise(6, 8, 9, dtype=np.uint16), [4, 0, 2, 4, 0, 2]
    shared = group(
        PixelMeasuresSequence=group(PixelSpacing=[0.75, 0.5]),
        PlaneOrientationSequence=group(ImageOrientationPatient=list(AXIAL)),
        PixelValueTransformationSequence=group(RescaleSlope=0.5, RescaleIntercept=3),
    )
    own = [group(PlanePositionSequence=group(ImagePositionPatient=[0, 0, z]))[0] for z in heights]
    path = write_dicom(
        tmp_path / "a.dcm", values, SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=own
    )
    images = read_image(path, time="all")
    assert_array_equal(images, values[[[1, 2, 0], [4, 5, 3]],] * 0.5 + 3)
    assert images[1].spacing == (2, 0.75, 0.5)


def test_radiographs_ultrasound_and_padding(tmp_path):
    values = noise(8, 9, dtype=np.uint16, top=4096)
    image = read_image(write_dicom(tmp_path / "a.dcm", values, kind="MONOCHROME1", bits=12, ImagerPixelSpacing=[2, 1]))
    assert_array_equal(image, 4095 - values, strict=True)
    assert image.spacing[1:] == (2, 1)

    region = group(PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3, PhysicalDeltaX=0.02, PhysicalDeltaY=0.03)
    frames = noise(4, 8, 9, 3)
    path = write_dicom(tmp_path / "b.dcm", frames, kind="RGB", FrameTime=40, SequenceOfUltrasoundRegions=region)
    file = pydicom.dcmread(path)
    file.compress(RLELossless, encoding_plugin="pydicom")
    file.save_as(path)
    image = read_image(path)
    assert_array_equal(image, frames, strict=True)
    assert (image.color, image.interval, image.spacing[1:]) == ("rgb", 0.04, pytest.approx((0.3, 0.2)))

    padded = VOLUME[0].copy()
    padded[0, 1] = -2000
    path = write_dicom(tmp_path / "c.dcm", padded, RescaleSlope=1, RescaleIntercept=-1024, PixelPaddingValue=-2000)
    assert missing(read_image(path)) == [[0, 1]]


def test_lossless_jpeg_is_decoded(tmp_path):
    writer = sitk.ImageFileWriter()
    writer.SetFileName(str(tmp_path / "a.dcm"))
    writer.SetUseCompression(True)
    writer.SetCompressor("JPEG")
    writer.Execute(sitk.GetImageFromArray(VOLUME[0].astype(np.uint16)))
    assert "JPEG Lossless" in pydicom.dcmread(tmp_path / "a.dcm").file_meta.TransferSyntaxUID.name
    assert_array_equal(read_image(tmp_path / "a.dcm"), VOLUME[0])


@pytest.mark.parametrize("name", ["a.dcm", "a.nii", "a.nii.gz", "a.nrrd"])
def test_a_truncated_scan_is_whole_or_named_in_one_line(tmp_path, name):
    assert_whole_or_refused(tmp_path / name, lambda path: (write_dicom if name == "a.dcm" else write_itk)(path, VOLUME))


def test_the_commands_take_scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = write_series(tmp_path / "ct")
    result = labelled(read_image(folder))
    result.save("seeds.nii.gz")
    sitk.WriteImage(itk_series(folder), "whole.nii.gz")
    assert main("segment ct seeds.nii.gz -o labels.nrrd --model model".split()) == 0  # noqa: SIM905
    assert_array_equal(read_image("labels.nrrd"), result.labels)
    for _ in range(2):
        assert main(["predict", "model", "ct", "whole.nii.gz", "--stack", "-o", "out"]) == 0
    assert sorted(path.name for path in tmp_path.glob("out/[!.]*")) == ["ct.nii.gz", "whole.nii.gz"]
    expected = segment(result.image, result.labels).model.predict(result.image).labels
    for name in ("out/ct.nii.gz", "out/whole.nii.gz"):
        assert_on_one_grid(sitk.ReadImage(name), itk_series(folder))
        assert_array_equal(read_image(name), expected)
