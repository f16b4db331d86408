"""LongBench's three multi-hop tasks. Its loading script no longer runs, so its archive is read directly."""

import re
from functools import partial
from zipfile import ZipFile

from markovtune.jsonl import parse_json
from markovtune.records import Gold, Passage, Problem, Question, State
from markovtune.tasks.benchmarks.types import Benchmark
from markovtune.tasks.rows import Fields, Source
from markovtune.tasks.sources import hub_file, only_test


def _rows(parts: tuple[str, ...]) -> Source:
    with ZipFile(hub_file("THUDM/LongBench", "data.zip")) as archive:
        for part in parts:
            with archive.open(f"data/{part}.jsonl") as file:
                for number, line in enumerate(file, 1):
                    where = f"LongBench {part}.jsonl:{number}"
                    yield Fields(where, parse_json(line.decode(), where))


def _problem(id: str, row: Fields) -> Problem:
    texts = [text.strip() for text in re.split(r"^Passage \d+:\n", row.text("context"), flags=re.MULTILINE)]
    passages = tuple(Passage(number, text) for number, text in enumerate(filter(None, texts), 1))
    question = Question(State(row.text(row.first("input", "question")), passages), "qa", cuttable=True)
    return Problem(id, question, Gold("f1", row.texts("answers")))


def longbench(*parts: str) -> Benchmark:
    return Benchmark(only_test(partial(_rows, parts)), _problem, ("hotpotqa", "train"), grouped=len(parts) > 1)
