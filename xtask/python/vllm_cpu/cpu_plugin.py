"""The entry point, apart from the platform because vLLM calls it while it is being imported."""


def platform() -> str:
    return "stand_in_platform.StandInPlatform"
