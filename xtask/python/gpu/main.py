"""Checks tokenrail's CUDA kernel for exactness, runs compute-sanitizer on it, and times it.

It needs Python 3.10 or later with torch, numpy and Triton, and compute-sanitizer. The exit status is
not 0 if anything fails. A missed target of speed is reported, and is not a failure.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def find_sanitizer() -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
    name = "compute-sanitizer"
    found = shutil.which(name) or shutil.which(name, path=toolkit)
    return found or sys.exit(f"{name} is neither on PATH nor in {toolkit}")


def sanitize(tool: str) -> list[str]:
    # Without its cache, torch gives each tensor an allocation whose bounds the sanitizer knows.
    command = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "SANITIZED=1"]
    options = ["--error-exitcode", "1", "--report-api-errors", "no"]
    return [*command, find_sanitizer(), "--tool", tool, *options]


def run(title: str, command: list[str]) -> None:
    print(f"== {title}")
    if subprocess.run(command, check=False).returncode != 0:
        sys.exit(f"FAILED: {title}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument(
        "--stand-in",
        action="store_true",
        help="do the checks and count the bytes on the CPU, with numpy alone",
    )
    on_cpu = parser.parse_args().stand_in
    for package in ["numpy"] if on_cpu else ["numpy", "torch", "triton"]:
        if importlib.util.find_spec(package) is None:
            sys.exit(f"{sys.executable} has no {package}: set PYTHON to one that has")
    driver = [str(HERE / "stand-in/libcuda.so")] if on_cpu else []
    checks, replay = (
        [sys.executable, "-B", "-u", str(HERE / script), *driver]
        for script in ("checks.py", "replay.py")
    )
    run("exactness", checks)
    for tool in [] if on_cpu else ["memcheck", "racecheck", "synccheck"]:
        run(f"compute-sanitizer, {tool}", sanitize(tool) + checks)
    run("real masks", replay)
    print("passed on the stand-in, with no GPU" if on_cpu else "passed")


if __name__ == "__main__":
    main()
