"""Units of length, however a file spells them."""

_METRES = {
    "pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3,
    "ft": 0.3048, "US ft": 1200 / 3937,
}  # fmt: skip

LONG_NAMES = {
    "pm": "picometer", "Å": "angstrom", "nm": "nanometer", "µm": "micrometer", "mm": "millimeter",
    "cm": "centimeter", "m": "meter", "km": "kilometer", "ft": "foot",
}  # fmt: skip

_SPELLINGS = {name: unit for unit, name in LONG_NAMES.items()} | {
    "um": "µm", "μm": "µm", "\\u00b5m": "µm", "\\u03bcm": "µm", "micron": "µm", "\\u00c5": "Å",
}  # fmt: skip


def unit_name(spelling: object) -> str | None:
    """One name for each unit of length. Pixels are none, nor are inches, which come from a print DPI."""
    text = str(spelling or "").strip()
    plain = text.lower().replace("metre", "meter").removesuffix("s")
    if plain in ("", "pixel", "px", "inch", "inche", "in", "reference frame"):
        return None
    return _SPELLINGS.get(plain, text)


def convert(length: float, unit: str | None, to: str | None) -> float | None:
    """`length` in another unit, or None if the two cannot be compared."""
    if unit == to:
        return length
    return length * _METRES[unit] / _METRES[to] if unit in _METRES and to in _METRES else None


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
