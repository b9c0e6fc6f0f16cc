"""What the pretrained networks share: loading one once, moving it to the GPU, and the pixels that it takes."""

from copy import deepcopy
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from ...backend.arrays import array_module, to_host
from ...backend.device import AT_CLOSE
from ...core.extras import require
from ...image.normalisation import Patch

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None, None]
_networks: dict[tuple[str, str | None, bool], Any] = {}
_loading = RLock()  # transformers sets PyTorch's defaults while it loads, so two threads must not


def pytorch() -> Any:
    return require("torch", "deep", "A backbone")


def standard_rgb(patch: Patch) -> np.ndarray:
    """(3, slices, rows, cols) on ImageNet's scale: colour; or else grey, or the first three channels or components."""
    planes = patch.values if patch.is_rgb else patch.tones
    rgb = to_host(array_module(planes).stack([planes[min(n, len(planes) - 1)] for n in range(3)]))
    return (rgb.clip(0, 1) - _MEAN) / _DEVIATION


def loaded(architecture: str, hub_name: str, folder: str | None, on_gpu: bool) -> Any:
    """A model of `transformers`, from the hub or a folder. It is on the GPU only if PyTorch finds one."""
    key = architecture, folder, on_gpu and pytorch().cuda.is_available()
    if (network := _networks.get(key)) is not None:
        return network
    with _loading:
        if key not in _networks and key[2]:
            AT_CLOSE.add(_leave_gpu)
            _networks[key] = deepcopy(loaded(architecture, hub_name, folder, False)).to("cuda")
        elif key not in _networks:
            transformers = require("transformers", "deep", "A backbone")
            if folder is not None and not Path(folder).is_dir():  # or it would be taken for a name on the hub
                raise FileNotFoundError(
                    f"The backbone's folder {folder} is missing: put the files of {hub_name} there."
                )
            model = getattr(transformers, architecture)
            # SAM 2's files describe its video model, of which this is a part; `from_pretrained` would warn of that.
            config = model.config_class.from_dict(model.config_class.get_config_dict(folder or hub_name)[0])
            _networks[key] = model.from_pretrained(folder or hub_name, config=config, use_safetensors=True).eval()
        return _networks[key]


def _leave_gpu() -> None:
    with _loading:
        for key in [key for key in _networks if key[2]]:
            del _networks[key]
    pytorch().cuda.empty_cache()
