"""Converts SmolLM2 from the Hugging Face hub to GGUF. Usage: smollm2_gguf.py OUTPUT MARKERS.

MARKERS gets no weights, and user-defined tokens as gpt-oss and Qwen have them.

conda-forge's llama.cpp comes without its converter, which would also need torch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def read(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(
    writer: Any, config: dict[str, Any], markers: tuple[str, ...] = ()
) -> None:
    tokenizer = json.loads(read("tokenizer.json"))
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    names = sorted(ids, key=ids.get)
    types = [
        kinds.CONTROL if id_ in special else kinds.NORMAL for id_ in range(len(ids))
    ]
    # In place of control tokens that nothing here uses.
    for id_, marker in enumerate(markers, start=3):
        names[id_], types[id_] = marker, kinds.USER_DEFINED
    writer.add_token_list(names)
    writer.add_token_types(types)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(read("tokenizer_config.json"))["chat_template"])


def add_weights(writer: Any, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    deserialize: Any = safetensors.deserialize  # It has no annotations.
    for name, tensor in deserialize(read("model.safetensors")):
        assert tensor["dtype"] == "BF16", name
        bits = np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16
        weights = bits.view(np.float32).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates the two halves of a head, and llama.cpp neighbouring pairs.
            halves = weights.reshape(-1, 2, head // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        stored = weights.astype(np.float16) if weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)


def add_marked_tokenizer(writer: Any, config: dict[str, Any]) -> None:
    add_tokenizer(
        writer, config, ("<|channel|>", "<|tool_call>", "<｜User｜>", "<think>")
    )


def write(output: Path, *parts: Any) -> None:
    config = json.loads(read("config.json"))
    unfinished = output.with_suffix(".unfinished")
    writer = gguf.GGUFWriter(unfinished, "llama")
    for add in parts:
        add(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(output)


if __name__ == "__main__":
    write(Path(sys.argv[1]), add_shape, add_tokenizer, add_weights)
    write(Path(sys.argv[2]), add_shape, add_marked_tokenizer)
