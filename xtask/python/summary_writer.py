"""Prints the seconds that PyTorch takes to log scalars: summary_writer.py FOLDER COUNT."""

import sys
import time

from torch.utils.tensorboard import SummaryWriter

start = time.perf_counter()
with SummaryWriter(sys.argv[1]) as writer:
    for step in range(int(sys.argv[2])):
        writer.add_scalar("train/loss", float(step), step)
print(time.perf_counter() - start)
