"""Worked examples for prompting untuned models. They were written for this project and are in no benchmark."""

from dataclasses import dataclass

from markovtune.records import Contraction, Kind, Node, Passage, State, Step


@dataclass(frozen=True)
class Worked:
    """A two-level problem: its solution, its DAG, and the contraction that leaves only the last node."""

    state: State
    solution: str
    dag: tuple[Node, ...]
    contraction: Contraction
    answer: str

    def transitions(self) -> list[tuple[State, Step]]:
        *independent, last = self.dag
        return [
            (self.state, Step(tuple(independent), self.contraction)),
            (self.contraction.after(self.state), Step((Node(last.question, last.answer),), answer=self.answer)),
        ]


_MATH = (
    Worked(
        State(
            "A library has 7 shelves with 30 novels on each. It also has 4 carts with 12 atlases on each. "
            "How many more novels than atlases does it have?"
        ),
        "There are 7 * 30 = 210 novels and 4 * 12 = 48 atlases. The difference is 210 - 48 = 162.\nAnswer: 162",
        (
            Node("How many novels are there?", "7 * 30 = 210"),
            Node("How many atlases are there?", "4 * 12 = 48"),
            Node("How many more novels than atlases are there?", "210 - 48 = 162", (1, 2)),
        ),
        Contraction("A library has 210 novels and 48 atlases. How many more novels than atlases does it have?"),
        "162",
    ),
    Worked(
        State(
            "Ines picks 26 pears in the morning and 19 in the afternoon. She packs the pears into bags of 5. "
            "How many bags does she fill?"
        ),
        "She picks 26 + 19 = 45 pears, which fill 45 / 5 = 9 bags.\nAnswer: 9",
        (
            Node("How many pears does Ines pick?", "26 + 19 = 45"),
            Node("How many bags does she fill?", "45 / 5 = 9", (1,)),
        ),
        Contraction("Ines picks 45 pears. She packs the pears into bags of 5. How many bags does she fill?"),
        "9",
    ),
)

_QA = (
    Worked(
        State(
            "Which river flows through the city where the Prado is?",
            (
                Passage(1, "The Manzanares flows through Madrid."),
                Passage(2, "The Arno flows through Florence."),
                Passage(3, "The Prado is an art museum in Madrid."),
            ),
        ),
        "The Prado is in Madrid, and the Manzanares flows through Madrid.\nAnswer: the Manzanares",
        (
            Node("In which city is the Prado?", "Madrid"),
            Node("Which river flows through that city?", "the Manzanares", (1,)),
        ),
        Contraction("Which river flows through Madrid?", drop=(2, 3)),
        "the Manzanares",
    ),
)

_CHOICE = (
    Worked(
        State(
            "A cart of mass 4 kg speeds up from rest to 6 m/s in 2 s. What is the net force on it?",
            spec="Options:\n(A) 3 N\n(B) 8 N\n(C) 12 N\n(D) 24 N",
        ),
        "The acceleration is 6 / 2 = 3 m/s^2, so the force is 4 * 3 = 12 N.\nAnswer: C",
        (
            Node("What is the cart's acceleration?", "6 / 2 = 3 m/s^2"),
            Node("What is the net force?", "4 * 3 = 12 N", (1,)),
        ),
        Contraction("A cart of mass 4 kg accelerates at 3 m/s^2. What is the net force on it?"),
        "C",
    ),
)

_PROGRAM = "def count_evens(a, b):\n    return b // 2 - (a - 1) // 2"
_CODE = (
    Worked(
        State(
            "Write a function that counts the even house numbers on a street that runs from number a to number b.",
            spec="It must pass these tests:\nassert count_evens(3, 8) == 3",
        ),
        f"Count the even numbers up to b, and take away those below a.\n```python\n{_PROGRAM}\n```",
        (
            Node("How many even numbers are there from 1 to n?", "n // 2"),
            Node("How many are there from a to b?", "b // 2 - (a - 1) // 2", (1,)),
        ),
        Contraction("There are n // 2 even numbers from 1 to n. Write a function that counts those from a to b."),
        _PROGRAM,
    ),
)

EXAMPLES: dict[Kind, tuple[Worked, ...]] = {"math": _MATH, "qa": _QA, "choice": _CHOICE, "code": _CODE}
