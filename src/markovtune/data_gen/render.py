"""From a stored trajectory to the training examples of one format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from markovtune.config import RenderConfig
from markovtune.jsonl import read_records
from markovtune.methods import prompts
from markovtune.methods.notation import write_step
from markovtune.records import Message, Trajectory, UserError, states
from markovtune.tasks.answers import write_answer


@dataclass(frozen=True)
class Example:
    prompt: list[Message]
    completion: str


def trajectory_file(name: str) -> Path:
    path = Path(name).expanduser()
    path = path / "trajectories.jsonl" if path.is_dir() else path
    if not path.exists():
        raise UserError(f"There is no file {path}. Make one with `markovtune generate`.")
    return path


def read_trajectories(name: str) -> Iterator[Trajectory]:
    trajectories = read_records(Trajectory, trajectory_file(name))
    if (first := next(trajectories, None)) is None:
        raise UserError(f"{name} holds no trajectories.")
    return chain([first], trajectories)


def render(trajectory: Trajectory, config: RenderConfig) -> list[Example]:
    question, trace = trajectory.problem.question, trajectory.trace
    answer = write_answer(question.kind, trace.answer)
    if config.format == "direct":
        return [Example(prompts.direct(question), answer)]
    if config.format == "cot":
        solution = re.sub(r"<<[^<>]*>>", "", trajectory.problem.solution)  # GSM8K's calculator marks
        if not solution:
            raise UserError(f"Problem {trajectory.problem.id} has no written solution for the cot format.")
        return [Example(prompts.cot(question), f"{solution}\n{answer}")]
    return [
        Example(
            prompts.markov(question.at(state)), write_step(question.at(state), step, config.contraction, config.dag)
        )
        for state, step in zip(states(question.state, trace.steps), trace.steps, strict=False)
    ]
