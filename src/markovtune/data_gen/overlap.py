"""Keeping test problems out of training data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from markovtune.config import TaskConfig
from markovtune.data_gen.outcomes import state_key, text_key
from markovtune.records import Problem, State, UserError
from markovtune.tasks.catalog import BENCHMARKS, FAMILIES, Task, load_task, resolve
from markovtune.tasks.sources import is_data_file

GRAM = 8
BOILERPLATE = 3  # questions that share a run of words, from which on it is a template's and no problem's own
_HELD_OUT = {"test": "test(?:ing|set)?", "validation": "validation|valid|val|dev"}

Answers = tuple[str, ...]


class Overlap:
    """Test sets, held as the runs of eight words in their questions."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.fingerprints: dict[str, str] = {}
        self._whole: dict[int, str] = {}
        self._grams: dict[int, tuple[tuple[str, Answers], ...]] = {}
        self._templates: set[int] = set()

    def add(self, spec: str, config: TaskConfig) -> None:
        task = load_task(spec, config, needs_gold=False)
        name = task.path.name if task.path else f"{task.name} ({config.split} split)"
        self.names.append(name)
        self.fingerprints[f"the test set {spec}"] = task.fingerprint
        # A family's problems are all made of the same few phrases, so only a whole one counts.
        generated = task.name in FAMILIES and not task.is_own
        questions: dict[tuple[str, ...], Answers] = {}
        for problem in task.problems():
            state, answers = problem.question.state, problem.gold.answers
            self._whole |= dict.fromkeys(_keys(state, () if generated else answers), name)
            if not generated:
                questions[_words(state.question)] = answers
        counts = Counter(gram for words in questions for gram in _grams(words))
        common = max(min(BOILERPLATE, len(questions)), 2)
        for words, answers in questions.items():
            own = ((name, answers),)  # one object for all of a question's runs
            for gram in _grams(words):
                if counts[gram] < common:
                    self._grams[gram] = self._grams[gram] + own if gram in self._grams else own

    def learn_templates(self, training: Iterable[Problem]) -> None:
        """A small test set shows a template only once or twice, and the training problems show it often.

        But so do paraphrases of one leaked problem, so such words still count where the answers agree.
        """
        if self._grams:
            found = (self._grams.keys() & _grams(_words(problem.question.state.question)) for problem in training)
            counts = Counter(gram for grams in found for gram in grams)
            self._templates = {gram for gram, count in counts.items() if count >= BOILERPLATE}

    def find(self, state: State, answers: Answers = ()) -> str | None:
        """The name of a test set that has this problem, or eight words in a row of one."""
        names = [self._whole[key] for key in _keys(state, answers) if key in self._whole]
        for gram in self._grams.keys() & _grams(_words(state.question)) if self._grams else ():
            for name, expected in self._grams[gram]:
                differ = answers and expected and set(map(_words, answers)).isdisjoint(map(_words, expected))
                if not (differ and gram in self._templates):
                    names.append(name)
        return min(names, default=None)


def refuse_test_split(spec: str, split: str) -> None:
    name, path = resolve(spec)
    benchmark = BENCHMARKS.get(name) if path != Path(spec).expanduser() else None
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
    origin = None if task.is_own else BENCHMARKS[task.name].origin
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


def _keys(state: State, answers: Iterable[str]) -> list[int]:
    """A short question is the same problem if its passages are the same, or its answer is."""
    return [state_key(state), *(text_key("answered", state.question, answer) for answer in answers)]


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def _grams(words: tuple[str, ...]) -> set[int]:
    return {hash(words[start : start + GRAM]) for start in range(len(words) - GRAM + 1)}
