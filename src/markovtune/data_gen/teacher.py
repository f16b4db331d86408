"""Trajectories from a model: AoT's solve, decompose and contract, with the filters in place of its judge.

A model that is tuned to the `markov` format makes its own transitions instead, so a student can teach itself.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from markovtune.backends.types import Backend
from markovtune.config import ChainConfig, GenerateConfig, InferenceConfig
from markovtune.data_gen.dags import check_arithmetic, checked_dag, result
from markovtune.data_gen.filters import check_contraction
from markovtune.data_gen.outcomes import Outcome
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.seen import state_key
from markovtune.methods import aot
from markovtune.methods.chain import Broken, run_chain
from markovtune.methods.choosing import leaders
from markovtune.methods.diffs import as_edits
from markovtune.methods.markov import markov
from markovtune.methods.model import Model, Solution
from markovtune.methods.single import cot
from markovtune.methods.together import together
from markovtune.records import Call, Filter, Node, Problem, Rejection, State, Step, Stop, Trace, Trajectory, states
from markovtune.seeds import derive_seed
from markovtune.tasks.grading import agree, grade_async
from markovtune.tasks.maths import number


class Teacher:
    def __init__(self, backend: Backend, task: str, source: str, config: GenerateConfig) -> None:
        self.backend, self.task, self.source, self.config = backend, task, source, config
        self._calls = InferenceConfig(**config.model_dump(include=set(ChainConfig.model_fields)))

    async def teach(self, problem: Problem) -> Outcome:
        config, question, labelled = self.config, problem.question, not problem.gold.known
        models = [
            Model(self.backend, self._calls, derive_seed(config.seed, problem.id, attempt), config.temperature)
            for attempt in range(config.attempts)
        ]
        solver = markov if models[0].tuned_for("markov") else cot
        solutions = await together(solver(question, model) for model in models)
        if labelled:
            answer = (await leaders(question, solutions))[0].answer or ""
            if 2 * sum(agree(question.kind, answer, other.answer) for other in solutions) <= max(len(solutions), 2):
                calls = tuple(call for model in models for call in model.calls)
                rejected = Rejected(Filter.NO_MAJORITY, "no answer has a majority of the attempts")
                return Outcome.dropped(self.task, problem, rejected, calls)
            problem = replace(problem, gold=replace(problem.gold, answers=(answer,)))

        attempts = [_Attempt(self, problem, model, first) for model, first in zip(models, solutions, strict=True)]
        traces = await together(attempt.trace() for attempt in attempts)
        kept: dict[int, Trajectory] = {}
        for attempt, trace in zip(attempts, traces, strict=True):
            if trace and (key := state_key(*states(question.state, trace.steps))) in kept:
                attempt.reject(Rejected(Filter.DUPLICATE, "another attempt has the same states"), trace.steps)
            elif trace:
                # One problem's wrong first solutions are shared out, so that no two trajectories repeat one.
                others = [call for other in attempts for call in other.wrong if not call.depth][len(kept) :]
                wrong = (*others[:1], *attempt.wrong)
                kept[key] = Trajectory(self.task, self.source, problem, trace, labelled, wrong)
        return Outcome(list(kept.values()), [rejection for attempt in attempts for rejection in attempt.rejections])


@dataclass
class _Attempt:
    """One chain. `model.calls` holds the calls behind what has passed, and a rejection takes its own with it."""

    teacher: Teacher
    problem: Problem
    model: Model
    solution: Solution  # of the current state
    depth: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    wrong: list[Call] = field(default_factory=list)

    async def trace(self) -> Trace | None:
        steps = self.solution.steps
        try:
            await self._check_solution(self.solution, Filter.WRONG_ANSWER, "the solution")
            steps = self._own_steps() if steps else await self._aot_steps()
        except Rejected as rejected:
            self.reject(rejected, steps)
            return None
        if steps[-1].stop:
            if self.depth:
                self.reject(Rejected(Filter.UNFINISHED, "the last state has no valid DAG"), steps[:-1])
            else:  # the last rejection ended the attempt, so it carries the calls that led up to it
                last = self.rejections[-1]
                self.rejections[-1] = replace(last, calls=(*self.model.calls, *last.calls))
            return None
        return Trace(steps, steps[-1].answer, Stop.ANSWERED, tuple(self.model.calls))

    def reject(self, rejected: Rejected, steps: tuple[Step, ...], state: State | None = None, since: int = 0) -> None:
        calls, self.model.calls[since:] = tuple(self.model.calls[since:]), []
        state = state or self.problem.question.state
        self.rejections.append(
            Rejection(self.teacher.task, self.problem.id, rejected.filter, str(rejected), state, steps, calls)
        )

    def _own_steps(self) -> tuple[Step, ...]:
        """Each call saw its state alone, so the right answer at the end shows that every state is equivalent."""
        steps = []
        for state, step in zip(
            states(self.problem.question.state, self.solution.steps), self.solution.steps, strict=False
        ):
            if not step.dag:
                raise Rejected(Filter.INVALID_DAG, "there are no sub-questions")
            check_arithmetic(self.problem.question, step.dag)
            if step.contraction:
                check_contraction(self.problem, state, step)
            steps.append(replace(step, contraction=step.contraction and as_edits(state, step.contraction)))
        return tuple(steps)

    async def _aot_steps(self) -> tuple[Step, ...]:
        limit = self.teacher.config.max_transitions or aot.MAX_TRANSITIONS

        async def transition(state: State) -> Step:
            if not (dag := await self._first_to_pass(state, self._decompose)):
                return Step(stop=Stop.MALFORMED_DAG)
            if len(dag) > 1 and self.depth < limit:
                if step := await self._first_to_pass(state, partial(self._contract, dag)):
                    self.depth += 1
                    return step
                if not self.depth:  # answering at once would not be a chain at all
                    return Step(stop=Stop.NO_CONTRACTION)
            return Step(dag, answer=self.solution.answer)

        return (await run_chain(self.problem.question.state, transition, limit + 1)).steps

    async def _first_to_pass[T](self, state: State, draw: Callable[[State, list[Step]], Awaitable[T]]) -> T | None:
        """`draw` leaves the step as far as it got in the list that it is given."""
        for _ in range(self.teacher.config.draws if self.model.temperature else 1):
            since, made = len(self.model.calls), [Step()]
            try:
                return await draw(state, made)
            except Rejected as rejected:
                self.reject(rejected, (made[-1],), state, since)
        return None

    async def _decompose(self, state: State, made: list[Step]) -> tuple[Node, ...]:
        question = self.problem.question.at(state)
        with _broken_as(Filter.INVALID_DAG, "the decomposition"):
            dag, solution = await aot.decompose(question, self.solution, self.model.at(self.depth))
        made.append(Step(dag, answer=solution.answer))
        await self._check_solution(solution, Filter.WRONG_ANSWER, "the DAG")
        value, last = number(solution.answer or ""), result(dag[-1])
        if question.kind == "math" and value is not None and last != abs(value):
            raise Rejected(Filter.INVALID_DAG, "the last sub-question does not give the answer")
        return checked_dag(question, dag)

    async def _contract(self, dag: tuple[Node, ...], state: State, made: list[Step]) -> Step:
        question, form = self.problem.question.at(state), self.teacher.config.contraction
        made.append(Step(dag))
        with _broken_as(Filter.NO_CONTRACTION, "the contraction"):
            contraction = await aot.contract(question, dag, self.model.at(self.depth), form=form)
        made.append(step := Step(dag, contraction))
        check_contraction(self.problem, state, step)
        solution = await cot(question.at(contraction.after(state)), self.model.at(self.depth + 1))
        await self._check_solution(solution, Filter.NOT_EQUIVALENT, "the new state")
        self.solution = solution
        return Step(dag, as_edits(state, contraction))

    async def _check_solution(self, solution: Solution, filter: Filter, what: str) -> None:
        if solution.answer is None or not solution.finished:
            raise Rejected(filter, f"{what} gets no answer")
        if (await grade_async(solution.answer, self.problem.gold))[0] < 1:
            self.wrong += [call for call in self.model.calls[-1:] if call.role == "solve"]
            raise Rejected(filter, f"{what} gets a wrong answer")


@contextmanager
def _broken_as(filter: Filter, what: str) -> Iterator[None]:
    try:
        yield
    except Broken as broken:
        cause = "is cut off" if broken.stop is Stop.TOKEN_LIMIT else "cannot be read or applied"
        raise Rejected(filter, f"{what} {cause}") from None
