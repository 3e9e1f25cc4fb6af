"""Writes tests/fixtures/<library>.tfevents: make_fixtures.py pytorch|tensorflow."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

VALUES = np.array([1.0, 2.0, 4.0])


def pytorch(folder):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder) as writer:
        writer.add_scalar("loss", 0.5, 1)
        writer.add_scalar("loss", -2, 2, new_style=True, double_precision=True)
        writer.add_histogram("weights", VALUES, 3, bins=3)
        writer.add_image("image", np.zeros((3, 2, 2)), 3)
        writer.add_audio("sound", np.zeros(4), 3, 8000)
        writer.add_text("note", "é", 3)


def tensorflow(folder):
    import tensorflow as tf

    writer = tf.summary.create_file_writer(folder)
    with writer.as_default():
        tf.summary.scalar("loss", 0.5, 1)
        tf.summary.scalar("loss", -2, 2)
        tf.summary.histogram("weights", VALUES, 3, buckets=3)
        tf.summary.image("image", np.zeros((1, 2, 2, 3)), 3)
        tf.summary.audio("sound", np.zeros((1, 4, 1), np.float32), 8000, 3)
        tf.summary.text("note", "é", 3)
    writer.close()


if __name__ == "__main__":
    library = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        {"pytorch": pytorch, "tensorflow": tensorflow}[library](folder)
        (file,) = Path(folder).iterdir()
        shutil.copy(file, Path(__file__).parents[1] / f"fixtures/{library}.tfevents")
