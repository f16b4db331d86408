"""From what the user calls a task to its problems."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

from markovtune.config import TaskConfig
from markovtune.config.base import unknown
from markovtune.jsonl import to_json
from markovtune.records import Kind, Problem, UserError
from markovtune.seeds import derive_seed
from markovtune.tasks import hops
from markovtune.tasks.benchmarks import competitions, multihop, own
from markovtune.tasks.benchmarks.bbh import BBH
from markovtune.tasks.benchmarks.gsm8k import GSM8K
from markovtune.tasks.benchmarks.livecodebench import RELEASES, livecodebench
from markovtune.tasks.benchmarks.longbench import longbench
from markovtune.tasks.benchmarks.mbpp import mbpp
from markovtune.tasks.benchmarks.mmlu import MMLU
from markovtune.tasks.benchmarks.types import Benchmark
from markovtune.tasks.rows import Source
from markovtune.tasks.sources import file_rows, hub_rows, is_data_file

FAMILIES = {"hops": hops.problem}
BENCHMARKS: dict[str, Benchmark] = {
    "gsm8k": GSM8K,
    "math": competitions.MATH,
    "math500": competitions.MATH500,
    "aime": competitions.AIME,
    "aime2024": competitions.AIME2024,
    "aime2025": competitions.AIME2025,
    "mbpp": mbpp("full"),
    "mbpp_sanitized": mbpp("sanitized"),
    "livecodebench": livecodebench(RELEASES),
    **{f"livecodebench_v{release}": livecodebench(release) for release in range(1, RELEASES + 1)},
    "longbench": longbench("hotpotqa", "2wikimqa", "musique"),
    **{f"longbench_{part}": longbench(part) for part in ("hotpotqa", "2wikimqa", "musique")},
    "hotpotqa": multihop.HOTPOTQA,
    "2wikimultihopqa": multihop.TWO_WIKI,
    "musique": multihop.MUSIQUE,
    "bbh": BBH,
    "mmlu": MMLU,
}

Noted = Iterator[tuple[Problem, str]]


@dataclass(frozen=True)
class Task:
    """Problems that have all been read once and found sound. They are read again on each use, not held."""

    name: str
    problems: Callable[[], Iterator[Problem]]
    size: int
    fingerprint: str
    kinds: frozenset[Kind]
    notes: tuple[str, ...]
    path: Path | None


def load_task(spec: str, config: TaskConfig) -> Task:
    """`spec` is a name, NAME:FILE, a file, or a hub data set with perhaps `:CONFIG`."""
    head, _, tail = spec.partition(":")
    name, path = head.lower().replace("math-", "math").replace("-", "_"), Path(tail).expanduser() if tail else None
    read: Callable[[], Noted]
    if name in FAMILIES:
        if path:
            raise UserError(f"{name} is generated, so it takes no file.")
        read = partial(_generated, name, config)
    elif name in BENCHMARKS:
        benchmark = BENCHMARKS[name]
        rows = partial(file_rows, path) if path else partial(benchmark.canonical, config.split)
        read = _reader(name, benchmark, rows, config)
    else:
        path = Path(spec).expanduser()
        if is_data_file(path) or path.is_file():
            name, rows = path.name.split(".")[0], partial(file_rows, path)
        elif head.count("/") == 1 and not head.startswith((".", "/", "~")):
            name, path, rows = spec, None, partial(hub_rows, head, tail or None, config.split)
        else:
            raise unknown("task", head, [*FAMILIES, *BENCHMARKS])
        parse = partial(own.problem, config, config.kind or own.guess_kind(rows(), config))
        read = _reader(name, Benchmark(lambda split: rows(), parse, (name, "train")), rows, config)

    digest, kinds, notes = hashlib.sha256(), set(), Counter[str]()
    for problem, note in read():
        digest.update(to_json(problem).encode())
        kinds.add(problem.question.kind)
        notes[note] += 1
    if not notes:
        raise UserError(f"{spec} has no problems in the {config.split} split.")
    said = tuple(f"{count} of {notes.total()} problems {note}" for note, count in notes.items() if note)
    return Task(
        name, lambda: (found for found, _ in read()), notes.total(), digest.hexdigest(), frozenset(kinds), said, path
    )


def _reader(name: str, benchmark: Benchmark, rows: Callable[[], Source], config: TaskConfig) -> Callable[[], Noted]:
    chosen = None
    if benchmark.grouped and config.limit and config.limit < (total := sum(1 for _ in rows())):
        # One row from each of `limit` equal stretches of the file.
        edges = pairwise(rank * total // config.limit for rank in range(config.limit + 1))
        chosen = {start + derive_seed(config.seed, start) % (end - start) for start, end in edges}

    def read() -> Noted:
        for index, row in enumerate(rows()):
            try:
                if (chosen is None or index in chosen) and benchmark.in_split(row, config.split):
                    problem = benchmark.problem(f"{name}/{index}", row)
                    to_json(problem.question)  # half of a surrogate pair can be read, but not stored
                    yield problem, row.note
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise row.error(f"not a row of {name} ({type(error).__name__}: {error})") from None

    return lambda: islice(read(), config.limit)


def _generated(name: str, config: TaskConfig) -> Noted:
    if config.split not in (splits := ("train", "validation", "test")):
        raise unknown("split", config.split, splits)
    training = config.split == "train"
    depths = config.depths or ([1, 2, 3, 4] if training else [2, 4, 8, 16])
    for index in range(config.limit or (500 if training else 50) * len(depths)):
        yield FAMILIES[name](config.seed, config.split, index, depths[index % len(depths)]), ""
