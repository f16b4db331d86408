"""The chains of an RL run that are kept for a person to read."""

from collections.abc import Sequence
from pathlib import Path

from markovtune.jsonl import appending, read_records, to_json
from markovtune.records import Attempt, Problem, Tuning
from markovtune.runs import replacing
from markovtune.train.rl.rollouts import Chain


class Samples:
    """The best and the worst chain of each step's first group, for `markovtune show`. `repeat` is the step."""

    def __init__(self, path: Path, tuning: Tuning, task: str, writes: bool) -> None:
        self.path, self.method, self.task, self.writes, self.started = path, tuning.format, task, writes, False

    def keep(self, step: int, problem: Problem, group: Sequence[Chain]) -> None:
        if not self.writes:
            return
        if not self.started:  # a resumed run makes the steps after its checkpoint again
            self.started = True
            with appending(self.path), replacing(self.path) as file:
                file.writelines(f"{to_json(old)}\n" for old in read_records(Attempt, self.path) if old.repeat < step)
        ranked = sorted(group, key=lambda chain: -chain.reward)
        with appending(self.path) as append:
            for chain in (ranked[0], ranked[-1]) if ranked[0].advantage else ranked[:1]:
                score = chain.terms["answer"]
                append(
                    Attempt(f"step {step}", self.method, self.task, problem.without_tests(), chain.trace, score, step)
                )
