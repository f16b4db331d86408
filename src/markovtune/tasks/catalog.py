"""From a task's name to its problems."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from markovtune.config import TaskConfig
from markovtune.config.base import unknown
from markovtune.jsonl import to_json
from markovtune.records import Problem, UserError
from markovtune.tasks import gsm8k, hops
from markovtune.tasks.rows import file_rows

FAMILIES = {"hops": hops.problem}
BENCHMARKS = {"gsm8k": gsm8k}


@dataclass(frozen=True)
class Task:
    """Problems that have all been read once and found sound. They are read again on each use, not held."""

    name: str
    problems: Callable[[], Iterator[Problem]]
    size: int
    fingerprint: str
    path: Path | None = None


def load_task(spec: str, config: TaskConfig) -> Task:
    name, _, file = spec.partition(":")
    path = Path(file).expanduser() if file else None
    if name in FAMILIES:
        if path:
            raise UserError(f"{name} is generated, so it takes no file.")
    elif name not in BENCHMARKS:
        raise unknown("task", name, [*FAMILIES, *BENCHMARKS])

    def problems() -> Iterator[Problem]:
        if name in FAMILIES:
            return _generated(name, config)
        benchmark = BENCHMARKS[name]
        rows = file_rows(path) if path else benchmark.canonical(config.split)
        return (benchmark.problem(f"{name}/{index}", row) for index, row in enumerate(islice(rows, config.limit)))

    digest, size = hashlib.sha256(), 0
    for problem in problems():
        digest.update(to_json(problem).encode())
        size += 1
    if not size:
        raise UserError(f"{spec} has no problems.")
    return Task(name, problems, size, digest.hexdigest(), path)


def _generated(name: str, config: TaskConfig) -> Iterator[Problem]:
    if config.split not in (splits := ("train", "validation", "test")):
        raise unknown("split", config.split, splits)
    training = config.split == "train"
    depths = config.depths or ([1, 2, 3, 4] if training else [2, 4, 8, 16])
    for index in range(config.limit or (500 if training else 50) * len(depths)):
        yield FAMILIES[name](config.seed, config.split, index, depths[index % len(depths)])
