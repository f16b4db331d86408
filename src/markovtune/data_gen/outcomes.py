"""What became of each problem, and the two files that keep it across a kill."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from markovtune.data_gen.funnel import Funnel
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.seen import Seen
from markovtune.jsonl import appending, read_records
from markovtune.records import Call, Problem, Rejection, Trajectory


@dataclass(frozen=True)
class Outcome:
    trajectories: list[Trajectory]
    rejections: list[Rejection]

    @classmethod
    def dropped(cls, task: str, problem: Problem, rejected: Rejected, calls: tuple[Call, ...] = ()) -> Outcome:
        return cls([], [Rejection(task, problem.id, rejected.filter, str(rejected), problem.question.state, (), calls)])


class Output:
    """A problem's rejections are written first, and then its trajectories.

    A kill can therefore leave a problem with only some of its lines. It is made again, from the call cache, and only
    the missing lines are added.
    """

    def __init__(self, folder: Path, keep: Callable[..., None], reject: Callable[..., None], done: Seen) -> None:
        self.funnel, self._keep, self._reject, self._done = Funnel(), keep, reject, done
        self._last: Counter[str] = Counter()  # the lines of the last problem in trajectories.jsonl
        for trajectory in read_records(Trajectory, folder / "trajectories.jsonl"):
            if first := done.add(trajectory.problem.id):
                self._last.clear()
            self._last[trajectory.problem.id] += 1
            self.funnel.keep(trajectory, first)
        self._rejections: Counter[str] = Counter()  # the lines of problems that may be unfinished
        for rejection in read_records(Rejection, folder / "rejected.jsonl"):
            self.funnel.reject(rejection)
            if rejection.drops_problem:
                done.add(rejection.problem_id)
                self._rejections.pop(rejection.problem_id, None)
            elif not self.has(rejection.problem_id):
                self._rejections[rejection.problem_id] += 1

    def has(self, id: str) -> bool:
        return id not in self._last and id in self._done

    def add(self, id: str, outcome: Outcome) -> None:
        rejections, had = outcome.rejections[self._rejections[id] :], self._last[id]
        if not outcome.trajectories and not had:
            rejections = [*rejections[:-1], replace(outcome.rejections[-1], drops_problem=True)]
        if rejections:
            self._reject(*rejections)
        self._keep(*outcome.trajectories[had:])
        for rejection in rejections:
            self.funnel.reject(rejection)
        for number, trajectory in enumerate(outcome.trajectories[had:], had):
            self.funnel.keep(trajectory, first=not number)


@contextmanager
def open_output(folder: Path) -> Iterator[Output]:
    with (
        appending(folder / "trajectories.jsonl") as keep,
        appending(folder / "rejected.jsonl") as reject,
        closing(Seen()) as done,
    ):
        yield Output(folder, keep, reject, done)
