"""Which files and splits are a task's test problems."""

import re
from collections.abc import Iterable, Iterator

from markovtune.config import TaskConfig
from markovtune.data_gen.overlap import Overlap
from markovtune.records import Problem, UserError
from markovtune.tasks.catalog import BENCHMARKS, Task, load_task, resolve
from markovtune.tasks.sources import is_data_file

_HELD_OUT = {"test": "test(?:ing|set)?", "validation": "validation|valid|val|dev"}


def refuse_test_split(spec: str, split: str) -> None:
    name, path, is_own = resolve(spec)
    benchmark = None if is_own else BENCHMARKS.get(name)
    held_out = {"test", benchmark.origin.scored_on} if benchmark and benchmark.origin else {"test"}
    files = [path, *filter(is_data_file, path.iterdir() if path.is_dir() else ())] if path else []
    named = [split, *(file.name for file in files), *(file.parent.name for file in files if file.parent.name == "test")]
    if (benchmark and not benchmark.origin) or any(_says(text, word) for text in named for word in held_out):
        raise UserError("Refusing to make training data from a test split, since scores on it would mean nothing.")


def test_sets(task: Task, spec: str, others: Iterable[str], config: TaskConfig) -> Overlap:
    """The task's own test split, where there is one, and the `others`."""
    overlap = Overlap()
    columns = {"question_column", "answer_column", "context_column", "kind", "seed"}
    plain = TaskConfig.resolve({"seed": config.seed})
    own = TaskConfig(**config.model_dump(include=columns))
    for default in _own_test_sets(task, spec):
        try:
            overlap.add(default, own)
        except UserError as error:
            if task.is_own and not task.path and "Unknown split" in str(error):
                continue  # a hub data set need not have a test split
            hint = "\nIf that file is no test set, move it or rename it." if task.path else ""
            raise UserError(f"Cannot check for overlap with the test set {default}: {error}{hint}") from None
    for other in others:
        try:
            overlap.add(other, plain)
        except UserError:
            if own == plain:
                raise
            overlap.add(other, own)  # the user's test file may have their training file's columns
    overlap.learn_templates(task.problems())
    return overlap


def _own_test_sets(task: Task, spec: str) -> list[str]:
    if not task.path:
        return [spec]
    origin = task.benchmark.origin if task.benchmark else None
    if origin and task.name.startswith("mbpp") and any(True for _ in _mbpp_tests(spec)):
        return [spec]
    word = origin.scored_on if origin else "test"
    beside = [path for path in sorted(task.path.parent.iterdir()) if _says(path.name, word)]
    files = [path for path in beside if (is_data_file(path) and path.is_file()) or path.name == word]
    return [f"{task.name}:{path}" if origin else str(path) for path in files]


def _mbpp_tests(spec: str) -> Iterator[Problem]:
    """MBPP's own files hold all its splits."""
    try:
        return load_task(spec, TaskConfig.resolve({"limit": 1})).problems()
    except UserError:
        return iter(())


def _says(text: str, split: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{_HELD_OUT[split]})(?![a-z])", text.lower()))
