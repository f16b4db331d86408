"""Arithmetic modulo 10, in which values stay small at any depth and no step loses what came before it."""

import operator

UNITS = (3, 7, 9)  # multiplying by one of these permutes the digits
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def work(left: int, sign: str, right: int) -> tuple[int, str]:
    """The result as a digit, and the plain arithmetic behind it."""
    result = _OPERATORS[sign](left, right)
    return result % 10, f"{left} {sign} {right} = {result}"
