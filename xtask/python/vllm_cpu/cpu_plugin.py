"""The entry point, apart from the platforms because vLLM calls it while it is being imported."""

import os


def platform() -> str:
    """vLLM's own model runner if Triton's interpreter is on, and else the quicker stand-in."""
    if os.environ.get("TRITON_INTERPRET") != "1":
        return "stand_in_platform.StandInPlatform"
    # vLLM turns Triton off where it finds no driver, unless this is set and empty.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return "real_platform.RealPlatform"
