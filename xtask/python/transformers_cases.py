"""Records what transformers computes, for the model runner's test to agree with.

The cases are the default model, and small random models with the options that it lacks.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 10000.0, "factor": 4.0}
VARIANTS: dict[str, dict[str, Any]] = {
    "llama3-rope": {"rope_parameters": LLAMA3_ROPE, "num_key_value_heads": 2},
    "linear-rope": {"rope_parameters": LINEAR_ROPE, "tie_word_embeddings": True},
    "biases": {"attention_bias": True, "mlp_bias": True, "head_dim": 12},
}
TEMPLATE = """{{ bos_token }}
{% for message in messages %}
    {% if tools is not none %}{{ raise_exception('no tools') }}{% endif %}
    {%- generation %}[{{ message.role.upper() }}] {{ message['content'].strip() }}
    {% endgeneration -%}
{% endfor %}
{% if add_generation_prompt %}{{ eos_token }}{% endif %}"""


def record(name: str, prompt: str) -> dict[str, Any]:
    library: Any = transformers
    tokenizer = library.AutoTokenizer.from_pretrained(name)
    model = library.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    messages = [{"role": "user", "content": prompt}]
    tokens = tokenizer.apply_chat_template(messages, add_generation_prompt=True)
    tokens = tokens["input_ids"]
    output = model(torch.tensor([tokens]))
    logits = output.logits[0, -1].tolist()
    greedy = []
    for _ in range(24):
        token = output.logits[:, -1:].argmax(-1)
        greedy.append(token.item())
        output = model(token, past_key_values=output.past_key_values)
    return {
        "model": name,
        "prompt": prompt,
        "tokens": tokens,
        "logits": logits,
        "greedy": greedy,
    }


def save_random_model(folder: Path, options: dict[str, Any]) -> None:
    library: Any = transformers
    config = library.LlamaConfig(
        vocab_size=49200,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        **options,
    )
    model = library.LlamaForCausalLM(config)
    for parameter in model.parameters():
        parameter.normal_(std=0.4)
    model.half().save_pretrained(folder, max_shard_size="3MB")
    tokenizer = library.AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    cases = [record(DEFAULT_MODEL, "Write a poem about 東京 🗼.")]
    for name, options in VARIANTS.items():
        save_random_model(folder / name, options)
        cases.append(record(str(folder / name), " Count: " + "1 2 3 " * 50))
    (folder / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
