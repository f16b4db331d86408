"""The lines in which a model writes a transition. Writing and reading sit together because they must agree.

Q1: Who is Mary's boss? => Paul         an independent sub-question and its answer
Q2 (needs Q1): Who is Q1's coach?       a dependent one
Replace: Mary's boss => Paul            edits: also `Remove: span` and `Add: fact`
Drop: 2, 5                              passages that are spent
Question: Who is Paul's coach?          a rewrite, which runs to the end of the reply
Answer: Emma                            in place of a contraction
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from markovtune.methods.chain import Broken
from markovtune.methods.edits import contract
from markovtune.records import Contraction, Edit, Form, Node, Question, State, Step, Stop
from markovtune.tasks.answers import write_answer

_NODE = re.compile(r"^[-*# ]*Q(\d{1,3}) ?(?:\(([^)\n]*)\))?\**:\**(.*)$", re.MULTILINE)
_EDIT = re.compile(r"^\**(Replace|Remove|Add)\**:\**(.*)$", re.MULTILINE)
_DROP = re.compile(r"^\**Drop\**:\**(.*)$", re.MULTILINE)
_REWRITE = re.compile(r"^\**Question\**:\**(.*?)(?=^\**(?:Drop|Answer)\**:|\Z)", re.MULTILINE | re.DOTALL)


def write_dag(dag: Sequence[Node]) -> str:
    lines = []
    for number, node in enumerate(dag, 1):
        needs = f" (needs {', '.join(f'Q{need}' for need in node.needs)})" if node.needs else ""
        answer = f" => {_one_line(node.answer)}" if node.answer else ""
        lines.append(f"Q{number}{needs}: {_one_line(node.question)}{answer}")
    return "\n".join(lines)


def read_dag(text: str) -> tuple[Node, ...]:
    """The sub-questions in `text`. Edges only point back, so there is no cycle."""
    dag: list[Node] = []
    for number, (label, edges, rest) in enumerate(_NODE.findall(text), 1):
        question, _, answer = (part.strip() for part in rest.partition("=>"))
        needs = tuple(dict.fromkeys(int(need) for need in re.findall(r"\d{1,4}", edges)))
        if int(label) != number:
            raise Broken(Stop.MALFORMED_DAG, f"Q{label} stands where Q{number} should")
        if not question:
            raise Broken(Stop.MALFORMED_DAG, f"Q{number} asks nothing")
        if any(not 0 < need < number for need in needs):
            raise Broken(Stop.MALFORMED_DAG, f"Q{number} needs a sub-question that does not come before it")
        if not needs and not answer:
            raise Broken(Stop.MALFORMED_DAG, f"Q{number} is independent but has no answer")
        dag.append(Node(question, answer, needs))
    return tuple(dag)


def write_contraction(state: State, contraction: Contraction, form: Form) -> str:
    lines = [f"Drop: {', '.join(map(str, contraction.drop))}"] if contraction.drop else []
    if form == "edit" and (contraction.edits or contraction.question == state.question):
        return "\n".join([*map(_write_edit, contraction.edits), *lines])
    return "\n".join([*lines, f"Question: {contraction.question}"])


def read_contraction(text: str, state: State) -> Contraction | None:
    """The contraction in `text`, in either form, applied to `state`."""
    rewrite = _REWRITE.search(text)
    question = rewrite[1].strip() if rewrite else ""
    edits = [] if question else [_read_edit(verb, rest.strip()) for verb, rest in _EDIT.findall(text)]
    drop = tuple(dict.fromkeys(int(id) for line in _DROP.findall(text) for id in re.findall(r"\d{1,9}", line)))
    return contract(state, edits, drop, question) if question or edits or drop else None


def write_step(question: Question, step: Step, form: Form, dag: bool) -> str:
    """A transition as one reply. Without `dag`, only the sub-questions that it answers are written."""
    nodes = step.dag
    if step.contraction:  # a teacher answers every node, but the dependent ones are later transitions' work
        nodes = tuple(replace(node, answer="") if node.needs else node for node in nodes)
    if not dag:
        nodes = tuple(Node(node.question, node.answer) for node in nodes if node.answer)
    if step.contraction:
        end = write_contraction(question.state, step.contraction, form)
    else:
        end = write_answer(question.kind, step.answer)
    return f"{write_dag(nodes)}\n{end}".lstrip()


def _write_edit(edit: Edit) -> str:
    old, new = _one_line(edit.old), _one_line(edit.new)
    return f"Replace: {old} => {new}" if old and new else f"Remove: {old}" if old else f"Add: {new}"


def _read_edit(verb: str, rest: str) -> Edit:
    old, arrow, new = (part.strip() for part in rest.partition("=>"))
    if not rest or (verb == "Replace" and not (old and arrow)):
        raise Broken(Stop.BAD_EDIT, f"cannot read the edit `{verb}: {rest}`")
    return Edit(old, new) if verb == "Replace" else Edit(rest, "") if verb == "Remove" else Edit("", rest)


def _one_line(text: str) -> str:
    return " ".join(text.split())
