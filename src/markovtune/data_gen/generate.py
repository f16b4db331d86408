"""`markovtune generate`: run a source's transitions on a task's problems, and keep the chains that pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from rich.table import Table

from markovtune.config import GenerateConfig
from markovtune.console import out, progress
from markovtune.data_gen import hops_oracle
from markovtune.data_gen.gsm8k import oracle as gsm8k_oracle
from markovtune.data_gen.rejected import Rejected
from markovtune.jsonl import appending, read_records
from markovtune.methods.chain import Transition, run_chain
from markovtune.records import Problem, Stop, Trajectory, UserError, states
from markovtune.runs import open_run, write_results
from markovtune.tasks.catalog import load_task
from markovtune.tasks.grading import score

SOURCES: dict[str, tuple[str, Callable[[Problem], Transition]]] = {
    "hops": ("oracle", lambda problem: hops_oracle.transition),
    "gsm8k": ("calculator marks", gsm8k_oracle.oracle),
}


class Tally:
    """What became of the problems, and how the kept states shrink."""

    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()
        self.lengths: Counter[int] = Counter()
        self.words: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def keep(self, trajectory: Trajectory) -> None:
        sizes = [state.size for state in states(trajectory.problem.question.state, trajectory.trace.steps)]
        self.lengths[len(sizes)] += 1
        for step, (before, size) in enumerate(pairwise([sizes[0], *sizes])):
            self.words[step].update(states=1, words=size, original=sizes[0], shrink=int(size < before))

    def results(self) -> dict[str, Any]:
        later = sum((counts for step, counts in self.words.items() if step), Counter[str]())
        return {
            "problems": self.lengths.total() + self.dropped.total(),
            "trajectories": self.lengths.total(),
            "dropped": dict(self.dropped.most_common()),
            "by_length": {str(length): count for length, count in sorted(self.lengths.items())},
            "share_shrinking": later["shrink"] / later["states"] if later else None,
            "by_step": [
                {
                    "step": step,
                    "states": counts["states"],
                    "mean_words": counts["words"] / counts["states"],
                    "of_original": counts["words"] / counts["original"],
                    "share_shrinking": counts["shrink"] / counts["states"] if step else None,
                }
                for step, counts in sorted(self.words.items())
            ],
        }


async def generate(config: GenerateConfig) -> dict[str, Any]:
    file = config.task.partition(":")[2].replace("\\", "/").rpartition("/")[2]
    if re.search(r"(?<![a-z])test(?![a-z])", f"{config.split} {file}".lower()):
        raise UserError("Refusing to make training data from a test split, since scores on it would mean nothing.")
    task = load_task(config.task, config)
    if task.name not in SOURCES:
        raise UserError(f"Trajectories can be made for {' and '.join(SOURCES)} only, not for {task.name}.")
    source, oracle = SOURCES[task.name]
    tally = Tally()
    with open_run(config, {config.task: task.fingerprint}) as folder:
        path = folder / "trajectories.jsonl"
        with appending(path) as append, progress(f"generate {task.name}", task.size) as advance:
            done = set()
            for trajectory in read_records(Trajectory, path):
                done.add(trajectory.problem.id)
                tally.keep(trajectory)
            for problem in task.problems():
                advance()
                if problem.id in done:
                    continue
                try:
                    trajectory = await _checked(task.name, source, problem, oracle(problem))
                except Rejected as rejected:
                    tally.dropped[str(rejected)] += 1
                else:
                    append(trajectory)
                    tally.keep(trajectory)
        results = write_results(folder, tally.results())
    if not results["trajectories"]:
        raise UserError(f"No problem gave a trajectory. The reasons: {results['dropped']}")
    return results


async def _checked(task: str, source: str, problem: Problem, transition: Transition) -> Trajectory:
    trace = await run_chain(problem.question.state, transition, problem.depth or 64)
    if trace.stop is not Stop.ANSWERED:
        raise Rejected(f"the chain broke: {trace.stop}")
    if score(trace.answer, problem.gold) < 1:
        raise Rejected("the chain's answer is not the gold one")
    return Trajectory(task, source, problem, trace)


def print_summary(results: dict[str, Any]) -> None:
    out.print(f"Kept {results['trajectories']:,} trajectories from {results['problems']:,} problems.")
    for reason, count in results["dropped"].items():
        out.print(f"{count:7,} dropped: {reason}")
    table = Table("step", "states", "mean words", "of the original", "shorter than the last")
    for row in results["by_step"]:
        shrinking = "" if row["share_shrinking"] is None else f"{row['share_shrinking']:.1%}"
        table.add_row(
            str(row["step"]), f"{row['states']:,}", f"{row['mean_words']:.1f}", f"{row['of_original']:.0%}", shrinking
        )
    out.print(table)
