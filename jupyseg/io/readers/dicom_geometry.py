"""Where the frames of a DICOM series lie: their order, their spacing, and their place in the body."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...image.errors import ImageError
from ...image.scan import LPS_TO_RAS
from ...image.units import pixel_size

_CENTIMETRES = 3  # among the units of an ultrasound region


class Frame(NamedTuple):
    path: Path
    header: Any
    number: int
    """Within its file."""

    def value(self, keyword: str) -> Any:
        """An attribute of this frame. An enhanced file keeps them in groups, for each frame or for all."""
        own = self.header.get("PerFrameFunctionalGroupsSequence", ())
        for groups in (*([own[self.number]] if own else ()), *self.header.get("SharedFunctionalGroupsSequence", ())):
            for group in groups:
                if group.VR == "SQ" and group.value and keyword in group.value[0]:
                    return group.value[0].get(keyword)
        return self.header.get(keyword)

    @property
    def facing(self) -> tuple[float, ...]:
        """The directions of rows and columns, rounded, to tell a localiser from the slices."""
        return tuple(round(float(cosine), 2) for cosine in self.value("ImageOrientationPatient") or ())

    @property
    def rescaling(self) -> tuple[float, float]:
        slope = self.value("RescaleSlope") or self.header.get("DoseGridScaling") or 1
        return float(slope), float(self.value("RescaleIntercept") or 0)


def arranged(frames: list[Frame]) -> tuple[list[list[Frame]], np.ndarray | None]:
    """The frames by time point and slice, and the affine from (column, row, slice) if they have positions."""
    frames = sorted(frames, key=lambda frame: (int(frame.header.get("InstanceNumber") or 0), frame.number))
    first = frames[0]
    needed = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    if not all(frame.value(keyword) for frame in frames for keyword in needed):
        is_cine = "FrameTime" in first.header or "FrameTimeVector" in first.header
        return [[frame] for frame in frames] if is_cine else [frames], None
    across, down = np.reshape(first.value("ImageOrientationPatient"), (2, 3)).astype(float)
    normal = np.cross(across, down)
    places = np.array([frame.value("ImagePositionPatient") for frame in frames], float)
    if offsets := first.header.get("GridFrameOffsetVector"):  # a radiotherapy dose
        places += np.outer([offsets[frame.number] - offsets[0] for frame in frames], normal)
    _, starts, levels, counts = np.unique(np.round(places @ normal, 2), True, True, True)
    if np.ptp(counts):
        raise ImageError("Some positions of its series have more frames than others: files are missing or repeated.")
    step = normal * float(first.value("SliceThickness") or 1)
    if len(starts) > 1:
        step = (places[starts[-1]] - places[starts[0]]) / (len(starts) - 1)
        gaps = np.diff(places[starts] @ normal)
        if np.ptp(gaps) > 0.1 * gaps.min():
            raise ImageError(
                f"Its slices lie from {gaps.min():.4g} to {gaps.max():.4g} mm apart, so some are missing or the "
                "spacing varies. Put evenly spaced slices in a folder of their own."
            )
    height, width = map(float, first.value("PixelSpacing"))
    affine = np.eye(4)
    affine[:3] = np.transpose([across * width, down * height, step, places[starts[0]]])
    order = np.argsort(levels, kind="stable").reshape(len(starts), -1).T
    return [[frames[n] for n in volume] for volume in order], LPS_TO_RAS @ affine


def flat_pixel_size(frame: Frame) -> dict[str, Any]:
    """`Image` fields for frames that have no position, such as radiographs and ultrasound."""
    sizes = {
        (10 * region.PhysicalDeltaY, 10 * region.PhysicalDeltaX)
        for region in frame.header.get("SequenceOfUltrasoundRegions", ())
        if region.PhysicalUnitsXDirection == region.PhysicalUnitsYDirection == _CENTIMETRES
    }
    stated = frame.value("PixelSpacing") or frame.value("ImagerPixelSpacing")
    y, x = stated or (sizes.pop() if len(sizes) == 1 else (None, None))
    return pixel_size(x=(x, "mm"), y=(y, "mm"), z=(frame.value("SpacingBetweenSlices"), "mm"))
