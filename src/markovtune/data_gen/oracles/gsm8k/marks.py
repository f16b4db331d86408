"""A solution's calculator marks, `<<48/2=24>>`, as a DAG of operations."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from markovtune.data_gen.numbers import DIGITS, calculate, known_factors, mentions
from markovtune.data_gen.rejected import Rejected
from markovtune.records import Filter, Problem
from markovtune.tasks.maths import number
from markovtune.text import sentences

MARK = re.compile(r"<<([^<>=]*)=([^<>=]*)>>")
MAX_OPERATIONS = 10

_UNIT = r"(?: ?/ ?| |-)?(?!(?:x|is|are|was|were|so|then|has|have|had|and|or|costs?)\b)[A-Za-z][A-Za-z'’]*+\.?"
_TERM = rf"[(\[ ]*[$€£]? ?{DIGITS}%?(?:{_UNIT}){{0,4}}[)\] ]*"
_SUM = rf"(?<![\w.,]){_TERM}(?:(?:[-+*/xX×÷−–=]|(?<=[%\d] )of ){_TERM})+= *"
# The arithmetic that is written out before a mark: "5 snakes * 6 jaguars = ".
WORKING = re.compile(rf"{_SUM}(?=[$€£]?$)")
_UNMARKED = re.compile(rf"({_SUM}[$€£]?)({DIGITS})(?![\d/%]| ?[-+*/x×=] ?[$\d])")

_OPERAND = re.compile(r"\d*\.?\d+")


@dataclass(frozen=True)
class Operation:
    """`needs` holds the indices of the operations whose results it uses, and `given` its other operands."""

    expression: str
    result: Fraction
    needs: frozenset[int]
    given: frozenset[Fraction]
    sentence: str


def operations(problem: Problem) -> list[Operation]:
    """The solution's operations, if they lead from the question's numbers to the gold answer and to nothing else."""
    marked = [
        (match[1].replace(" ", "").lstrip("+"), number(match[2]), sentence)
        for line in problem.solution.splitlines()
        for sentence in map(_marked, sentences(line))
        for match in MARK.finditer(sentence)
    ]
    if not marked or marked[-1][1] != number(problem.gold.answers[0]):
        raise Rejected(Filter.NO_ORACLE, "the last mark is not the gold answer")
    if len(marked) > MAX_OPERATIONS:
        raise Rejected(Filter.NO_ORACLE, f"there are more than {MAX_OPERATIONS} marks")
    text = problem.question.state.question
    stated = {value for mention in mentions(text) for value in mention.values}
    implied = known_factors(text) | {value for mention in mentions(text) for value in mention.helpers}

    found: list[Operation] = []
    unused: set[int] = set()
    for index, (expression, result, sentence) in enumerate(marked):
        if result is None or calculate(expression) != result:
            raise Rejected(Filter.NO_ORACLE, "a mark's arithmetic is not exact")
        needs, given = set(), set()
        for value, count in Counter(operands(expression)).items():
            if count > 2:  # 120 + 120 + 120 needs a count of three, which no check could find in a state
                raise Rejected(Filter.NO_ORACLE, "a repeated operand hides a count")
            earlier = {place for place, operation in enumerate(found) if operation.result == value}
            waiting = earlier & unused
            # A result that nothing has used yet is the source. A used one is only if nothing else has its value.
            if len(waiting) > count or (earlier and not waiting and len(earlier) + (value in stated) > 1):
                raise Rejected(Filter.NO_ORACLE, "equal numbers make an edge ambiguous")
            needs |= waiting or earlier
            if not earlier or (len(waiting) < count and value in stated):
                given.add(value)
        if not given <= stated | implied:
            raise Rejected(Filter.NO_ORACLE, "an operand is in neither the question nor a mark")
        unused = (unused - needs) | {index}
        found.append(Operation(expression, result, frozenset(needs), frozenset(given), sentence))
    if len(unused) > 1:
        raise Rejected(Filter.NO_ORACLE, "a result is never used")
    if any(operation.result == found[-1].result for operation in found[:-1]):
        raise Rejected(Filter.NO_ORACLE, "a state would give the final answer away")
    if len(found) == 1:
        raise Rejected(Filter.NO_ORACLE, "there is one operation, so nothing to contract")
    return found


def _marked(sentence: str) -> str:
    """The sentence less any mark with no operation in it. Plain arithmetic that lacks a mark is given one."""
    sentence = MARK.sub(lambda mark: "" if _OPERAND.fullmatch(mark[1].strip()) else mark[0], sentence)
    found = None if MARK.search(sentence) or len(sentence) > 300 else _UNMARKED.search(sentence)
    if not found:
        return sentence
    text = re.sub(r"[xX×](?= ?[$\d(.])|\bof(?= [$\d])", "*", found[1].partition("=")[0])
    text = re.sub(r"[ ,$€£'’]|[/-]? ?[A-Za-z]+\.?", "", text).translate(str.maketrans("÷−–[]", "/--()"))
    expression = re.sub(r"([\d.]+)%", r"\1/100", text)
    if calculate(expression) != number(found[2]):
        return sentence
    return f"{sentence[: found.start(2)]}<<{expression}={found[2]}>>{sentence[found.start(2) :]}"


def solves(text: str, remaining: Sequence[Operation], gold: Fraction) -> bool:
    """Whether the remaining operations reach `gold` with only the numbers that `text` gives."""
    available = known_factors(text) | {value for found in mentions(text) for value in found.values | found.helpers}
    result = None
    for operation in remaining:
        if not set(operands(operation.expression)) <= available:
            return False
        result = calculate(operation.expression)
        available.add(result or Fraction(0))
    return result == gold


def operands(expression: str) -> list[Fraction]:
    return [Fraction(text) for text in _OPERAND.findall(expression)]


def spaced(expression: str, name: Callable[[Fraction], str]) -> str:
    """`48/2` as `48 / 2`, with each operand written by `name`."""
    return re.sub(r"(?<=[\w)])([-+*/])", r" \1 ", _OPERAND.sub(lambda match: name(Fraction(match[0])), expression))
