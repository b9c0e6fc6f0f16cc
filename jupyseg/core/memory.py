"""Refusing, before it starts, work that memory cannot hold."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LAZY_WAY = (
    "Work on it lazily: keep it as Zarr, .npy or tiled TIFF, and use model.predict(dask_array) or "
    "`jupyseg predict --format zarr`."
)

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name, which version 2 leaves empty: the limit, the usage, and the prefix in memory.stat.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_room(size: int, task: str, advice: str = LAZY_WAY) -> None:
    """Raise `MemoryError` if `task` needs `size` bytes and this process has less to spare."""
    if size >= 1 << 28 and size > (free := free_memory()):
        raise MemoryError(f"{task} needs {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {advice}")


@contextmanager
def collector_paused() -> Iterator[None]:
    """While millions of containers are built, the cycle collector would walk them again and again for nothing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def free_memory() -> int:
    """The bytes that are free on the machine, or under the limit of a container or batch job if that is less."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_room_in_cgroups()]))


def _room_in_cgroups() -> Iterator[int]:
    """What is left under each limit on this process's control group and the groups above it."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        for controller in _CGROUP_FILES.keys() & controllers.split(","):
            limit, usage, prefix = _CGROUP_FILES[controller]
            own = Path(group.lstrip("/"))
            for folder in (CGROUPS / controller / part for part in (own, *own.parents)):
                # A container may see only its own group, as the root. Where there is no limit, it reads "max".
                with suppress(OSError, ValueError):
                    room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                    yield room + _file_cache(folder, prefix)


def _file_cache(group: Path, prefix: str) -> int:
    """Cached files count as used memory, but give way when it is needed."""
    path = group / "memory.stat"
    counts = dict(line.split() for line in path.read_text().splitlines()) if path.exists() else {}
    return sum(int(counts.get(f"{prefix}{state}_file", 0)) for state in ("active", "inactive"))
