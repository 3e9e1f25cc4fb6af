"""Times xgrammar's CPU kernel on request.

Each line of input names a dtype, a number of rows and a file of mask words. Each line of output
has the best time in seconds, and how many logits were left allowed.
"""

import sys
import timeit
from functools import partial

import torch
import xgrammar

torch.set_num_threads(1)
for line in sys.stdin:
    dtype, count, path = line.rstrip("\n").split(" ", 2)
    rows = int(count)
    with open(path, "rb") as file:
        words = torch.frombuffer(bytearray(file.read()), dtype=torch.int32)
    logits = torch.zeros(rows, len(words) // rows * 32, dtype=getattr(torch, dtype))
    apply = partial(xgrammar.apply_token_bitmask_inplace, logits, words.view(rows, -1))
    best = min(timeit.repeat(apply, number=1, repeat=2 + 100 // rows))
    print(best, int(logits.isfinite().sum()), flush=True)
