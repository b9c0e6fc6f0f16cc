"""NVRTC, the compiler that CuPy uses, needs no GPU."""

import re
from importlib.resources import files

import pytest

from jupyseg.backend.cuda import launch

FILES = sorted(file.name for file in files("jupyseg.backend.cuda").iterdir() if file.name.endswith(".cu"))


@pytest.mark.parametrize("architecture", ["compute_75", "sm_90"])  # a T4's PTX, and an H100's machine code
@pytest.mark.parametrize("file", FILES)
def test_nvrtc_compiles_without_a_warning(file, architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    source = launch.source(file)
    assert source.isascii()
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), file.encode(), 0, [], [])
    options = [option.encode() for option in (*launch.OPTIONS, "-ftz=true", f"-arch={architecture}")]  # as CuPy's
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.decode().strip("\0 \n")) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, "")
    ptx = b" " * nvrtc.nvrtcGetPTXSize(program)[1]
    nvrtc.nvrtcGetPTX(program, ptx)
    nvrtc.nvrtcDestroyProgram(program)
    assert set(re.findall(r"\.entry (\w+)", ptx.decode())) == set(re.findall(r"__global__ void (\w+)", source))
