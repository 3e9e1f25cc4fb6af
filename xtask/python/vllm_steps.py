"""Times vLLM's own bitmask step for 256 requests, under xgrammar, llguidance and tokenrail.

Usage: vllm_steps.py CASES TOKENIZER_JSON EOS. Each request has its own schema, and writes a valid
instance of it. The backends take turns, first with new grammars and then with the same ones again.
A step's time is the CPU time of all threads, so that other work on the machine does not count.
"""

import random
import sys
import tempfile
from time import perf_counter, process_time, sleep
from typing import Any

import maskbench_cases
import numpy as np
import tokenrail.vllm
import transformers
from vllm import EngineArgs, SamplingParams
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

REQUESTS, STEPS = 256, 40

# A schema, and the first tokens of an instance.
Job = tuple[str, list[int]]


def wait_until_idle() -> None:
    """Stands for the prefill, during which a backend may work in the background."""
    spent = -1.0
    while process_time() - spent > 0.005:
        spent = process_time()
        sleep(0.1)


class Engine:
    def __init__(self, model: str, backend: str) -> None:
        self.config = EngineArgs(
            model, max_num_seqs=REQUESTS, structured_outputs_config={"backend": backend}
        ).create_engine_config()
        self.manager = StructuredOutputManager(self.config)

    def admit(self, name: str, schema: str) -> Any:
        config, tokenizer = self.config, self.manager.tokenizer
        params = SamplingParams(structured_outputs=StructuredOutputsParams(json=schema))
        params.verify(
            config.model_config, None, config.structured_outputs_config, tokenizer
        )
        params.update_from_generation_config({}, tokenizer.eos_token_id)
        request = Request(name, [0], params, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        return request

    def can_write(self, job: Job) -> bool:
        try:
            return bool(self.manager.accept_tokens(self.admit("trial", job[0]), job[1]))
        except (VLLMValidationError, ValueError, RuntimeError):
            return False

    def measure(self, jobs: list[Job]) -> str:
        start = perf_counter()
        requests = {
            str(at): self.admit(str(at), schema) for at, (schema, _) in enumerate(jobs)
        }
        admitting, filling, accepting = perf_counter() - start, [], []
        wait_until_idle()
        for step in range(STEPS):
            start = process_time()
            self.manager.grammar_bitmask(requests, list(requests), {})
            filled = process_time()
            for request, (_, tokens) in zip(requests.values(), jobs):
                if not self.manager.accept_tokens(request, [tokens[step]]):
                    raise RuntimeError(
                        f"request {request.request_id} refuses a valid instance"
                    )
            filling.append(filled - start)
            accepting.append(process_time() - filled)
        figures = (
            np.mean(filling),
            np.median(filling),
            max(filling),
            np.mean(accepting),
            admitting,
        )
        return " | ".join(f"{seconds * 1e3:,.2f}" for seconds in figures)


def choose_jobs(cases: list[maskbench_cases.Case], judges: list[Engine]) -> list[Job]:
    random.Random(0).shuffle(cases)
    jobs: list[Job] = []
    for case in cases:
        long = [
            ids for ids, is_valid in case.instances if is_valid and len(ids) >= STEPS
        ]
        if long and all(
            judge.can_write((case.schema, long[0][:STEPS])) for judge in judges
        ):
            jobs.append((case.schema, long[0][:STEPS]))
        if len(jobs) == REQUESTS:
            return jobs
    raise RuntimeError(f"only {len(jobs)} schemas work under every backend")


def we_can_write(compiler: Any, case: maskbench_cases.Case) -> bool:
    try:
        matcher = compiler.compile_text(case.schema, "json-schema").matcher()
    except ValueError:
        return False
    return all(
        matcher.count_valid(ids) == len(ids) for ids, valid in case.instances if valid
    )


def main(model: str) -> None:
    folder, tokenizer_file, eos = sys.argv[1:]
    tokenrail.vllm.register()
    # Only the tokenizer and the config are read: there are no weights.
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=tokenizer_file)
    tokenizer.eos_token_id = int(eos)
    tokenizer.save_pretrained(model)
    shape = {"vocab_size": len(tokenizer), "architectures": ["LlamaForCausalLM"]}
    transformers.LlamaConfig(eos_token_id=int(eos), **shape).save_pretrained(model)

    compiler = tokenrail.Compiler(tokenrail.Vocabulary.from_tokenizer(tokenizer))
    cases = [
        c
        for c in maskbench_cases.load(folder, tokenizer_file)
        if we_can_write(compiler, c)
    ]
    jobs = choose_jobs(cases, [Engine(model, "guidance"), Engine(model, "xgrammar")])
    rows = []
    for name in ("xgrammar", "guidance", "tokenrail"):
        engine = Engine(model, name)
        # What a backend builds once per vocabulary is not timed.
        engine.admit("first", '{"type": "null"}')
        rows += [
            f"| {name}, {turn} | {engine.measure(jobs)} |" for turn in ("new", "again")
        ]
        if name != "tokenrail":
            # vLLM hands a large batch to threads, which need not be the quicker way.
            engine.manager.fill_bitmask_parallel_threshold = REQUESTS
            rows.append(f"| {name}, again, no threads | {engine.measure(jobs)} |")
    print("| ms | Bitmask, mean | Median | Slowest | Accepting, mean | Admitting all |")
    print("|---|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as model_folder:
        main(model_folder)
