"""Converts a tiktoken file to tokenizer.json, as transformers does for Llama 3.

Usage: tiktoken_to_json.py RANKS SIZE OUTPUT. The ids up to SIZE become special tokens.
"""

import sys

from transformers.convert_slow_tokenizer import TikTokenConverter

ranks, size, output = sys.argv[1:]
tokenizer = TikTokenConverter(ranks, extra_special_tokens=[]).converted()
ids = range(tokenizer.get_vocab_size(), int(size))
tokenizer.add_special_tokens([f"<|special_{number}|>" for number in ids])
tokenizer.save(output)
