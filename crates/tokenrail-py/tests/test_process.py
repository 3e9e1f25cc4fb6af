"""Imports, threads and forks."""

import ast
import graphlib
import importlib.util
import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tokenrail
from bytewise import AMBIGUOUS, COMPILER, VOCABULARY, allowed, regex


def python(code, **variables):
    command, environment = [sys.executable, "-c", code], os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_imports_run_one_way():
    """Those for type checkers and inside functions too."""
    root, files = Path(tokenrail.__file__).parents[1], {}
    for file in root.glob("tokenrail/**/*.py*"):
        if file.suffix in (".py", ".pyi"):
            parts = file.relative_to(root).with_suffix("").parts
            files[".".join(parts).removesuffix(".__init__")] = ".".join(parts[:-1]), file

    def imports(package, file):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                names = (f"{source}.{alias.name}" for alias in node.names)
                yield from (name if name in files else source for name in names)

    graph = {name: set(imports(*place)) for name, place in files.items()}
    assert "tokenrail._grammar" in graph["tokenrail._format"]
    graphlib.TopologicalSorter(graph).prepare()


def test_importing_imports_no_engine(tmp_path):
    for name in ("torch", "transformers", "vllm", "sglang"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(__name__)")
    code = "import tokenrail._plugins as plugins; plugins.load_in_vllm()"
    result = python(code, PYTHONPATH=str(tmp_path), TOKENRAIL_VLLM="0")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_vllm_without_the_hooks_stops_with_the_supported_versions(tmp_path):
    (tmp_path / "vllm.py").touch()
    code = """
from importlib.metadata import entry_points
entry_points(group="vllm.general_plugins")["tokenrail"].load()()
"""
    result = python(code, PYTHONPATH=str(tmp_path), TOKENRAIL_VLLM="1")
    assert result.returncode == 1
    assert "supports vLLM 0.35" in result.stderr and "_create_grammar" in result.stderr


def test_a_missing_dependency_of_vllm_is_named(tmp_path):
    (tmp_path / "vllm.py").write_text("import absent_dependency")
    code = "import tokenrail.vllm; tokenrail.vllm.install()"
    last_line = python(code, PYTHONPATH=str(tmp_path)).stderr.splitlines()[-1]
    assert "No module named 'absent_dependency'" in last_line and "hooks" not in last_line


def test_a_vllm_without_the_hooks_runs_on_if_we_are_not_chosen(tmp_path):
    (tmp_path / "vllm.py").touch()
    code = "import vllm, tokenrail._plugins as plugins; plugins.load_in_vllm()"
    result = python(code, PYTHONPATH=str(tmp_path), TOKENRAIL_VLLM="0")
    assert result.returncode == 0 and "is not available" in result.stderr


def test_other_threads_run_during_a_slow_call():
    matcher = tokenrail.Compiler(VOCABULARY).compile_text(AMBIGUOUS).matcher()
    interval, refusals = sys.getswitchinterval(), []
    # The worker now loses the GIL only where it releases it.
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=matcher.count_valid, args=[b"a" * 150])
        worker.start()
        try:
            matcher.is_complete()
        except RuntimeError as in_use:
            refusals.append(in_use)
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert refusals


def test_threads_fill_their_own_rows_of_one_bitmask():
    bitmask = regex("").allocate_bitmask(26)

    def fill(row):
        regex(chr(ord("A") + row)).matcher().fill_mask(bitmask, row)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, list(range(26)) * 20))
    assert [allowed(row) for row in bitmask] == [{ord("A") + row} for row in range(26)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_works_though_forked_while_a_thread_was_in_the_same_grammar():
    compiled, is_over = COMPILER.compile_text('root ::= ("(" root ")" | "[" root "]")*'), False

    def use(drafts):
        matchers = [compiled.matcher(), compiled.matcher()]
        bitmask = compiled.allocate_bitmask(2 * len(drafts) + 2)
        assert tokenrail.fill_batch(matchers, bitmask, [drafts] * 2, threads=2) == [len(drafts)] * 2

    def new_states():
        return bytes(b"(["[byte % 2] for byte in os.urandom(200))

    def keep_busy():
        while not is_over:
            use(new_states())

    worker = threading.Thread(target=keep_busy)
    worker.start()
    try:
        for _ in range(20):
            child = multiprocessing.get_context("fork").Process(target=use, args=[new_states()])
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        is_over = True
        worker.join()
