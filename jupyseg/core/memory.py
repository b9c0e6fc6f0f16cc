"""Refusing, before it starts, work that memory cannot hold."""

LAZY_WAY = (
    "Work on it lazily: keep it as Zarr, .npy or tiled TIFF, and use model.predict(dask_array) or "
    "`jupyseg predict --format zarr`."
)


def require_room(size: int, task: str, advice: str = LAZY_WAY) -> None:
    """Raise `MemoryError` if `task` needs `size` bytes and the machine has less to spare."""
    if size < 1 << 28:
        return
    import psutil

    free = psutil.virtual_memory().available
    if size > free:
        raise MemoryError(f"{task} needs {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {advice}")
