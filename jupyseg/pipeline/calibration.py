"""Whether `device="auto"` takes the GPU: only if it gives the CPU's labels, and only where it is faster.

Both are tried on a generated image, once for each version of jupyseg and CuPy and each card.
"""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..backend.device import Device
from ..backend.pool import thread_count
from ..core.cache import Cache
from ..core.marks import Marks
from ..image.adapters import as_image
from ..image.normalisation import Normalisation
from ..image.view import View
from ..io.writers.atomic import atomic_path
from .plan import Plan
from .prepare import PreparedImage, Preprocessing
from .sampling import MarkSampler
from .stages import METHODS

SIDES = (64, 256, 512, 1024)
"""The sizes that are tried. Anything larger is solved in tiles of about these sizes."""
_AGREEMENT = 0.995  # the two round differently
_HOPELESS = 50  # a GPU that is this many times slower is not tried on larger images
_lock = Lock()


class Verdict(NamedTuple):
    faster: list[bool]
    """For each of `SIDES`."""
    fault: str | None = None
    """Why the GPU must not be used at all."""


def choose_device(setting: str, pixels: Callable[[], int], keep: bool = True) -> Device:
    """The device for the `device` setting, and an image of this many `pixels`."""
    device = Device(setting, keep)
    if setting != "auto" or device.name == "cpu":
        return device
    with _lock:
        verdict = gpu_verdict(device.xp)
    if verdict.fault:
        device.stay_on_cpu(f"{verdict.fault} The work stays on the CPU.")
    elif not verdict.faster[int(np.abs(np.log(np.square(SIDES) / pixels())).argmin())]:
        device.stay_on_cpu(None)
    return device


@cache
def gpu_verdict(cupy: Any) -> Verdict:
    """What the trial showed. It is kept on disk, unless the GPU failed in a way that may pass."""
    from platformdirs import user_cache_dir

    try:
        card = cupy.cuda.runtime.getDeviceProperties(0)["name"]
        key = repr((version("jupyseg"), cupy.__version__, card, thread_count(), SIDES))
        path = Path(user_cache_dir("jupyseg"), f"gpu-{sha256(key.encode()).hexdigest()[:16]}.json")
        with suppress(OSError, ValueError, TypeError):
            if len((stored := Verdict(**json.loads(path.read_bytes()))).faster) == len(SIDES):
                return stored
        verdict = _trial()
    except Exception as error:  # this path can fail in any of the driver's ways, and none may stop the user
        verdict = Verdict([], str(error))
    else:
        with suppress(OSError), atomic_path(path, durable=False) as draft:
            draft.write_text(json.dumps(verdict._asdict()))
    if verdict.fault:
        logging.getLogger("jupyseg").warning(verdict.fault)
    return verdict


def _trial() -> Verdict:
    faster = [False] * len(SIDES)
    for number, side in enumerate(SIDES):
        (theirs, gpu_time), (ours, cpu_time) = (_timed_strokes(side, setting) for setting in ("cuda", "cpu"))
        if (share := min(np.mean(one == other) for one, other in zip(theirs, ours, strict=True))) < _AGREEMENT:
            return Verdict(faster, f"On a test image, only {share:.1%} of the GPU's labels were the CPU's.")
        faster[number] = gpu_time < cpu_time
        if gpu_time > _HOPELESS * cpu_time:
            break
    return Verdict(faster)


def _timed_strokes(side: int, setting: str) -> tuple[list[np.ndarray], float]:
    """The labels of a scene and of a field of three noisy rings, and the seconds that both take once compiled."""
    radii = np.hypot(*(np.indices((side, side)) - side / 2)) / side
    truth = (1 + np.digitize(radii, (0.2, 0.4))).astype(np.uint8)
    rng, colors = np.random.default_rng(0), np.array([[7, 3, 2], [3, 6, 3], [3, 3, 8]])
    image = as_image(colors[truth - 1] + rng.normal(0, 0.7, (side, side, 3)))
    seeds = truth * (np.abs(np.arange(side) - side // 2) < 2) * (np.abs(radii % 0.2 - 0.1) < 0.06)
    stages, device = METHODS["auto"], Device(setting)
    preprocessing, view = (
        Preprocessing(Normalisation.fit(image), stages.features, stages.edges),
        View.whole(image.extent),
    )
    sampler = MarkSampler(PreparedImage(lambda: image, lambda: view, preprocessing, Cache(1 << 28), device))
    try:
        for _ in range(2):
            start = perf_counter()
            plans = (Plan({sampler: Marks.of(seeds)}, stages, 1, reach) for reach in ("near", "everywhere"))
            labels = [plan.solution(sampler).labels for plan in plans]
        return labels, perf_counter() - start
    finally:
        device.close()
