"""Whether a program passes its tests. Outputs are compared out here, where the program cannot reach them."""

import json
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from markovtune.records import GraderLimit, Tests
from markovtune.tasks.code import sandbox


@dataclass(frozen=True)
class Outcome:
    test: str
    passed: bool
    output: str
    hit_limit: bool


def passes(program: str, tests: Tests) -> bool:
    with closing(outcomes(program, tests)) as each:
        failure = next((outcome for outcome in each if not outcome.passed), None)
    if failure and failure.hit_limit:
        raise GraderLimit
    return failure is None


def outcomes(program: str, tests: Tests) -> Generator[Outcome]:
    sandbox.require_sandbox()
    mode = "asserts" if tests.asserts else "function" if tests.function else "stdin"
    inputs = list(tests.asserts or (case.input for case in tests.cases))
    job = {"program": program, "mode": mode, "setup": tests.setup, "function": tests.function, "tests": inputs}
    same = _same_value if tests.function else _same_lines
    with closing(sandbox.run(job)) as results:
        for index, (status, output) in enumerate(results):
            passed = status == "ok" and (mode == "asserts" or same(tests.cases[index].output, output))
            yield Outcome(inputs[index], passed, output, status == "limit")


def _same_value(expected: str, output: str) -> bool:
    try:
        return json.loads(expected) == json.loads(output)
    except ValueError, RecursionError:
        return False


def _same_lines(expected: str, output: str) -> bool:
    """LiveCodeBench's rule: the stripped lines are equal as text, or else as lists of exact decimals."""
    wanted, given = ([line.strip() for line in text.strip().split("\n")] for text in (expected, output))
    try:
        return len(wanted) == len(given) and all(
            a == b or [*map(Decimal, a.split())] == [*map(Decimal, b.split())]
            for a, b in zip(wanted, given, strict=True)
        )
    except InvalidOperation:
        return False
