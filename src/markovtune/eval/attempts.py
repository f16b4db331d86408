"""Running one method on many problems, and grading what it answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from markovtune.backends.types import Backend, CallError
from markovtune.config import EvalConfig
from markovtune.methods.catalog import Plan, run_method
from markovtune.methods.together import together
from markovtune.methods.workflow import PLAIN, Workflow
from markovtune.records import Attempt, GraderError, Problem, Trace
from markovtune.seeds import derive_seed
from markovtune.tasks.grading import grade_async

Key = tuple[str, str, str]  # model, method, task


@dataclass(frozen=True)
class Trial:
    key: Key
    plan: Plan
    backend: Backend
    config: EvalConfig
    workflow: Workflow = PLAIN

    async def run(
        self, tries: Iterable[tuple[Problem, int]], keep: Callable[[Attempt], None], fail: Callable[[str], None]
    ) -> None:
        """Each try is a problem and the number of its repeat. Only as many as are in flight are in memory."""
        queue = iter(tries)

        async def work() -> None:
            for problem, repeat in queue:
                try:
                    keep(await self._attempt(problem, repeat))
                except (CallError, GraderError) as error:
                    fail(f"{problem.id}: {error}")

        await together(work() for _ in range(self.config.concurrency))

    async def _attempt(self, problem: Problem, repeat: int) -> Attempt:
        seed = derive_seed(self.config.seed, problem.id, repeat)
        trace = await run_method(self.plan, problem.question, self.backend, self.config, seed, self.workflow)
        by_length, by_state = _answers_on_the_way(trace) if self.plan.parts[0].startswith("aot") else ([], [])
        grades = {answer: await grade_async(answer, problem.gold) for answer in {trace.answer, *by_length, *by_state}}
        score, hit_limit = grades[trace.answer]
        lengths, states = (tuple(grades[answer][0] for answer in answers) for answers in (by_length, by_state))
        return Attempt(*self.key, problem.without_tests(), trace, score, repeat, hit_limit, lengths, states)


def _answers_on_the_way(trace: Trace) -> tuple[list[str | None], list[str | None]]:
    """AoT's answer after each number of transitions, and its solver's answer to each state."""
    first = trace.steps[0].verdict.current if trace.steps[0].verdict else trace.answer
    by_length = [first, *(step.answer if step.verdict else trace.answer for step in trace.steps)]
    return by_length, [first, *(step.verdict.contracted for step in trace.steps if step.verdict and step.contraction)]
