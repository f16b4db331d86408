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
from markovtune.tasks.benchmarks import competitions, multihop, own
from markovtune.tasks.benchmarks.bbh import BBH
from markovtune.tasks.benchmarks.gsm8k import GSM8K
from markovtune.tasks.benchmarks.livecodebench import RELEASES, livecodebench
from markovtune.tasks.benchmarks.longbench import longbench
from markovtune.tasks.benchmarks.mbpp import mbpp
from markovtune.tasks.benchmarks.mmlu import MMLU
from markovtune.tasks.benchmarks.types import Benchmark
from markovtune.tasks.families import arithmetic, expressions, hops, programs
from markovtune.tasks.rows import Fields, Source
from markovtune.tasks.sources import file_rows, hub_rows, is_data_file

FAMILIES = {
    "hops": hops.problem,
    "arithmetic": arithmetic.problem,
    "expressions": expressions.problem,
    "programs": programs.problem,
}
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

Noted = Iterator[tuple[Problem, Fields | None]]  # each problem with the row that it came from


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
    is_own: bool

    @property
    def benchmark(self) -> Benchmark | None:
        return None if self.is_own else BENCHMARKS.get(self.name)

    @property
    def is_family(self) -> bool:
        return not self.is_own and self.name in FAMILIES


def resolve(spec: str) -> tuple[str, Path | None, bool]:
    """A task's name, its local file if it has one, and whether it is the user's own, as a math.csv is."""
    head, _, tail = spec.partition(":")
    name = head.lower().replace("math-", "math").replace("-", "_")
    if name in FAMILIES and tail:
        raise UserError(f"{name} is generated, so it takes no file.")
    if name in FAMILIES or name in BENCHMARKS:
        return name, Path(tail).expanduser() if tail else None, False
    if is_data_file(path := Path(spec).expanduser()) or path.is_file():
        return path.name.split(".")[0], path, True
    if head.count("/") == 1 and not head.startswith((".", "/", "~")):
        return spec, None, True
    raise unknown("task", head, [*FAMILIES, *BENCHMARKS])


def load_task(spec: str, config: TaskConfig, needs_gold: bool = True) -> Task:
    """`spec` is a name, NAME:FILE, a file, or a hub data set with perhaps `:CONFIG`."""
    name, path, is_own = resolve(spec)
    read: Callable[[], Noted]
    if is_own:
        repo, _, subset = spec.partition(":")
        rows = partial(file_rows, path) if path else partial(hub_rows, repo, subset or None, config.split)
        kind = config.kind or own.guess_kind(rows(), config, needs_gold)
        read = partial(_read, name, rows, partial(own.problem, config, kind, needs_gold), config.limit)
    elif name in FAMILIES:
        read = partial(_generated, name, config)
    else:
        benchmark = BENCHMARKS[name]
        rows = partial(file_rows, path) if path else partial(benchmark.canonical, config.split)
        read = partial(_read, name, rows, benchmark.problem, config.limit, _chooser(benchmark, rows, config))

    digest, kinds, notes = hashlib.sha256(), set(), Counter[str]()
    for problem, row in read():
        try:
            digest.update(to_json(problem).encode())
        except ValueError as error:  # half of a surrogate pair can be read, but not stored
            assert row
            raise row.error(f"not a row of {name} ({error})") from None
        kinds.add(problem.question.kind)
        notes[row.note if row else ""] += 1
    if not notes:
        raise UserError(f"{spec} has no problems in the {config.split} split.")
    said = tuple(f"{count} of {notes.total()} problems {note}" for note, count in notes.items() if note)
    return Task(
        name,
        lambda: (found for found, _ in read()),
        notes.total(),
        digest.hexdigest(),
        frozenset(kinds),
        said,
        path,
        is_own,
    )


def _chooser(benchmark: Benchmark, rows: Callable[[], Source], config: TaskConfig) -> Callable[[int, Fields], bool]:
    chosen = None
    if benchmark.grouped and config.limit and config.limit < (total := sum(1 for _ in rows())):
        # One row from each of `limit` equal stretches of the file.
        edges = pairwise(rank * total // config.limit for rank in range(config.limit + 1))
        chosen = {start + derive_seed(config.seed, start) % (end - start) for start, end in edges}
    return lambda index, row: (chosen is None or index in chosen) and benchmark.in_split(row, config.split)


def _read(
    name: str,
    rows: Callable[[], Source],
    parse: Callable[[str, Fields], Problem],
    limit: int | None,
    wanted: Callable[[int, Fields], bool] = lambda index, row: True,
) -> Noted:
    def read() -> Noted:
        for index, row in enumerate(rows()):
            try:
                if wanted(index, row):
                    yield parse(f"{name}/{index}", row), row
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise row.error(f"not a row of {name} ({type(error).__name__}: {error})") from None

    return islice(read(), limit)


def _generated(name: str, config: TaskConfig) -> Noted:
    if config.split not in (splits := ("train", "validation", "test")):
        raise unknown("split", config.split, splits)
    training = config.split == "train"
    depths = config.depths or ([1, 2, 3, 4] if training else [2, 4, 8, 16])
    for index in range(config.limit or (500 if training else 50) * len(depths)):
        yield FAMILIES[name](config.seed, config.split, index, depths[index % len(depths)]), None
