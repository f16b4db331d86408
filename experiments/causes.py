"""Why a chain on a procedural family failed: the first thing that took it off the oracle's chain."""

from markovtune.data_gen.oracles.catalog import ORACLES
from markovtune.methods.together import wait
from markovtune.records import Attempt, Step, Stop, states


def first_fault(family: str, attempt: Attempt) -> str:
    oracle, steps = ORACLES[family][1](attempt.problem), attempt.trace.steps
    for state, step in zip(states(attempt.problem.question.state, steps), steps, strict=False):
        right = wait(oracle(state))  # every state so far was the oracle's, so it can read this one
        if step.stop:
            return "bad edit" if step.stop is Stop.BAD_EDIT else "unreadable reply"
        if _solved(step).keys() != _solved(right).keys():
            return "wrong sub-question"
        if step.contraction and right.contraction and step.contraction.after(state) == right.contraction.after(state):
            continue  # other working, such as a sum in the other order, did no harm
        if _solved(step) != _solved(right):
            return "wrong sub-answer"
        if not right.contraction:
            return "went on too long" if step.contraction else "wrong final answer"
        if not step.contraction:
            return "stopped early"
        return "bad edit" if step.contraction.edits else "lost or miscopied text"
    return "step limit"


def _solved(step: Step) -> dict[str, str]:
    return {node.question: node.answer for node in step.dag if node.answer}
