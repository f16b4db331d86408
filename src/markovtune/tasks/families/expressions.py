"""`expressions`: a nested expression over digits and named values, modulo 10.

Each level adds, subtracts or multiplies by a unit, so it permutes the digits: the outer levels alone say nothing of the
answer. Multiplying and subtracting from a value do not commute with adding, so the levels cannot be reordered.
"""

import random
from collections.abc import Mapping

from markovtune.records import Gold, Passage, Problem, Question, State
from markovtune.seeds import derive_seed
from markovtune.tasks.families import digits

LETTERS = "abcdefghkmnpqrstuvwxyz"
VARIABLES = 5
ASKS = ("What is {} mod 10?", "Work out {} mod 10.", "Modulo 10, what is {}?", "Find the value of {} mod 10.")


def problem(seed: int, split: str, index: int, depth: int) -> Problem:
    rng = random.Random(derive_seed(seed, "expressions", split, index))
    values = {name: rng.randrange(10) for name in rng.sample(LETTERS, VARIABLES)}
    text = inner = rng.choice(list(values))
    lines = []
    for level in range(depth):
        sign = rng.choice("+-*")
        if sign == "*":
            other = str(rng.choice(digits.UNITS))
        else:
            other = rng.choice(list(values)) if rng.random() < 0.5 else str(rng.randrange(1, 10))
        if other == inner and not level:  # x - x would be 0 whatever x is
            other = str(rng.randrange(1, 10))
        order = 1 if rng.random() < 0.5 else -1
        operation = f" {sign} ".join([inner, other][::order])
        text = f" {sign} ".join([f"({text})" if level else text, other][::order])
        inner, working = evaluate(operation, values)
        lines.append(f"{operation}: {working}")
    given = ", ".join(f"{name} = {value}" for name, value in values.items())
    state = State(rng.choice(ASKS).format(text), (Passage(1, given),))
    return Problem(
        f"expressions/{split}/{index}", Question(state, "math"), Gold("math", (inner,)), depth, "\n".join(lines)
    )


def evaluate(operation: str, values: Mapping[str, int]) -> tuple[str, str]:
    """The digit that an operation such as `a + 9` gives, and its working."""
    left, sign, right = operation.split()
    first, second = (values[term] if term in values else int(term) for term in (left, right))
    digit, working = digits.work(first, sign, second)
    return str(digit), f"{working}, so {digit}"
