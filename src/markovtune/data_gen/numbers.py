"""The numbers that English text gives, in digits or in words, the operands that each can become, and sums of them."""

import ast
import operator
import re
from dataclasses import dataclass
from fractions import Fraction

from markovtune.records import State

DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?"

_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split(), 1)}
_CARDINALS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_MULTIPLES = {"twice": 2, "doubl": 2, "thrice": 3, "tripl": 3, "quadrupl": 4, "halve": 2}

# Factors that a reader knows, and the words that call for them.
_KNOWN = {
    r"hours?|minutes?|seconds": "60",
    r"weeks?|weekly": "7",
    r"weekdays?|monday (?:to|through) friday": "5",
    r"weekends?|pairs?|couples?|both|twins?|round.trip|and (?:back|forth|from)": "2",
    r"years?|yearly|annual\w*": "12 52 365",
    r"months?|monthly": "4 12 30",
    r"days?": "24",
    r"dozens?|inch(?:es)?": "12",
    r"yards?": "3",
    r"ounces?": "16",
    r"cents?|percent\w*|centimeters?|cm": "100",
    r"kilo\w+|grams?|milli\w+|ml": "1000",
    r"quarters?": "25 .25 4",
    r"dimes?": "10 .1",
    r"nickels?": "5 .05",
    r"penny|pennies": "1 .01",
}

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_WORDS = rf"(?:{'|'.join([*_CARDINALS, *_SCALES])})\b"
_MENTION = re.compile(
    rf"(?P<top>\d+)/(?P<bottom>\d+)"
    rf"|(?:(?P<digits>{DIGITS})|\b(?P<words>{_WORDS}(?:[- ]{_WORDS})*))(?!st\b|nd\b|rd\b|th\b)"
    rf"(?:[- ](?P<part>(?:third|fourth|fifth|sixth|eighth|tenth)s?|half|quarters?(?= of| as))\b"
    r"|(?P<percent> ?%| percent\b)|(?P<cents> cents?\b))?"
    rf"|\b(?:(?P<lone>half)\b|an? (?P<one>{'|'.join(_PARTS)})"
    r"(?= (?:of|as|the|more|less|were|was|are|is|to|for|on)\b|[,.]))"
    rf"|\b(?P<multiple>{'|'.join(_MULTIPLES)})\w*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention:
    """`values` are what it states. `helpers` may come with it, as the 100 does with a percentage."""

    text: str
    values: frozenset[Fraction]
    helpers: frozenset[Fraction] = frozenset()


def mentions(text: str) -> list[Mention]:
    return [_mention(match) for match in _MENTION.finditer(text)]


def in_digits(text: str) -> list[Fraction]:
    """The numbers that are written in digits, in order and without their signs. A label such as Q2 is none."""
    return [Fraction(found.replace(",", "")) for found in re.findall(rf"(?<![\dQ]){DIGITS}", text) if len(found) < 200]


def given(state: State) -> set[Fraction]:
    """Every value that the state's text states."""
    text = " ".join([state.question, *(passage.text for passage in state.passages)])
    return {*in_digits(text), *(value for found in mentions(text) for value in found.values)}


def known_factors(text: str) -> set[Fraction]:
    """Conversion factors and the like, which `text` implies without stating them."""
    found = (values for cue, values in _KNOWN.items() if re.search(rf"\b(?:{cue})\b", text, re.IGNORECASE))
    return {Fraction(value) for values in found for value in values.split()}


def written(value: Fraction) -> str:
    return f"{float(value):.6f}".rstrip("0").rstrip(".")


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
    except SyntaxError, ValueError, ZeroDivisionError:
        return None


def _mention(match: re.Match[str]) -> Mention:
    def mention(values: list[Fraction | int], helpers: tuple[Fraction | int, ...] = ()) -> Mention:
        return Mention(match[0], frozenset(map(Fraction, values)), frozenset(map(Fraction, helpers)))

    def fraction(top: Fraction | int, bottom: int) -> Mention:
        share = Fraction(top, bottom or 1)
        return mention([bottom, share, *([top] if top != 1 else [])], (top, 1, 100 * share, 100))

    if match["top"]:
        return fraction(int(match["top"]), int(match["bottom"]))
    if part := match["lone"] or match["one"]:
        return fraction(1, _PARTS[part.lower()])
    if match["multiple"]:
        return mention([_MULTIPLES[match["multiple"].lower()]])
    value = Fraction(match["digits"].replace(",", "")) if match["digits"] else Fraction(_spelt(match["words"]))
    if match["part"]:
        return fraction(value, _PARTS[match["part"].lower().removesuffix("s")])
    if match["percent"]:
        return mention([value, value / 100, 1 + value / 100, 1 - value / 100, 100 - value], (100, 1, Fraction(1, 100)))
    return mention([value, value / 100] if match["cents"] else [value])


def _spelt(words: str) -> int:
    total = 0
    for word in re.split("[- ]", words.lower()):
        total = (total or 1) * _SCALES[word] if word in _SCALES else total + _CARDINALS[word]
    return total
