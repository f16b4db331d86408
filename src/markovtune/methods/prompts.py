"""Every prompt. Training and inference call the same functions, so they see the same tokens.

Fixed text comes first, then the passages, then the question: what changes least is computed once and shared.
"""

from collections.abc import Sequence

from markovtune.methods import worked
from markovtune.methods.notation import write_contraction, write_dag, write_step
from markovtune.records import Form, Kind, Message, Node, Question, State

# One instruction per kind of answer, for all methods: a different wording moves scores by itself.
ANSWER_FORMAT: dict[Kind, str] = {
    "math": 'End with "Answer:" and the final number or expression.',
    "qa": 'End with "Answer:" and as few words as possible.',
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
DROP = 'Before it, list any passages that are no longer needed after "Drop:".'
JUDGE = 'Check each solution against the question. End with "Best:" and the number of the one that is right.'


def show_state(state: State) -> str:
    lines = [f"[{passage.id}] {passage.text}" for passage in state.passages]
    return "\n".join([*lines, f"Question: {state.question}", state.spec]).rstrip()


def direct(question: Question) -> list[Message]:
    return _chat(_answering(DIRECT, question), show_state(question.state))


def cot(question: Question) -> list[Message]:
    return _chat(_answering(COT, question), show_state(question.state))


def markov(question: Question) -> list[Message]:
    return _chat(_answering(MARKOV, question), show_state(question.state))


def markov_untuned(question: Question, form: Form = "rewrite") -> list[Message]:
    shots = [
        (show_state(state), write_step(state, step, form, dag=False))
        for example in worked.EXAMPLES[question.kind]
        for state, step in example.transitions()
    ]
    return _chat(_answering(MARKOV_UNTUNED, question), show_state(question.state), shots)


def decompose(question: Question, solution: str) -> list[Message]:
    def request(state: State, solution: str) -> str:
        return f"{show_state(state)}\n\nSolution:\n{solution}\n\nSub-questions:"

    shots = [
        (request(example.state, example.solution), f"{write_dag(example.dag)}\nAnswer: {example.answer}")
        for example in worked.EXAMPLES[question.kind]
    ]
    return _chat(_answering(DECOMPOSE, question), request(question.state, solution), shots)


def contract(question: Question, dag: Sequence[Node]) -> list[Message]:
    def request(state: State, dag: Sequence[Node]) -> str:
        # Only the independent answers are shown. The last node's answer is the final one, and must not leak.
        known = [node for node in dag[:-1] if not node.needs]
        results = "\n".join(f"- {node.question} {node.answer}" for node in known)
        left = "\n".join(f"- {node.question}" for node in dag if node not in known)
        return f"{show_state(state)}\n\nKnown results:\n{results}\n\nStill to find:\n{left}"

    shots = [
        (request(example.state, example.dag), write_contraction(example.state, example.contraction, "rewrite"))
        for example in worked.EXAMPLES[question.kind]
    ]
    return _chat(f"{CONTRACT} {DROP}" if question.state.passages else CONTRACT, request(question.state, dag), shots)


def judge(question: Question, solutions: Sequence[str]) -> list[Message]:
    listed = "\n\n".join(f"Solution {number}:\n{text}" for number, text in enumerate(solutions, 1))
    return [Message(role="user", content=f"{show_state(question.state)}\n\n{listed}\n\n{JUDGE}")]


def _answering(instruction: str, question: Question) -> str:
    return f"{instruction} {ANSWER_FORMAT[question.kind]}"


def _chat(instruction: str, request: str, shots: Sequence[tuple[str, str]] = ()) -> list[Message]:
    """The instruction opens the first user turn, since some chat templates have no system role."""
    turns = [text for shot in shots for text in shot] + [request]
    turns[0] = f"{instruction}\n\n{turns[0]}"
    return [Message(role=("user", "assistant")[index % 2], content=text) for index, text in enumerate(turns)]
