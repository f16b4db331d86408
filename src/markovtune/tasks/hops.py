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
    *("Adam", "Alex", "Alice", "Anna", "Ben", "Bob", "Carl", "Charles", "Daniel", "David", "Elizabeth", "Emily"),
    *("Frank", "George", "Henry", "Jack", "James", "Jane", "John", "Lily", "Maria", "Mark", "Mary", "Max"),
    *("Michael", "Paul", "Peter", "Robert", "Sam", "Sarah", "Simon", "Tom"),
)
RELATIONS = ("boss", "coach", "dentist", "doctor", "lawyer", "mentor", "teacher", "tutor")
# The person always follows the link. A 135M model learns the reverse ("Paul is Mary's boss") far more slowly.
FACTS = ("{link} is {other}.", "{link} is called {other}.", "{link} is named {other}.", "{link} has the name {other}.")
ASKS = (
    "Who is {person}'s {relation}?",
    "Who is the {relation} of {person}?",
    "Name {person}'s {relation}.",
    "Which person is {person}'s {relation}?",
    "Tell me who {person}'s {relation} is.",
    "Give the name of the {relation} of {person}.",
)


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
    ask = rng.choice(ASKS).format(person="'s ".join([start, *path[:-1]]), relation=path[-1])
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
