"""Puts a real Trainer's folders and output through the command: trainer_resume.py TOKENRAIL."""

import contextlib
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

STEPS = 8
RESUMED_STEP = 4


def run(*arguments: object, text: str = "", code: int = 0) -> str:
    command = [sys.argv[1], *map(str, arguments)]
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, (command, done.stderr)
    return done.stdout


def new_model(seed: int, compiles_blocks: bool = False) -> Any:
    """It has dropout, so that the random state matters."""
    transformers.set_seed(seed)
    config = transformers.GPT2Config(
        vocab_size=64, n_positions=16, n_embd=16, n_layer=2, n_head=2, resid_pdrop=0.3
    )
    model: Any = transformers.GPT2LMHeadModel(config)
    if compiles_blocks:
        for index, block in enumerate(model.transformer.h):
            model.transformer.h[index] = torch.compile(block, backend="eager")
    return model


def train(output: Path, model: Any, resume: Path | None = None) -> Any:
    tokens = torch.randint(64, (24, 16), generator=torch.Generator().manual_seed(0))
    arguments = transformers.TrainingArguments(
        str(output),
        max_steps=STEPS,
        save_steps=RESUMED_STEP,
        logging_steps=2,
        per_device_train_batch_size=4,
        learning_rate=1e-2,
        use_cpu=True,
        report_to=[],
    )
    rows: Any = [{"input_ids": row, "labels": row} for row in tokens]
    trainer = transformers.Trainer(model, arguments, train_dataset=rows)
    trainer.train(resume_from_checkpoint=resume and str(resume))
    return trainer


def same_weights(one: Any, other: Any) -> bool:
    pairs = zip(one.parameters(), other.parameters(), strict=True)
    return all(torch.equal(left, right) for left, right in pairs)


def check_resume(root: Path) -> None:
    # Both streams go to one file, as with `2>&1`, so the records follow the progress bar.
    with (
        (root / "output").open("w", newline="") as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        whole = train(root / "whole", new_model(0))
    check_logs(root, whole.state.log_history)

    saved = root / "whole" / f"checkpoint-{RESUMED_STEP}"
    model = transformers.GPT2LMHeadModel.from_pretrained(saved)
    (saved / "model.safetensors").unlink()
    model.save_pretrained(saved, max_shard_size="10KB")
    parts = [*saved.glob("model-*"), saved / "optimizer.pt", saved / "rng_state.pth"]
    assert len(parts) > 3, parts
    for part in [*parts, saved / "scheduler.pt", saved / "training_args.bin"]:
        run("ckpt", "add", root / "store", part, "--step", 1, code=2)

    run("ckpt", "add", root / "store", saved)
    assert run("ckpt", "latest", root / "store") == f"{RESUMED_STEP}\n"
    run("ckpt", "export", root / "store", root / "out")
    for file in saved.iterdir():
        if not file.name.startswith("model"):
            assert (root / "out" / file.name).read_bytes() == file.read_bytes(), file
    assert same_weights(
        train(root / "resumed", new_model(1), root / "out").model, whole.model
    )

    # The comparison can fail.
    (root / "out" / "rng_state.pth").unlink()
    assert not same_weights(
        train(root / "astray", new_model(1), root / "out").model, whole.model
    )


def check_logs(root: Path, history: list[dict[str, float]]) -> None:
    run(
        "tb",
        "log",
        root / "logs",
        "--lenient",
        text=(root / "output").read_bytes().decode(),
    )
    rows = csv.DictReader(run("tb", "export", root / "logs").splitlines())
    logged = [float(row["value"]) for row in rows if row["tag"] == "loss"]
    losses = [record["loss"] for record in history if "loss" in record]
    assert len(losses) == STEPS // 2
    torch.testing.assert_close(logged, losses, rtol=1e-3, atol=0)


def check_compiled_blocks(root: Path) -> None:
    whole = train(root / "whole", new_model(0, compiles_blocks=True))
    for step in [RESUMED_STEP, STEPS]:
        run("ckpt", "add", root / "store", root / "whole" / f"checkpoint-{step}")
    run("ckpt", "export", root / "store", root / "bare")
    assert same_weights(
        transformers.GPT2LMHeadModel.from_pretrained(root / "bare"), whole.model
    )

    run(
        "ckpt",
        "export",
        root / "store",
        root / "out",
        "--step",
        RESUMED_STEP,
        "--keep-names",
    )
    resumed = train(root / "resumed", new_model(1, compiles_blocks=True), root / "out")
    assert same_weights(resumed.model, whole.model)


if __name__ == "__main__":
    for check in [check_resume, check_compiled_blocks]:
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder))
    print(
        json.dumps(
            {"transformers": transformers.__version__, "torch": torch.__version__}
        )
    )
