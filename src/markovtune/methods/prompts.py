"""Every prompt. Training and inference call the same functions, so they see the same tokens.

Fixed text comes first, then the passages, then the question: what changes least is computed once and shared.
"""

from collections.abc import Sequence
from dataclasses import replace

from markovtune.methods import worked
from markovtune.methods.diffs import as_edits
from markovtune.methods.notation import write_contraction, write_dag, write_step
from markovtune.records import Form, Kind, Message, Node, Question, State
from markovtune.tasks.answers import write_answer

# One instruction per kind of answer, for all methods: a different wording moves scores by itself.
ANSWER_FORMAT: dict[Kind, str] = {
    "math": 'End with "Answer:" and the final number or expression.',
    "qa": 'End with "Answer:" and as few words as possible.',
    "choice": 'End with "Answer:" and the letter of one option.',
    "code": "End with the complete Python program in one code block.",
}

DIRECT = "Answer at once, with no working."
COT = "Think step by step."
MARKOV = "Simplify the question by one step, or answer it."
MARKOV_UNTUNED = (
    "Simplify the question by one step. First answer the sub-questions that depend on no other, as "
    '"Q1: sub-question => answer". Then write "Question:" and a shorter question that uses those answers, stands '
    'alone and has the same final answer. List any passages that it no longer needs after "Drop:". '
    "If a single step is left, answer the question instead."
)
DECOMPOSE = (
    'Break the solution into sub-questions, one per line, as "Q1: sub-question => answer". If a sub-question uses '
    'earlier answers, name them: "Q3 (needs Q1, Q2): sub-question => answer".'
)
CONTRACT = (
    'Rewrite the question so that it is simpler. Write "Question:" and a question that states the known results as '
    "facts, leaves out what only they needed, keeps everything else, and has the same final answer. Do not solve it."
)
CONTRACT_BY_EDITS = (
    "Edit the question so that it is simpler: it should state the known results as facts, leave out what only they "
    'needed, and have the same final answer. Write one edit per line, as "Replace: old words => new words", '
    '"Remove: old words" or "Add: a new fact". Do not solve it.'
)
DROP = 'Before it, list any passages that are no longer needed after "Drop:".'
JUDGE = 'Check each solution against the question. End with "Best:" and the number of the one that is right.'
SIMPLIFY = (
    'Rewrite the question so that it is simpler. Write "Question:" and a question that has the first steps already '
    "worked into it, stands alone, and has the same final answer. Do not solve it."
)
CRITIQUE = 'Check this solution step by step, and point out any mistake. End with "Verdict: right" or "Verdict: wrong".'
REVISE = "Write a corrected solution in full."
LIST_SUB_QUESTIONS = "Do not solve it yet. List the sub-questions to answer first, easiest first, as 1., 2. and so on."
NEXT_STEP = "Write only the next step of the solution, in a sentence or two. Only if that step completes it:"
RATE_STEPS = (
    'Are these steps right so far, and do they lead to the answer? End with "Score:" and a number from 1 to 10.'
)
IMPROVE_WORKFLOW = """You design workflows that a language model follows to answer questions. A workflow is a numbered \
list of up to 10 lines, and its last line gives the answer. A line can use earlier lines by number:

generate: instruction (writes a solution; generate(1) also reads line 1)
ensemble(1, 2, 3) (takes the solution that most lines agree on)
review(1): instruction (looks for mistakes in line 1)
revise(2): instruction (corrects the solution that line 2 reviewed)
test(1) (runs a program's public tests, and corrects it if one fails)

For example:
1. generate: Work backwards from what is asked.
2. review(1): Check each calculation.
3. revise(2)"""


def show_state(state: State) -> str:
    lines = [f"[{passage.id}] {passage.text}" for passage in state.passages]
    return "\n".join([*lines, f"Question: {state.question}", state.spec]).rstrip()


def direct(question: Question) -> list[Message]:
    return _chat(_answering(DIRECT, question), show_state(question.state))


def cot(question: Question) -> list[Message]:
    return _chat(_answering(COT, question), show_state(question.state))


def markov(question: Question) -> list[Message]:
    return _chat(_answering(MARKOV, question), show_state(question.state))


def history(question: Question, earlier: Sequence[tuple[State, str]]) -> list[Message]:
    """`markov`'s prompt after each earlier state and its reply. The passages stay in sight, so they stand once."""
    first, *later = (*(state for state, _ in earlier), question.state)
    *shown, last = show_state(first), *(show_state(replace(state, passages=())) for state in later)
    turns = [(text, reply) for text, (_, reply) in zip(shown, earlier, strict=True)]
    return _chat(_answering(MARKOV, question), last, turns)


def markov_untuned(question: Question) -> list[Message]:
    shots = [
        (show_state(state), write_step(question.at(state), step, "rewrite", dag=False))
        for example in worked.EXAMPLES[question.kind]
        for state, step in example.transitions()
    ]
    return _chat(_answering(MARKOV_UNTUNED, question), show_state(question.state), shots)


def decompose(question: Question, solution: str, tuned: bool = False) -> list[Message]:
    """A model that is `tuned` for the role gets no worked examples."""

    def request(state: State, solution: str) -> str:
        return f"{show_state(state)}\n\nSolution:\n{solution}\n\nSub-questions:"

    shots = [
        (
            request(example.state, example.solution),
            f"{write_dag(example.dag)}\n{write_answer(question.kind, example.answer)}",
        )
        for example in _examples(question, tuned)
    ]
    return _chat(_answering(DECOMPOSE, question), request(question.state, solution), shots)


def contract(
    question: Question, dag: Sequence[Node], guided: bool = True, form: Form = "rewrite", tuned: bool = False
) -> list[Message]:
    def request(state: State, nodes: Sequence[Node]) -> str:
        if not guided:
            asked = "".join(f"\n- {node.question}" for node in nodes)
            return f"{show_state(state)}\n\nSub-questions:{asked}" if dag else show_state(state)
        # Only the independent answers are shown. The last node's answer is the final one, and must not leak.
        known = [node for node in nodes[:-1] if not node.needs]
        results = "\n".join(f"- {node.question} {node.answer}" for node in known)
        left = "\n".join(f"- {node.question}" for node in nodes if node not in known)
        return f"{show_state(state)}\n\nKnown results:\n{results}\n\nStill to find:\n{left}"

    shots = [
        (
            request(example.state, example.dag),
            write_contraction(example.state, as_edits(example.state, example.contraction), form),
        )
        for example in _examples(question, tuned)
    ]
    instruction = SIMPLIFY if not guided else CONTRACT_BY_EDITS if form == "edit" else CONTRACT
    return _chat(
        f"{instruction} {DROP}" if question.state.passages else instruction, request(question.state, dag), shots
    )


def judge(question: Question, solutions: Sequence[str]) -> list[Message]:
    return _about(question, *(f"Solution {number}:\n{text}" for number, text in enumerate(solutions, 1)), JUDGE)


def critique(question: Question, solution: str, focus: str) -> list[Message]:
    return _about(question, f"Solution:\n{solution}", focus, CRITIQUE)


def revise(question: Question, solution: str, feedback: str, focus: str) -> list[Message]:
    review = f"Review:\n{feedback}" if feedback else ""
    return _about(question, f"Solution:\n{solution}", review, focus, _answering(REVISE, question))


def list_sub_questions(question: Question) -> list[Message]:
    return _about(question, LIST_SUB_QUESTIONS)


def answer_sub_question(question: Question, history: Sequence[tuple[str, str]], asked: str) -> list[Message]:
    return _about(question, *(f"{done}\n{reply}" for done, reply in history), f"For now, answer only this: {asked}")


def next_step(question: Question, steps: Sequence[str]) -> list[Message]:
    return _about(question, _work(steps), _answering(NEXT_STEP, question))


def rate_steps(question: Question, steps: Sequence[str]) -> list[Message]:
    return _about(question, _work(steps), RATE_STEPS)


def finish(question: Question, notes: Sequence[str], focus: str = "") -> list[Message]:
    """CoT, given work done so far. With none, it is exactly the CoT prompt."""
    request = "\n\n".join(filter(None, [show_state(question.state), _work(notes)]))
    return _chat(_answering(f"{COT} {focus}".strip(), question), request)


def improve_workflow(workflow: str, score: float, tried: Sequence[str], failures: Sequence[str]) -> list[Message]:
    parts = [f"This workflow scores {score:.0%}:\n{workflow}"]
    parts += ["Changes to it that were already tried:", *tried] if tried else []
    parts += ["Problems that it got wrong:", *failures] if failures else []
    return _chat(IMPROVE_WORKFLOW, "\n\n".join([*parts, "Make one change to the workflow, and write all of it out."]))


def _examples(question: Question, tuned: bool) -> Sequence[worked.Worked]:
    return () if tuned else worked.EXAMPLES[question.kind]


def _work(steps: Sequence[str]) -> str:
    return "\n".join(["Work so far:", *steps]) if steps else ""


def _about(question: Question, *parts: str) -> list[Message]:
    return [Message(role="user", content="\n\n".join(filter(None, [show_state(question.state), *parts])))]


def _answering(instruction: str, question: Question) -> str:
    return f"{instruction} {ANSWER_FORMAT[question.kind]}"


def _chat(instruction: str, request: str, shots: Sequence[tuple[str, str]] = ()) -> list[Message]:
    """The instruction opens the first user turn, since some chat templates have no system role."""
    turns = [text for shot in shots for text in shot] + [request]
    turns[0] = f"{instruction}\n\n{turns[0]}"
    return [Message(role=("user", "assistant")[index % 2], content=text) for index, text in enumerate(turns)]
