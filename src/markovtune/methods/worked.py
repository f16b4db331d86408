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

EXAMPLES: dict[Kind, tuple[Worked, ...]] = {"math": _MATH, "qa": _QA}
