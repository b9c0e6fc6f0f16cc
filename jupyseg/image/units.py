"""Units of length and time, however a file spells them."""

_METRES = {
    "pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3,
    "ft": 0.3048, "US ft": 1200 / 3937,
}  # fmt: skip
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}

LONG_NAMES = {
    "pm": "picometer", "Å": "angstrom", "nm": "nanometer", "µm": "micrometer", "mm": "millimeter",
    "cm": "centimeter", "m": "meter", "km": "kilometer", "ft": "foot",
}  # fmt: skip

_SPELLINGS = {name: unit for unit, name in LONG_NAMES.items()} | {
    "um": "µm", "μm": "µm", "\\u00b5m": "µm", "\\u03bcm": "µm", "micron": "µm", "\\u00c5": "Å",
    "us survey foot": "US ft", "second": "s", "sec": "s", "millisecond": "ms", "msec": "ms", "microsecond": "µs",
    "usec": "µs", "nanosecond": "ns", "minute": "min", "hour": "h", "hr": "h", "day": "d",
}  # fmt: skip


def unit_name(spelling: object) -> str | None:
    """One name for each unit. Pixels are none, nor are inches, which come from a print DPI."""
    text = str(spelling or "").strip()
    plain = text.lower().replace("metre", "meter").removesuffix("s")
    if not text or plain in ("pixel", "px", "inch", "inche", "in", "reference frame"):
        return None
    return _SPELLINGS.get(plain, text)


def convert(length: float, unit: str | None, to: str | None) -> float | None:
    """`length` in another unit, or None if the two cannot be compared."""
    if unit == to:
        return length
    sizes = _METRES if unit in _METRES else _SECONDS
    return length * sizes[unit] / sizes[to] if unit in sizes and to in sizes else None


def pixel_size(**sizes: tuple[object, object]) -> dict:
    """`Image` fields from a file's (length, unit) along x, and perhaps y and z; empty if they say nothing."""
    unit = unit_name(sizes["x"][1])
    lengths = {}
    for axis, (length, spelling) in sizes.items():
        if length is not None and 0 < abs(value := float(str(length))) < float("inf"):
            lengths[axis] = convert(abs(value), unit_name(spelling), unit)
    if unit is None or not (x := lengths.get("x")):
        return {}
    y, z = lengths.get("y") or x, lengths.get("z")
    return {"spacing": (z or min(y, x), y, x), "unit": unit, "has_depth": bool(z)}
