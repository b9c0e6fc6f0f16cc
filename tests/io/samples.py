"""What the tests of files share, and writers for the formats whose libraries can only read."""

import json
import re
import struct
from io import BytesIO
from itertools import product
from math import prod

import numpy as np
import PIL.Image
import rasterio
import tifffile
from rasterio.transform import Affine

import jupyseg

UTM = Affine(30, 0, 462405, 0, -30, 1741815)


def noise(*shape, dtype=np.uint8, top=250):
    return np.random.default_rng(0).integers(1, top, shape).astype(dtype)


def missing(image):
    valid = image.read()[1]
    return [] if valid is None else np.argwhere(~valid[0]).tolist()


def labelled(image):
    """A result for `image`, with labels that no flip or turn leaves the same."""
    seeds = np.zeros(image.pixel_shape, np.uint8)
    seeds[..., 0, :], seeds[..., -1, :] = 1, 2
    return jupyseg.segment(image, seeds).with_labels(noise(*image.pixel_shape, top=3))


def assert_whole_or_refused(path, write):
    """Wherever the file that `write(path)` makes is cut off, it reads as before or is named in a one-line error."""
    write(path)
    whole, content = np.asarray(jupyseg.read_image(path)), path.read_bytes()
    refusals = []
    for length in [0, 3, 7, *range(20, len(content), len(content) // 40)]:
        path.write_bytes(content[:length])
        try:
            image = jupyseg.read_image(path)
        except ValueError as error:
            refusals.append(str(error))
        else:
            np.testing.assert_array_equal(image, whole, err_msg=f"cut at {length}", strict=True)
    assert len(refusals) > 30
    assert all(path.name in message and "\n" not in message for message in refusals)


def write_raster(path, bands, *, edit=lambda file: None, driver="GTiff", **options):
    count, height, width = bands.shape
    options = {"crs": "EPSG:32615", "transform": UTM} | options
    with rasterio.open(path, "w", driver, width, height, count, dtype=bands.dtype, **options) as file:
        file.write(bands)
        edit(file)
    return path


def write_slide(path, levels, microns=0.25):
    """An Aperio slide: the pyramid's levels, with a thumbnail after the first and a label at the end."""
    head = "Aperio Image Library v11.2.1\r\n"
    options = {"photometric": "rgb", "metadata": None, "compression": "lzw"}
    with tifffile.TiffWriter(path) as file:
        file.write(levels[0], tile=(32, 32), description=f"{head}slide|AppMag = 40|MPP = {microns}", **options)
        file.write(levels[0][::4, ::4], description=head + "thumbnail", **options)
        for level in levels[1:]:
            file.write(level, tile=(32, 32), description=head + "level", **options)
        file.write(noise(*levels[0].shape), subfiletype=1, description=head + "label 387x463", **options)
    return path


def write_ndpi(path, levels, macro):
    """A Hamamatsu slide at 0.25 µm: each level is one JPEG, with a table of where its restart markers lie."""
    content, link = bytearray(b"II*\0" + bytes(8)), 4
    for picture in [*levels, macro]:
        stream, (rows, cols, _), scale = BytesIO(), picture.shape, picture.shape[1] / levels[0].shape[1]
        PIL.Image.fromarray(picture).save(stream, "JPEG", subsampling=0, restart_marker_blocks=4)
        jpeg, start = stream.getvalue(), len(content)
        first = jpeg.index(b"\xff\xda") + 14
        starts = [first, *(mark.end() for mark in re.compile(b"\xff[\xd0-\xd7]").finditer(jpeg, first))]
        numbers = {256: [cols], 257: [rows], 258: [8] * 3, 259: [7], 262: [6], 273: [start], 277: [3], 278: [rows]}
        numbers |= {279: [len(jpeg)], 296: [3], 65420: [1], 65426: starts}
        tags = {code: (4, len(values), np.array(values, "<u4").tobytes()) for code, values in numbers.items()}
        tags |= dict.fromkeys((282, 283), (5, 1, struct.pack("<II", int(40000 * scale), 1)))
        tags |= {
            271: (2, 10, b"Hamamatsu\0"),
            65421: (11, 1, struct.pack("<f", -1 if picture is macro else 40 * scale)),
        }
        tags[65424] = (9, 1, bytes(4))  # the focal plane
        content, entries = content + jpeg, b""
        for code, (kind, count, value) in sorted(tags.items()):
            entries += struct.pack("<HHI", code, kind, count) + (
                struct.pack("<I", len(content)) if value[4:] else value
            )
            content += value
        content[link : link + 8] = struct.pack("<Q", len(content))
        link = len(content) + 2 + len(entries)
        content += struct.pack("<H", len(tags)) + entries + bytes(8 + 4 * len(tags))
    path.write_bytes(content)
    return path


def write_micro_manager(folder, values):
    """An acquisition of (positions, times, rows, cols), 0.5 µm and 3 s apart, with a file for each position."""
    positions, times, rows, cols = values.shape
    paths = [folder / f"a_MMStack_Pos{n}.ome.tif" for n in range(positions)]
    images = "".join(
        f'<Image ID="Image:{n}" Name="Pos{n}"><Pixels ID="Pixels:{n}" DimensionOrder="XYCZT" Type="uint8" '
        f'SizeX="{cols}" SizeY="{rows}" SizeZ="1" SizeC="1" SizeT="{times}" PhysicalSizeX="0.5" TimeIncrement="3000" '
        f'TimeIncrementUnit="ms"><TiffData IFD="0" PlaneCount="{times}">'
        f'<UUID FileName="{path.name}">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n, path in enumerate(paths)
    )
    xml = f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{images}</OME>'
    summary = {"MicroManagerVersion": "2.0", "Prefix": "a", "Positions": positions, "Frames": times, "Slices": 1}
    summary = json.dumps(summary | {"Channels": 1}).encode()
    xml, plane_notes = xml.encode() + b"\0", b'{"Camera": "a"}\0'
    notes_at = 40 + len(summary)
    xml_at, size = notes_at + len(plane_notes), 162 + rows * cols  # each page is 13 tags, and then its pixels
    *offsets, end = range(xml_at + len(xml), xml_at + len(xml) + size * times + 1, size)
    for n, path in enumerate(paths):
        head = struct.pack("<9I", offsets[0], 54773648, end, 483765892, 0, 99384722, 0, 2355492, len(summary))
        content, index = b"II*\0" + head + summary + plane_notes + xml, struct.pack("<2I", 3453623, times)
        for t, at in enumerate(offsets):
            numbers = {254: 0, 256: cols, 257: rows, 258: 8, 259: 1, 262: 1, 273: at + 162, 277: 1, 278: rows}
            tags = [(code, 4, 1, value) for code, value in (numbers | {279: rows * cols, 296: 1}).items()]
            tags += [(270, 2, len(xml), xml_at), (51123, 2, len(plane_notes), notes_at)]
            content += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *tag) for tag in sorted(tags))
            content += struct.pack("<I", (at + size) % end) + values[n, t].tobytes()
            index += struct.pack("<5I", 0, 0, t, n, at)
        path.write_bytes(content + index)
    return paths


def write_lif(path, images):
    """`images` maps a name to (values, {DimID: length}, LUT names). Channels come first in the values."""
    elements, blocks = "", b""
    for number, (name, (values, lengths, tables)) in enumerate(images.items()):
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="{8 * values.itemsize}" Min="0" Max="255" '
            f'NameOfMeasuredQuantity="" Unit="" LUTName="{table}" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{n * values.strides[0]}"/>'
            for n, table in enumerate(tables)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{dim}" NumberOfElements="{count}" Origin="0" Length="{length}" Unit="m" '
            f'BitInc="0" BytesInc="{stride}"/>'
            for (dim, length), count, stride in zip(lengths.items(), values.shape[1:], values.strides[1:], strict=True)
        )
        block = f"MemBlock_{number}"
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{values.nbytes}" MemoryBlockID="{block}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 14 + 2 * len(block), 0x2A, values.nbytes, 0x2A, len(block))
        blocks += block.encode("utf-16-le") + values.tobytes()
    xml = f'<LMSDataContainerHeader Version="2"><Element Name="a"><Children>{elements}</Children></Element>'
    xml += "</LMSDataContainerHeader>"
    path.write_bytes(struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le") + blocks)
    return path


def write_dm(path, values, scales):
    """A DM3 or DM4 of uint16 `values`, after its thumbnail. `scales` are (size, unit), from the columns on."""
    version = int(path.suffix[-1])
    long = ">" + "IQ"[version - 3]

    def group(tags):
        items = list(tags.items()) if isinstance(tags, dict) else [("", tag) for tag in tags]
        return b"\0\1" + struct.pack(long, len(items)) + b"".join(entry(*item) for item in items)

    def entry(name, value):
        if isinstance(value, dict | list):
            kind, body = 20, group(value)
        else:
            array = np.frombuffer(value.encode("utf-16-le"), "<u2") if isinstance(value, str) else np.asarray(value)
            code = {"u2": 4, "u4": 5, "f4": 6}[array.dtype.str[1:]]
            info = [3, 20, code, array.size] if array.ndim else [1, code]
            kind, body = 21, b"%%%%" + b"".join(struct.pack(long, n) for n in info) + array.tobytes()
        size = struct.pack(">Q", len(body)) * (version == 4)
        return struct.pack(">BH", kind, len(name)) + name.encode() + size + body

    def picture(data, kind, scales):
        axes = [{"Origin": np.float32(0), "Scale": np.float32(size), "Units": unit} for size, unit in scales]
        sizes = [np.uint32(n) for n in data.shape[::-1]]
        notes = {"Calibrations": {"Dimension": axes}, "Data": data, "DataType": np.uint32(kind), "Dimensions": sizes}
        return {"ImageData": notes}

    root = group({"ImageList": [picture(np.ones((4, 4), np.uint32), 23, [(1, "")] * 2), picture(values, 10, scales)]})
    path.write_bytes(struct.pack(">I", version) + struct.pack(long, len(root)) + b"\0\0\0\1" + root + bytes(8))
    return path


def write_nd2(path, values, channels):
    """An ND2 of uint16 (positions, times, rows, cols, components), 0.25 µm and 2 s apart.

    `channels` maps each name to its colour, as ABGR. One channel of three components is a colour camera's.
    """

    def variant(name, value):
        label = (name + "\0").encode("utf-16-le")
        if isinstance(value, dict):
            items = b"".join(variant(*item) for item in value.items())
            head = struct.pack("<IQ", len(value), 14 + len(label) + len(items))
            kind, body = 11, head + items + bytes(8 * len(value))
        elif isinstance(value, str):
            kind, body = 8, (value + "\0").encode("utf-16-le")
        else:
            kind, form = {bool: (1, "?"), int: (3, "<I"), float: (6, "<d")}[type(value)]
            body = struct.pack(form, value)
        return bytes([kind, len(label) // 2]) + label + body

    def chunk(name, content):
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(content)) + name + content

    positions, times, rows, cols, count = values.shape
    attributes = {"uiWidth": cols, "uiWidthBytes": 2 * cols * count, "uiHeight": rows, "uiComp": count}
    attributes |= {"uiBpcInMemory": 16, "uiBpcSignificant": 16, "uiSequenceCount": positions * times, "ePixelType": 1}
    period = {"uiCount": times, "dStart": 0.0, "dPeriod": 2000.0, "dDuration": 0.0}
    period |= {f"d{kind}PeriodDiff": 0.0 for kind in ("Avg", "Max", "Min")}
    points = {f"i{n:010}": {"dPosX": 1.0 * n, "dPosY": 0.0, "dPosZ": 0.0, "dPosName": ""} for n in range(positions)}
    loops = {"eType": 2, "uLoopPars": {"uiCount": positions, "Points": points, "bUseZ": True}}
    loops["ppNextLevelEx"] = {"i0000000000": {"eType": 1, "uLoopPars": period}}
    planes = {
        f"a{n}": {"sDescription": name, "uiColor": color, "uiCompCount": count // len(channels)}
        | {"pFluorescentProbe": {"m_sName": name}}
        for n, (name, color) in enumerate(channels.items())
    }
    picture = {"dCalibration": 0.25, "bCalibrated": True}
    picture["sPicturePlanes"] = {"uiCount": len(planes), "uiCompCount": count, "sPlaneNew": planes}
    chunks = {
        b"ImageAttributesLV!": variant("SLxImageAttributes", attributes),
        b"ImageMetadataLV!": variant("SLxExperiment", loops),
        b"ImageMetadataSeqLV|0!": variant("SLxPictureMetadata", picture),
    }
    for n, at in enumerate(product(range(positions), range(times))):
        chunks[b"ImageDataSeq|%d!" % n] = bytes(8) + values[at].tobytes()
    content, index = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, body in chunks.items():
        index += name + struct.pack("<QQ", len(content), len(body))
        content += chunk(name.ljust(4072, b"\0"), body)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index))
    return path


def write_lsm(path, values, channels):
    """An LSM of (positions, slices, channels, rows, cols), with voxels of 2×0.5×0.5 µm and thumbnails."""
    positions, slices, count, rows, cols = values.shape
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    sizes = {"X": cols, "Y": rows, "Z": slices, "Channels": count, "Time": 1, "P": positions}
    fields = {"MagicNumber": 67127628, "StructureSize": info.nbytes} | {f"Dimension{k}": n for k, n in sizes.items()}
    for name, value in (fields | {"VoxelSizeX": 5e-7, "VoxelSizeY": 5e-7, "VoxelSizeZ": 2e-6}).items():
        info[name] = value
    names = b"".join(struct.pack("<I", len(name) + 1) + name.encode() + b"\0" for name in channels)
    colors = b"".join(bytes([*color, 0]) for color in channels.values())
    head = struct.pack("<6I", 24 + len(colors) + len(names), count, count, 24, 24 + len(colors), 0)
    options = {"photometric": "minisblack", "planarconfig": "separate", "metadata": None}
    for _ in range(2):  # the second time, it is known where the channels' block will be
        with tifffile.TiffWriter(path) as file:
            for n, page in enumerate(values.reshape(prod(values.shape[:2]), count, rows, cols)):
                file.write(page, extratags=[(34412, "B", info.nbytes, info.tobytes())] * (n == 0), **options)
                file.write(noise(3, 4, 4), subfiletype=1, **options | {"photometric": "rgb"})
        info["OffsetChannelColors"] = path.stat().st_size
    path.write_bytes(path.read_bytes() + head + colors + names)
    return path
