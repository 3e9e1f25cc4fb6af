"""A vLLM platform with no kernels: the forward pass is transformers', on the CPU."""

from typing import Any

from vllm.platforms.interface import Platform, PlatformEnum


class StandInPlatform(Platform):
    _enum = PlatformEnum.OOT
    device_name = device_type = "cpu"
    dist_backend = "gloo"

    @classmethod
    def import_kernels(cls) -> None:
        pass

    @classmethod
    def is_pin_memory_available(cls) -> bool:
        return False

    @classmethod
    def update_block_size_for_backend(cls, vllm_config: Any) -> None:
        pass

    @classmethod
    def get_device_name(cls, device_id: int = 0) -> str:
        return "cpu"

    @classmethod
    def get_device_total_memory(cls, device_id: int = 0) -> int:
        return 1 << 32

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        vllm_config.parallel_config.worker_cls = "stand_in_worker.Worker"
