"""`programs`: trace a straight-line Python program over three digits.

Each statement reads the variable that the one before it wrote, and permutes the machine's states. The conditional
ones are not linear, so the program does not reduce to a formula.
"""

import random
import re

from markovtune.records import Gold, Problem, Question, State
from markovtune.seeds import derive_seed
from markovtune.tasks.families import digits

LETTERS = "abcdefghkmnpqrstuvwxyz"
ASKS = ("What does this program print?", "What is the output of this Python code?", "Which digit is printed?")
STATEMENT = re.compile(r"(?:if (\w) > (\d): )?(\w) = \((\w) ([-+*]) (\w)\) % 10")


def problem(seed: int, split: str, index: int, depth: int) -> Problem:
    rng = random.Random(derive_seed(seed, "programs", split, index))
    values = {name: rng.randrange(10) for name in rng.sample(LETTERS, 3)}
    code, lines = [assignments(values)], []
    written = rng.choice(list(values))
    for _ in range(depth):
        target = rng.choice([name for name in values if name != written])
        statement = rng.choice(
            [
                f"{target} = ({target} + {written}) % 10",
                f"{target} = ({target} - {written}) % 10",
                f"{target} = ({written} - {target}) % 10",
                f"{written} = ({written} * {rng.choice(digits.UNITS)}) % 10",
                f"if {written} > {rng.randint(3, 5)}: {target} = ({target} + {rng.randint(1, 9)}) % 10",
            ]
        )
        written, working = execute(statement, values)
        code.append(statement)
        lines.append(f"{statement}: {working}")
    state = State("\n".join([rng.choice(ASKS), *code, f"print({written})"]))
    gold = Gold("math", (str(values[written]),))
    return Problem(f"programs/{split}/{index}", Question(state, "math"), gold, depth, "\n".join(lines))


def assignments(values: dict[str, int]) -> str:
    return "; ".join(f"{name} = {value}" for name, value in values.items())


def execute(statement: str, values: dict[str, int]) -> tuple[str, str]:
    """Run one statement on `values`. Returns the variable that it is about, and the working."""
    [(tested, bound, target, left, sign, right)] = STATEMENT.findall(statement)
    taken = not tested or values[tested] > int(bound)
    parts = [f"{values[tested]} > {bound} is {'true' if taken else 'false'}"] if tested else []
    if taken:
        values[target], working = digits.work(values[left], sign, values[right] if right in values else int(right))
        parts.append(working)
    return target, ", ".join([*parts, f"so {target} = {values[target]}"])
