"""LiveCodeBench: contest problems. Its loading script no longer runs, so its files are read directly."""

import base64
import io
import json
import pickle
import zlib
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NoReturn

from markovtune.records import Case, Gold, Problem, Question, State, Tests
from markovtune.tasks.benchmarks.types import Benchmark
from markovtune.tasks.rows import Fields, Source
from markovtune.tasks.sources import file_rows, hub_file, only_test

RELEASES = 6
MAX_TEST_BYTES = 1 << 30


class _TextOnly(pickle.Unpickler):
    """The pickle should hold one string. With no globals, it can call nothing."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError(f"the private tests' pickle asks for {module}.{name}, which is refused")


def cases(tests: Iterable[Mapping[str, Any]]) -> tuple[Case, ...]:
    return tuple(Case(str(test["input"]), str(test["output"])) for test in tests)


def _decoded(text: str) -> tuple[Case, ...]:
    if not text.startswith("["):
        inflate = zlib.decompressobj()
        try:
            pickled = inflate.decompress(base64.b64decode(text), MAX_TEST_BYTES)
            if inflate.unconsumed_tail:
                raise ValueError(f"the private tests are over {MAX_TEST_BYTES:,} bytes")
            text = _TextOnly(io.BytesIO(pickled)).load()
        except (zlib.error, pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"the private tests are damaged: {error}") from None
    return cases(json.loads(text))


def _rows(release: int) -> Source:
    for number in range(1, release + 1):  # release N is the first N files
        yield from file_rows(
            hub_file("livecodebench/code_generation_lite", f"test{number if number > 1 else ''}.jsonl")
        )


def _problem(id: str, row: Fields) -> Problem:
    function = json.loads(row.get("metadata") or "{}").get("func_name")
    public, private = _decoded(row["public_test_cases"]), _decoded(row.get("private_test_cases") or "[]")
    if not public + private:
        raise row.error("there are no tests")
    if not private:
        row.note = "have no private tests, so only the public ones were run"
    if starter := row.get("starter_code"):
        spec = f"Complete this code:\n```python\n{starter.rstrip()}\n```"
    else:
        spec = "Read the input from standard input, and print the answer."
    examples = Tests(cases=public, function=function) if public else None
    question = Question(State(row.text("question_content"), spec=spec), "code", examples)
    return Problem(id, question, Gold("code", tests=Tests(cases=public + private, function=function)))


def livecodebench(release: int) -> Benchmark:
    return Benchmark(only_test(partial(_rows, release)), _problem, ("mbpp", "validation"))
