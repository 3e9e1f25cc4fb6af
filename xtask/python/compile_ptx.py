"""Prints the PTX of a CUDA source file. Usage: compile_ptx.py SOURCE.

NVRTC comes from its Python package, and needs no GPU. Drivers compile PTX further for any GPU from
the architecture below on.
"""

import ctypes
import sys
from importlib.metadata import distribution
from pathlib import Path

OPTIONS = [b"--gpu-architecture=compute_70", b"--std=c++17"]


def load_nvrtc() -> ctypes.CDLL:
    package = distribution("nvidia-cuda-nvrtc-cu12")
    folder = Path(str(package.locate_file("nvidia/cuda_nvrtc/lib")))
    # NVRTC loads this by name, and would not find it in the package's folder.
    ctypes.CDLL(str(next(folder.glob("libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def output(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, getter: str) -> str:
    size = ctypes.c_size_t()
    nvrtc[getter + "Size"](program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    nvrtc[getter](program, text)
    return text.value.decode()


def main() -> None:
    source, nvrtc, program = Path(sys.argv[1]), load_nvrtc(), ctypes.c_void_p()
    text, name = source.read_bytes(), source.name.encode()
    if nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None):
        sys.exit("NVRTC could not create a program")
    options = (ctypes.c_char_p * len(OPTIONS))(*OPTIONS)
    if nvrtc.nvrtcCompileProgram(program, len(OPTIONS), options):
        sys.exit(output(nvrtc, program, "nvrtcGetProgramLog"))
    print(output(nvrtc, program, "nvrtcGetPTX").rstrip())


if __name__ == "__main__":
    main()
