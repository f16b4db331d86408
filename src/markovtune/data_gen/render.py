"""From a stored trajectory to the training examples of one format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markovtune.config import RenderConfig
from markovtune.data_gen.stored import Record
from markovtune.methods import prompts
from markovtune.methods.notation import write_contraction, write_dag, write_step
from markovtune.records import Completion, Conversation, Message, State, Trajectory, states
from markovtune.tasks.answers import stated, visible, write_answer


@dataclass(frozen=True)
class Example:
    prompt: list[Message] | str  # a text is completed as it stands
    completion: str

    def row(self) -> dict[str, object]:
        """As TRL takes it."""
        turns = [Message(role="assistant", content=self.completion)]
        return {"prompt": self.prompt, "completion": self.completion if isinstance(self.prompt, str) else turns}


def render(record: Record | Completion, config: RenderConfig) -> list[Example]:
    if isinstance(record, Completion):
        return [Example(record.prompt, record.completion)]
    if isinstance(record, Conversation):
        turns = list(record.messages)
        return [Example(turns[:at], turn["content"]) for at, turn in enumerate(turns) if turn["role"] == "assistant"]
    question, trace = record.problem.question, record.trace
    if config.format == "direct":
        return [Example(prompts.direct(question), write_answer(question.kind, trace.answer))]
    if config.format == "cot":
        return [Example(prompts.cot(question), _solution(record, 0))]
    if config.format == "aot":
        return list(_roles(record, config))
    examples: list[Example] = []
    earlier: list[tuple[State, str]] = []
    for state, step in zip(states(question.state, trace.steps), trace.steps, strict=False):
        asked = question.at(state)
        prompt = prompts.history(asked, earlier) if config.format == "history" else prompts.markov(asked)
        examples.append(Example(prompt, write_step(asked, step, config.contraction, config.dag)))
        earlier.append((state, examples[-1].completion))
    return examples


def _roles(trajectory: Trajectory, config: RenderConfig) -> Iterator[Example]:
    """The calls that the `aot` method makes of a model that is tuned for it."""
    original, trace = trajectory.problem.question, trajectory.trace
    solutions = [_solution(trajectory, depth) for depth in range(len(trace.steps))]
    for state, step, solution in zip(states(original.state, trace.steps), trace.steps, solutions, strict=False):
        question = original.at(state)
        yield Example(prompts.cot(question), solution)
        yield Example(
            prompts.decompose(question, visible(solution), tuned=True),
            f"{write_dag(step.dag)}\n{write_answer(question.kind, trace.answer)}",
        )
        if step.contraction:
            yield Example(
                prompts.contract(question, step.dag, form=config.contraction, tuned=True),
                write_contraction(state, step.contraction, config.contraction),
            )
    # The judge sees a state's solution and then the next state's. Either may be the wrong one.
    for wrong in trajectory.wrong:
        if wrong.depth:
            yield Example(
                prompts.judge(original, [visible(solutions[wrong.depth - 1]), visible(wrong.text)]), "Best: 1"
            )
        elif len(solutions) > 1:
            yield Example(prompts.judge(original, [visible(wrong.text), visible(solutions[1])]), "Best: 2")


def _solution(trajectory: Trajectory, depth: int) -> str:
    """A state's worked solution: the teacher's, the task's own, or else the sub-questions that the chain answers."""
    kind, trace = trajectory.problem.question.kind, trajectory.trace
    text = next((call.text for call in trace.calls if (call.role, call.depth) == ("solve", depth)), "")
    if text and stated(kind, text) is not None:
        return text
    if not text and not depth and kind != "code":
        text = re.sub(r"<<[^<>]*>>", "", trajectory.problem.solution)  # GSM8K's calculator marks
    text = text or "\n".join(
        f"{node.question}{'' if node.question.endswith(('?', '.')) else ':'} {node.answer}"
        for step in trace.steps[depth:]
        for node in step.dag
        if node.answer and not (node.needs and step.contraction)
    )
    return f"{text}\n{write_answer(kind, trace.answer)}".lstrip()
