"""Whether a teacher's decomposition is a valid DAG, once the slips that have one reading are mended."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from markovtune.data_gen.numbers import DIGITS, calculate, given, in_digits, known_factors, mentions
from markovtune.data_gen.rejected import Rejected
from markovtune.records import Filter, Node, Question

_LABEL = re.compile(r"\bQ(\d{1,3})\b")
_OPERATION = re.compile(r"[-+*/×÷^=]|\\[a-z]|\d x \d")
_EQUATIONS = re.compile(r", |; |\. |\b(?:then|so|and)\b")
_FORMAL = re.compile(r"[\\^=]|\$[a-zA-Z(]|degree|angle")  # such problems call on constants that they do not state
_COUNTED = 4  # a reader may count this many people or things that a problem only lists


def checked_dag(question: Question, dag: Sequence[Node]) -> tuple[Node, ...]:
    """The nodes that the last one rests on, with the edges that their working shows."""
    if not all(node.answer for node in dag):
        raise Rejected(Filter.INVALID_DAG, "a sub-question has no answer")
    nodes = {number: _with_edges(question, dag, number) for number in range(1, len(dag) + 1)}
    if question.kind == "math":
        stated = given(question.state)
        for number, node in list(nodes.items())[:-1]:
            if not _OPERATION.search(node.answer) and result(node) in stated:
                del nodes[number]  # it only repeats the question
    if len(nodes) > 1 and not set(nodes[len(dag)].needs) & nodes.keys():
        raise Rejected(Filter.INVALID_DAG, "the last sub-question uses none of the others")
    used = {len(dag)}
    for number in reversed(nodes):
        used |= set(nodes[number].needs) & nodes.keys() if number in used else set()
    places = {number: place for place, number in enumerate(sorted(used), 1)}

    def relabelled(text: str) -> str:
        return _LABEL.sub(lambda label: f"Q{places[n]}" if (n := int(label[1])) in places else _value(dag, label), text)

    kept = tuple(
        Node(relabelled(node.question), relabelled(node.answer), tuple(places[n] for n in node.needs if n in places))
        for node in map(nodes.__getitem__, places)
    )
    check_arithmetic(question, kept)
    if question.kind == "math" and not _FORMAL.search(question.state.question):
        _check_operands(question, kept)
    return kept


def _check_operands(question: Question, dag: Sequence[Node]) -> None:
    """In a word problem, a number that comes from nowhere is a step that the DAG has left out."""
    text = question.state.question
    known = given(question.state) | known_factors(text) | {value for found in mentions(text) for value in found.helpers}
    known |= set(map(Fraction, range(_COUNTED + 1)))
    if len(dag) == 1 and not _OPERATION.search(dag[0].answer) and result(dag[0]) not in {None, *given(question.state)}:
        raise Rejected(Filter.INVALID_DAG, "the only sub-question shows no working")
    for node in dag:
        for equation in _EQUATIONS.split(node.answer):
            first, equals, rest = equation.partition("=")
            if equals and not set(in_digits(first)) <= known:
                raise Rejected(Filter.INVALID_DAG, "a sub-question uses a number that none gives")
            known |= set(in_digits(rest if equals else first))


def check_arithmetic(question: Question, dag: Sequence[Node]) -> None:
    """A right final answer can rest on two slips that cancel."""
    for node in dag if question.kind == "math" else ():
        for equation in _EQUATIONS.split(_LABEL.sub(lambda label: _value(dag, label), node.answer)):
            for left, right in pairwise(equation.split("=")):
                worked, claimed = _calculated(left), _calculated(right)
                if _OPERATION.search(left) and worked is not None and claimed is not None:
                    decimals = re.search(r"\.(\d+)", right)
                    if abs(worked - claimed) > (Fraction(1, 10 ** len(decimals[1])) if decimals else 0):
                        raise Rejected(Filter.INVALID_DAG, "a sub-question's arithmetic is wrong")


def result(node: Node) -> Fraction | None:
    """The number that a node comes to: the first after its last `=`, or else its last."""
    _, equals, end = node.answer.rpartition(", so ")[2].rpartition("=")
    numbers = in_digits(end)
    return numbers[0 if equals else -1] if numbers else None


def _with_edges(question: Question, dag: Sequence[Node], number: int) -> Node:
    node = dag[number - 1]
    needs = {*node.needs, *map(int, _LABEL.findall(f"{node.question} {node.answer}"))}
    if any(not 0 < need < number for need in needs):
        raise Rejected(Filter.INVALID_DAG, "a sub-question uses one that does not come before it")
    if question.kind == "math":
        sources = {result(earlier): place for place, earlier in enumerate(dag[: number - 1], 1)}
        operands = set(in_digits(node.answer.rpartition("=")[0])) - given(question.state)
        needs |= {sources[value] for value in operands if value in sources}
    return replace(node, needs=tuple(sorted(needs)))


def _value(dag: Sequence[Node], label: re.Match[str]) -> str:
    value = result(dag[int(label[1]) - 1]) if 0 < int(label[1]) <= len(dag) else None
    return label[0] if value is None else str(value) if value.denominator == 1 else f"({value})"


def _calculated(side: str) -> Fraction | None:
    """The value of one side of an equation, less its units. Algebra and the like give None."""
    text = re.sub(r"(?<=[\d)]) ?[x×] ?(?=[$\d(])", "*", side).replace("÷", "/")
    text = re.sub(r"(?<=\d)(?: (?!mod|of|times|plus|minus|and|million|billion|percent)[A-Za-z]{2,})+|[$€£]", "", text)
    text = re.sub(DIGITS, lambda number: number[0].replace(",", ""), text).strip(" .")
    return None if re.search(r"\d \d", text) else calculate(text.replace(" ", ""))
