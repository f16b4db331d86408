"""`arithmetic`: word problems in which two lines of quantities cross and finally meet.

Each level gives two people's amounts in terms of the two before, so the DAG fans out and in. Among the facts are
distractors of two sorts: other things that the same people own, and people whose amounts nothing uses.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markovtune.records import Gold, Problem, Question, State
from markovtune.seeds import derive_seed

SMALLEST, LARGEST = 2, 30
_FIRST_NAMES = (
    "Aaron Abby Adam Alan Alex Alice Amy Andy Anna Anne Arthur Ava Ben Beth Betty Bob Brian Bruce Carl Carla Carol "
    "Chloe Chris Clara Colin Craig Dan Dave Diana Donna Doris Dylan Edgar Edith Elena Ella Emily Emma Eric Ethan Eva "
    "Felix Fiona Frank Fred Gary George Gina Grace Greg Hannah Harry Helen Henry Hugo Ian Irene Isaac Ivan Jack Jacob "
    "James Jane Jason Jenny Jill Joe John Julia Karen Kate Keith Kevin Kim Kyle Laura Leo Lily Linda Lisa Lucy Luke "
    "Maria Martin Mary Maya Megan Mia Mike Nancy Neil Nick Nina Noah Nora Olga Oliver Omar Oscar Owen Paul Peter "
    "Rachel Ralph Rita Robert Roger Rosa Ruth Ryan Sally Sam Sarah Scott Simon Sofia Steve Susan Tara Tim Tina Tom "
    "Tony Vera Victor Walter Wendy Zoe"
)
_SURNAMES = (
    "Ali Baker Brown Chen Clark Cohen Cruz Davis Diaz Evans Fox Gray Hall Hill Ito Jones Khan King Lee Lopez Meyer "
    "Novak Park Patel Reed Rossi Shah Silva Smith Wang Ward Young"
)
NAMES = tuple(_FIRST_NAMES.split())
_FULL_NAMES = tuple(f"{name} {surname}" for name in NAMES for surname in _SURNAMES.split())
THINGS = ("apples", "books", "cards", "coins", "hats", "marbles", "pencils", "shells", "stamps", "stickers")
ASKS = ("How many {things} does {who} have?", "Find how many {things} {who} has.", "Count the {things} that {who} has.")
# A wording and its formula. `a` and `b` are people, and `n` is a number.
WORDINGS = {
    "{n} {things}": "{n}",
    "{n} more {things} than {a}": "{a} + {n}",
    "{n} fewer {things} than {a}": "{a} - {n}",
    "{n} times as many {things} as {a}": "{a} * {n}",
    "half as many {things} as {a}": "{a} / 2",
    "as many {things} as {a} and {b} together": "{a} + {b}",
    "as many {things} as {a}, less as many as {b}": "{a} - {b}",
}
GIVEN, _MORE, _FEWER, _TIMES, _HALF, _SUM, _DIFFERENCE = WORDINGS


@dataclass(frozen=True, slots=True)
class Fact:
    who: str
    things: str
    wording: str
    n: int = 0
    a: str = ""
    b: str = ""

    @property
    def text(self) -> str:
        return f"{self.who} has {self.wording.format(things=self.things, n=self.n, a=self.a, b=self.b)}."

    def solve(self, amounts: dict[str, int]) -> tuple[int, str]:
        """The amount and its working. That names a person before their amount, which helps a model to look it up."""
        a, b = (f"{who}'s {amounts.get(who)}" for who in (self.a, self.b))
        left, sign, right = WORDINGS[self.wording].format(n=self.n, a=amounts[self.a], b=amounts.get(self.b)).split()
        x, y = int(left), int(right)
        amount = {"+": x + y, "-": x - y, "*": x * y, "/": x // y}[sign]
        return amount, f"{WORDINGS[self.wording].format(n=self.n, a=a, b=b)} = {amount}"


def problem(seed: int, split: str, index: int, depth: int) -> Problem:
    rng = random.Random(derive_seed(seed, "arithmetic", split, index))
    needed = 3 * depth + 2
    people = rng.sample(NAMES if needed <= len(NAMES) else _FULL_NAMES, needed)
    things, other_things = rng.sample(THINGS, 2)
    amounts = {people.pop(): rng.randint(SMALLEST, LARGEST // 2) for _ in range(2)}
    facts = [Fact(who, things, GIVEN, amount) for who, amount in amounts.items()]
    for left in range(depth, 0, -1):
        pair = rng.sample(list(amounts), 2)
        # One fact joins the pair and the other carries one of them on, so the two never say the same.
        joined = _joining(people[-1], things, amounts, rng, last=left == 1)
        level = [joined or _following(people[-1], things, pair[1], amounts, rng)]
        people.pop()
        if left > 1:
            level.insert(rng.randrange(2), _following(people.pop(), things, pair[0], amounts, rng))
        block = list(level)
        if left == depth or rng.random() < 0.6:
            known = rng.choice(pair)
            distractors = (
                Fact(known, other_things, GIVEN, rng.randint(SMALLEST, LARGEST)),
                _following(people.pop(), things, known, amounts, rng),
            )
            block.insert(rng.randrange(len(level)), rng.choice(distractors))
        facts += block
        amounts = {fact.who: fact.solve(amounts)[0] for fact in level}
    [(who, answer)] = amounts.items()
    state = State(" ".join([*(fact.text for fact in facts), rng.choice(ASKS).format(things=things, who=who)]))
    gold = Gold("math", (str(answer),))
    return Problem(f"arithmetic/{split}/{index}", Question(state, "math"), gold, depth, _solution(facts, things))


def given(facts: Sequence[Fact], things: str) -> dict[str, int]:
    return {fact.who: fact.n for fact in facts if (fact.things, fact.wording) == (things, GIVEN)}


def stretches(facts: Sequence[Fact]) -> Iterator[tuple[str, Fact]]:
    """The text, cut after each fact that needs working out, with that fact."""
    start = 0
    for end, fact in enumerate(facts, 1):
        if fact.wording != GIVEN:
            yield " ".join(each.text for each in facts[start:end]), fact
            start = end


def _solution(facts: Sequence[Fact], things: str) -> str:
    amounts, lines = given(facts, things), []
    for text, fact in stretches(facts):
        amounts[fact.who], working = fact.solve(amounts)
        lines.append(f"{text} {working}, so {fact.who} has {amounts[fact.who]}.")
    return "\n".join(lines)


def _following(who: str, things: str, source: str, amounts: dict[str, int], rng: random.Random) -> Fact:
    amount, n, factor = amounts[source], rng.randint(2, 9), rng.randint(2, 3)
    options = [
        (_MORE, n, amount + n <= LARGEST),
        (_FEWER, n, amount - n >= SMALLEST),
        (_TIMES, factor, amount * factor <= LARGEST),
        (_HALF, 0, amount % 2 == 0 and amount >= 2 * SMALLEST),
    ]
    return rng.choice([Fact(who, things, wording, number, source) for wording, number, fits in options if fits])


def _joining(who: str, things: str, amounts: dict[str, int], rng: random.Random, last: bool) -> Fact | None:
    """None where neither the sum nor the difference is in range. The last sum may be larger."""
    small, large = sorted(amounts, key=amounts.__getitem__)
    options = []
    if last or amounts[small] + amounts[large] <= LARGEST:
        options.append(Fact(who, things, _SUM, 0, *rng.sample([small, large], 2)))
    if amounts[large] - amounts[small] >= SMALLEST:
        options.append(Fact(who, things, _DIFFERENCE, 0, large, small))
    return rng.choice(options) if options else None
