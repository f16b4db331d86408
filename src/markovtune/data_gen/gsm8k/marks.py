"""A solution's calculator marks, `<<48/2=24>>`, as a DAG of operations."""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from markovtune.data_gen.gsm8k.numbers import DIGITS, known_factors, mentions
from markovtune.data_gen.rejected import Rejected
from markovtune.records import Problem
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
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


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
        raise Rejected("the last mark is not the gold answer")
    if len(marked) > MAX_OPERATIONS:
        raise Rejected(f"there are more than {MAX_OPERATIONS} marks")
    text = problem.question.state.question
    stated = {value for mention in mentions(text) for value in mention.values}
    implied = known_factors(text) | {value for mention in mentions(text) for value in mention.helpers}

    found: list[Operation] = []
    unused: set[int] = set()
    for index, (expression, result, sentence) in enumerate(marked):
        if result is None or calculate(expression) != result:
            raise Rejected("a mark's arithmetic is not exact")
        needs, given = set(), set()
        for value, count in Counter(operands(expression)).items():
            if count > 2:  # 120 + 120 + 120 needs a count of three, which no check could find in a state
                raise Rejected("a repeated operand hides a count")
            earlier = {place for place, operation in enumerate(found) if operation.result == value}
            waiting = earlier & unused
            # A result that nothing has used yet is the source. A used one is only if nothing else has its value.
            if len(waiting) > count or (earlier and not waiting and len(earlier) + (value in stated) > 1):
                raise Rejected("equal numbers make an edge ambiguous")
            needs |= waiting or earlier
            if not earlier or (len(waiting) < count and value in stated):
                given.add(value)
        if not given <= stated | implied:
            raise Rejected("an operand is in neither the question nor a mark")
        unused = (unused - needs) | {index}
        found.append(Operation(expression, result, frozenset(needs), frozenset(given), sentence))
    if len(unused) > 1:
        raise Rejected("a result is never used")
    if any(operation.result == found[-1].result for operation in found[:-1]):
        raise Rejected("a state would give the final answer away")
    if len(found) == 1:
        raise Rejected("there is one operation, so nothing to contract")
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


def calculate(expression: str) -> Fraction | None:
    """The exact value of sums and products of decimals. Anything else gives None."""

    def value(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(value=int() | float()):
                return Fraction(ast.get_source_segment(expression, node) or "")
            case ast.UnaryOp(op=ast.USub()):
                return -value(node.operand)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        raise ValueError

    if not re.fullmatch(r"[-+*/()\d.]{1,200}", expression) or re.search(r"[\d)]\(", expression):
        return None
    try:
        return value(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None
