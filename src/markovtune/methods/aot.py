"""Atom of Thoughts (Teng et al., 2025): solve, decompose, contract, solve again, and let a judge decide."""

from dataclasses import replace
from itertools import count
from typing import Literal

from markovtune.methods import prompts
from markovtune.methods.chain import Broken, run_chain
from markovtune.methods.choosing import pick
from markovtune.methods.model import Method, Model, Solution
from markovtune.methods.notation import read_contraction, read_dag
from markovtune.methods.single import cot
from markovtune.records import Contraction, Form, Node, Question, State, Step, Stop, Verdict
from markovtune.tasks.answers import stated, visible
from markovtune.tasks.grading import agree

MAX_TRANSITIONS = 3

Candidate = Literal["current", "dag", "contracted"]
# The paper's ablations: contract with no DAG at all, or with its sub-questions but not its structure.
Ablation = Literal["no_decomposition", "no_dag"] | None


async def aot(question: Question, model: Model, solver: Method = cot, ablation: Ablation = None) -> Solution:
    current, depths = await solver(question, model.at(0)), count()

    async def transition(state: State) -> Step:
        nonlocal current
        here, depth = question.at(state), next(depths)
        candidates: dict[Candidate, Solution] = {"current": current}
        step = Step(stop=Stop.ATOMIC)
        if ablation != "no_decomposition":
            dag, candidates["dag"] = await decompose(here, current, model.at(depth))
            step = replace(step, dag=dag)
        try:
            if ablation or any(node.needs for node in step.dag):
                contraction = await contract(here, step.dag, model.at(depth), guided=not ablation)
                candidates["contracted"] = await solver(here.at(contraction.after(state)), model.at(depth + 1))
                step = Step(step.dag, contraction, stop=Stop.JUDGE)
            picked = await judge(question, candidates, model.at(depth))
        except Broken as broken:
            picked, step = "current", replace(step, stop=broken.stop, detail=str(broken))
        answers = {name: solution.answer for name, solution in candidates.items()}
        verdict = Verdict(current.answer, answers.get("dag"), answers.get("contracted"), picked)
        current = candidates[picked]  # also the next transition's solve of its own state
        return replace(step, answer=current.answer, verdict=verdict, stop=None if picked == "contracted" else step.stop)

    trace = await run_chain(question.state, transition, model.config.max_transitions or MAX_TRANSITIONS)
    return replace(current, steps=trace.steps, stop=trace.stop)  # a broken transition leaves `current` standing


async def decompose(question: Question, solution: Solution, model: Model) -> tuple[tuple[Node, ...], Solution]:
    """The state's DAG, and the solution that answering its nodes gives."""
    call = await model.ask(
        "decompose", prompts.decompose(question, visible(solution.text), bool(model.tuned_for("aot")))
    )
    if not call.finished:
        raise Broken(Stop.TOKEN_LIMIT, "the decomposition does not fit")
    dag = read_dag(visible(call.text))
    if not dag:
        raise Broken(Stop.MALFORMED_DAG, "there are no sub-questions")
    answer = stated(question.kind, call.text) or stated(question.kind, f"Answer: {dag[-1].answer}")
    return dag, Solution(call.text, answer)


async def contract(
    question: Question, dag: tuple[Node, ...], model: Model, guided: bool = True, form: Form = "rewrite"
) -> Contraction:
    """A model that is tuned for the role writes the form that it was tuned on."""
    tuning = model.tuned_for("aot") if guided else None
    prompt = prompts.contract(question, dag, guided, tuning.contraction if tuning else form, bool(tuning))
    call = await model.ask("contract", prompt)
    if not call.finished:
        raise Broken(Stop.TOKEN_LIMIT, "the contraction does not fit")
    if contraction := read_contraction(visible(call.text), question.state):
        return contraction
    raise Broken(Stop.NO_CONTRACTION, "the reply has no new question")


async def judge(original: Question, candidates: dict[Candidate, Solution], model: Model) -> Candidate:
    """The best candidate. If the new state's answer equals it, the new state wins, or no chain would go on."""
    answers = {name: solution.answer for name, solution in candidates.items()}
    names = [name for name, answer in answers.items() if answer is not None] or ["current"]
    distinct = [
        name
        for place, name in enumerate(names)
        if not any(agree(original.kind, answers[other], answers[name]) for other in names[:place])
    ]
    best = names[0]
    if len(distinct) > 1:
        names = distinct if model.tuned_for("aot") else names  # it was trained on one solution for each answer
        index = await pick(original, [candidates[name] for name in names], model, "judge")
        if index is None:
            raise Broken(Stop.NO_VERDICT, "the judge named no solution")
        best = names[index]
    return "contracted" if agree(original.kind, answers[best], answers.get("contracted")) else best
