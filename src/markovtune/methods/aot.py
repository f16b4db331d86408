"""Atom of Thoughts (Teng et al., 2025): solve, decompose, contract, solve again, and let a judge decide."""

import re
from dataclasses import replace
from typing import Literal

from markovtune.methods import prompts
from markovtune.methods.chain import Broken, run_chain
from markovtune.methods.model import Model, Solution
from markovtune.methods.notation import read_contraction, read_dag
from markovtune.methods.single import cot
from markovtune.records import Contraction, Node, Question, State, Step, Stop, Trace, Verdict
from markovtune.tasks.answers import stated, visible
from markovtune.tasks.grading import agree

Candidate = Literal["current", "dag", "contracted"]


async def aot(question: Question, model: Model, max_transitions: int = 3) -> Trace:
    current = await cot(question, model)

    async def transition(state: State) -> Step:
        nonlocal current
        here = question.at(state)
        dag, by_dag = await decompose(here, current, model)
        candidates: dict[Candidate, Solution] = {"current": current, "dag": by_dag}
        step = Step(dag, stop=Stop.ATOMIC)
        try:
            if any(node.needs for node in dag):
                contraction = await contract(here, dag, model)
                candidates["contracted"] = await cot(here.at(contraction.after(state)), model)
                step = Step(dag, contraction, stop=Stop.JUDGE)
            picked = await judge(question, candidates, model)
        except Broken as broken:
            return replace(step, stop=broken.stop, detail=str(broken))
        contracted = candidates["contracted"].answer if step.contraction else None
        step = replace(step, verdict=Verdict(current.answer, by_dag.answer, contracted, picked))
        current = candidates[picked]  # also the next transition's solve of its own state
        return replace(step, answer=current.answer, stop=None if picked == "contracted" else step.stop)

    trace = await run_chain(question.state, transition, max_transitions)
    return replace(trace, answer=current.answer)  # a broken transition leaves the last accepted answer standing


async def decompose(question: Question, solution: Solution, model: Model) -> tuple[tuple[Node, ...], Solution]:
    """The state's DAG, and the solution that answering its nodes gives."""
    call = await model.ask("decompose", prompts.decompose(question, visible(solution.text)))
    if not call.finished:
        raise Broken(Stop.TOKEN_LIMIT, "the decomposition was cut off")
    dag = read_dag(visible(call.text))
    if not dag:
        raise Broken(Stop.MALFORMED_DAG, "there are no sub-questions")
    answer = stated(question.kind, call.text) or stated(question.kind, f"Answer: {dag[-1].answer}")
    return dag, Solution(call.text, answer)


async def contract(question: Question, dag: tuple[Node, ...], model: Model) -> Contraction:
    call = await model.ask("contract", prompts.contract(question, dag))
    if not call.finished:
        raise Broken(Stop.TOKEN_LIMIT, "the contraction was cut off")
    if contraction := read_contraction(visible(call.text), question.state):
        return contraction
    raise Broken(Stop.NO_CONTRACTION, "the reply has no new question")


async def judge(original: Question, candidates: dict[Candidate, Solution], model: Model) -> Candidate:
    """The best candidate. If the new state's answer equals it, the new state wins, or no chain would go on."""
    names = [name for name, solution in candidates.items() if solution.answer is not None] or ["current"]
    answers = {name: solution.answer for name, solution in candidates.items()}
    best = names[0]
    if not all(agree(original.kind, answers[best], answers[name]) for name in names[1:]):
        call = await model.ask("judge", prompts.judge(original, [visible(candidates[name].text) for name in names]))
        picks = re.findall(r"Best\W*(?:Solution\W*)?(\d+)", visible(call.text), re.IGNORECASE)
        if not picks or picks[-1] not in [str(number) for number in range(1, len(names) + 1)]:
            raise Broken(Stop.NO_VERDICT, "the judge named no solution")
        best = names[int(picks[-1]) - 1]
    return "contracted" if agree(original.kind, answers[best], answers.get("contracted")) else best
