"""Puts the Python packages and the data into the folder of `cargo xtask gpu-bundle`.

Usage: gpu_bundle.py FOLDER OUR_WHEEL XGRAMMAR_WHEEL RANKS SIZE EOS CASES.
"""

import json
import pickle
import sys
from pathlib import Path
from zipfile import ZipFile

from llama_models.llama3.tokenizer import Tokenizer


def add_xgrammars_kernel(wheel: str, packages: Path) -> None:
    """The one file that the benchmark needs, with its licence."""
    with ZipFile(wheel) as archive:
        kernel = archive.read("xgrammar/kernels/apply_token_bitmask_inplace_triton.py")
        (packages / "xgrammar_triton.py").write_bytes(kernel)
        for name in archive.namelist():
            if ".dist-info/" in name and Path(name).name in ("LICENSE", "NOTICE"):
                licence = packages / f"xgrammar_triton.{Path(name).name}"
                licence.write_bytes(archive.read(name))


def add_cases(cases: Path, ranks: str, folder: Path) -> None:
    tokenizer, kept = Tokenizer(Path(ranks)), []
    for path in sorted(cases.glob("*.json")):
        case = json.loads(path.read_bytes())
        valid = (test["data"] for test in case.get("tests", []) if test["valid"])
        texts = (json.dumps(data, ensure_ascii=False) for data in valid)
        if tokens := [tokenizer.encode(text, bos=False, eos=False) for text in texts]:
            kept.append({"schema": json.dumps(case["schema"]), "instances": tokens})
    (folder / "cases.json").write_text(json.dumps(kept))


def main() -> None:
    name, ours, xgrammar, ranks, size, eos, cases = sys.argv[1:]
    folder = Path(name)
    with ZipFile(ours) as archive:
        archive.extractall(folder / "packages")
    add_xgrammars_kernel(xgrammar, folder / "packages")
    if not Path(cases).exists():
        print(f"left out the benchmark's masks: {cases} is absent", file=sys.stderr)
        return
    add_cases(Path(cases), ranks, folder)

    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder / "packages"))
    import tokenrail

    vocabulary = tokenrail.Vocabulary.from_file(ranks, int(eos), int(size))
    (folder / "vocabulary.pickle").write_bytes(pickle.dumps(vocabulary))


if __name__ == "__main__":
    main()
