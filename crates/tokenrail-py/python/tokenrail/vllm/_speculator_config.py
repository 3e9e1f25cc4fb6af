"""Every process imports this, so it only names the speculator."""

from vllm.v1.worker.gpu.spec_decode.speculator_config import SpeculatorConfig


class Config(SpeculatorConfig):
    speculator_class = "tokenrail.vllm._speculator.Speculator"
