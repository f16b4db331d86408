"""`hops`: follow a chain of relations through twelve shuffled facts about six people.

Each of the two relations is a permutation with no fixed point. So every hop matters: no two people share a next
person, and a path cannot be guessed from its last few hops.
"""

import random
import re

from markovtune.records import Gold, Passage, Problem, Question, State
from markovtune.seeds import derive_seed

PEOPLE = 6
QUESTIONS_PER_WORLD = 4
NAMES = (
    *("Adam", "Alice", "Bob", "Charles", "David", "Emily", "Frank", "George", "Henry", "Jack", "Lily", "Mary"),
    *("Michael", "Paul", "Robert", "Rose", "Sarah", "Simon", "Tom", "Victor"),
)
RELATIONS = ("boss", "coach", "dentist", "doctor", "lawyer", "mentor", "teacher", "tutor")
# Every wording puts a link before its person. A 135M model is far slower to learn the reverse ("Paul is Mary's boss"),
# and loses its place in a long "the boss of the coach of ...".
FACTS = ("{link} is {other}.", "{link} is called {other}.", "{link} is named {other}.", "{link} has the name {other}.")
ASKS = ("Who is {}?", "Name {}.", "Which person is {}?", "Tell me who {} is.", "Do you know who {} is?")


def problem(seed: int, split: str, index: int, depth: int) -> Problem:
    # Training asks several questions of one set of facts, which is then computed once. Test problems share nothing.
    rng = random.Random(derive_seed(seed, "hops", split, index // QUESTIONS_PER_WORLD if split == "train" else index))
    people = rng.sample(NAMES, PEOPLE)
    world = {relation: _derangement(people, rng) for relation in rng.sample(RELATIONS, 2)}
    facts = [
        rng.choice(FACTS).format(link=f"{person}'s {relation}", other=other)
        for relation, pairs in world.items()
        for person, other in pairs.items()
    ]
    rng.shuffle(facts)

    rng = random.Random(derive_seed(seed, "hops question", split, index))
    start = person = rng.choice(people)
    path, lines = rng.choices(list(world), k=depth), []
    for relation in path:
        lines.append(f"{person}'s {relation} is {world[relation][person]}.")
        person = world[relation][person]
    ask = rng.choice(ASKS).format("'s ".join([start, *path]))
    state = State(ask, (Passage(1, " ".join(facts)),))
    return Problem(f"hops/{split}/{index}", Question(state, "qa"), Gold("name", (person,)), depth, "\n".join(lines))


def named_person(answer: str) -> str | None:
    """The one person that an answer such as "Mary's boss is Paul" gives. A list of guesses gives nobody."""
    names = set(re.findall(rf"(?<!of )\b(?:{'|'.join(NAMES)})\b(?!['’]s)", answer))
    return names.pop() if len(names) == 1 else None


def _derangement(people: list[str], rng: random.Random) -> dict[str, str]:
    while True:
        pairs = dict(zip(people, rng.sample(people, len(people)), strict=True))
        if all(person != other for person, other in pairs.items()):
            return pairs
