"""Groups of chains from the one chain loop, with the token ids of every call."""

from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Protocol

from markovtune.backends.sampling import Generation
from markovtune.backends.types import Reply, Request
from markovtune.config import RlConfig
from markovtune.methods.catalog import plan, run_method
from markovtune.methods.together import together
from markovtune.records import Problem, State, Trace, Tuning, states
from markovtune.seeds import derive_seed
from markovtune.tasks.grading import grade_async
from markovtune.train.rl.rewards import advantages, reward, terms
from markovtune.train.sampling import inference


class Policy(Protocol):
    """A back end that gives token ids too. Decoded text would not always encode to what was sampled."""

    tuning: Tuning | None

    async def generate(self, request: Request) -> tuple[Reply, Generation]: ...


@dataclass(frozen=True)
class Call:
    prompt: tuple[int, ...]
    completion: tuple[int, ...]
    log_probabilities: tuple[float, ...] = ()  # under the sampler, where that is not the model itself


@dataclass(frozen=True)
class Chain:
    trace: Trace
    calls: list[Call]
    terms: dict[str, float]
    reward: float
    advantage: float
    mean_words: float


class Together(Protocol):
    def __call__[T](self, work: Iterable[Awaitable[T]]) -> Awaitable[list[T]]: ...


async def roll_out(
    policy: Policy, problems: Sequence[tuple[Problem, int]], config: RlConfig, run_all: Together = together
) -> list[list[Chain]]:
    """A group for each problem and its seed. All that calls the policy is run by `run_all`."""
    assert policy.tuning
    settings = inference(config, config.temperature)
    method, size = plan(policy.tuning.format, settings), config.num_generations

    async def chain(problem: Problem, state: State, seed: int) -> tuple[Trace, list[Call]]:
        recorder = _Recorder(policy, policy.tuning)
        return await run_method(method, problem.question.at(state), recorder, settings, seed), recorder.calls

    jobs = [(problem, derive_seed(seed, draw)) for problem, seed in problems for draw in range(size)]
    rolled = await run_all(chain(problem, problem.question.state, seed) for problem, seed in jobs)
    visited = [
        states(problem.question.state, trace.steps) for (problem, _), (trace, _) in zip(jobs, rolled, strict=True)
    ]

    # A group's chains often pass through the same states, and each is solved afresh only once.
    fresh: dict[tuple[int, State], str | None] = {}
    if config.equivalent_weight:
        keys = list(dict.fromkeys((job // size, state) for job, path in enumerate(visited) for state in path[1:]))
        again = await run_all(chain(problems[group][0], state, problems[group][1]) for group, state in keys)
        fresh = {key: trace.answer for key, (trace, _) in zip(keys, again, strict=True)}

    answers = {(job // size, trace.answer) for job, (trace, _) in enumerate(rolled)}
    answers |= {(group, answer) for (group, _), answer in fresh.items()}
    grades = await together(grade_async(answer, problems[group][0].gold) for group, answer in answers)
    scores = {key: score for key, (score, _) in zip(answers, grades, strict=True)}

    groups, everyone = [], list(zip(rolled, visited, strict=True))
    for group in range(len(problems)):
        members = everyone[group * size : (group + 1) * size]
        earned = [
            terms(
                path[0],
                trace,
                scores[group, trace.answer],
                [scores[group, fresh[group, state]] == 1 for state in path[1:] if fresh],
                config.max_completion_length,
            )
            for (trace, _), path in members
        ]
        rewards = [reward(own, config.weights) for own in earned]
        standing = advantages(rewards, config.scale_rewards == "group")
        groups.append(
            [
                Chain(trace, calls, earned[at], rewards[at], standing[at], fmean(state.size for state in path))
                for at, ((trace, calls), path) in enumerate(members)
            ]
        )
    return groups


@dataclass
class _Recorder:
    policy: Policy
    tuning: Tuning | None
    calls: list[Call] = field(default_factory=list)

    async def complete(self, request: Request) -> Reply:
        reply, generation = await self.policy.generate(request)
        self.calls.append(Call(tuple(generation.prompt), tuple(generation.tokens), generation.log_probabilities))
        return reply
