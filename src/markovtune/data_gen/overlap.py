"""Whether a problem is in a test set."""

import re
from collections import Counter
from collections.abc import Iterable

from markovtune.config import TaskConfig
from markovtune.data_gen.seen import state_key, text_key
from markovtune.records import Problem, State
from markovtune.tasks.catalog import load_task

GRAM = 8
BOILERPLATE = 3  # questions that share a run of words, from which on it is a template's and no problem's own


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
        questions: dict[tuple[str, ...], Answers] = {}
        for problem in task.problems():
            state, answers = problem.question.state, problem.gold.answers
            self._whole |= dict.fromkeys(_keys(state, () if task.is_family else answers), name)
            if not task.is_family:  # its problems are all made of the same few phrases, so only a whole one counts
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


def _keys(state: State, answers: Iterable[str]) -> list[int]:
    """A short question is the same problem if its passages are the same, or its answer is."""
    return [state_key(state), *(text_key("answered", state.question, answer) for answer in answers)]


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def _grams(words: tuple[str, ...]) -> set[int]:
    return {hash(words[start : start + GRAM]) for start in range(len(words) - GRAM + 1)}
