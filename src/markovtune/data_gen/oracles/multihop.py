"""MuSiQue and 2WikiMultiHopQA, from their annotated hops.

A transition answers the hops that are ready, words the rest as a new question, and drops the passages that only the
answered hops needed. Where the hops lead to a comparison, the question stays and their answers join it as facts.
"""

import re
import unicodedata

from markovtune.data_gen.filters import check_dangling, check_leak, check_shorter
from markovtune.data_gen.oracles.relations import wording
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.words import as_sentence
from markovtune.methods.chain import Transition, planned
from markovtune.methods.diffs import as_edits
from markovtune.methods.edits import contract
from markovtune.records import Contraction, Edit, Filter, Hop, Node, Problem, State, Step

_REFERENCE = re.compile(r"#(\d+)")
_ASKING = re.compile(r"\b(?:who|whom|whose|what|which|when|where|why|how)\b", re.IGNORECASE)
_PREPOSITION = re.compile(r"^(?:in|on|at|under|near|from|by) (?=\S)")
_LABELS = "XYZWVU"


def oracle(problem: Problem) -> Transition:
    return planned(_Planner(problem).plan())


class _Planner:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.hops = problem, dict(enumerate(problem.hops, 1))
        self.needs = {number: set(map(int, _REFERENCE.findall(hop.question))) for number, hop in self.hops.items()}
        self.ends = sorted(self.hops.keys() - set().union(*self.needs.values()))
        self.solved: set[int] = set()
        if not 1 < len(self.hops) <= len(_LABELS) or any(
            not 0 < n < own for own, needs in self.needs.items() for n in needs
        ):
            raise _rejected("the row has no usable decomposition")
        self.texts = {passage.id: _plain(passage.text) for passage in problem.question.state.passages}
        for hop in problem.hops:
            if hop.passage not in self.texts or _plain(hop.answer) not in self.texts[hop.passage]:
                raise _rejected("a hop's answer is not in its passage")
            if " >> " in hop.question and not self._is_about(hop):
                raise _rejected("a hop's passage is about something else")

    def _is_about(self, hop: Hop) -> bool:
        """A relation's passage was found by its names. Another page that has both seldom states the relation."""
        [text] = (passage.text for passage in self.problem.question.state.passages if passage.id == hop.passage)
        subject = _REFERENCE.sub(lambda match: self.hops[int(match[1])].answer, hop.question.rpartition(" >> ")[0])
        title = set(_plain(re.split(r"[:,(]", text)[0]).split()) - {"the", "of"}
        return not title or not title.isdisjoint(_plain(f"{subject} {hop.answer}").split())

    def plan(self) -> dict[State, Step]:
        state, plan = self.problem.question.state, {}
        compares = len(self.ends) > 1
        while (ready := self._ready()) and (compares or ready != self.ends):
            dag = self._dag(ready, compares)
            known = self._known()
            self.solved.update(ready)
            needed = {hop.passage for number, hop in self.hops.items() if number not in self.solved}
            drop = sorted({self.hops[number].passage for number in ready} - needed)
            if compares:
                contraction = self._with_facts(state, [self._fact(number) for number in known], drop)
            else:
                contraction = as_edits(state, contract(state, drop=drop, rewrite=self._remaining()))
            plan[state] = Step(dag, contraction)
            for check in (check_shorter, check_leak, check_dangling):
                check(self.problem, state, plan[state])
            state = contraction.after(state)
        answer = self.problem.gold.answers[0]
        last = Node(self.problem.question.state.question if compares else self._question(self.ends[0], {}), answer)
        return plan | {state: Step((last,), answer=answer)}

    def _ready(self) -> list[int]:
        return [number for number in self.hops if number not in self.solved and self.needs[number] <= self.solved]

    def _dag(self, ready: list[int], compares: bool) -> tuple[Node, ...]:
        order = ready + [number for number in self.hops if number not in self.solved and number not in ready]
        place = {number: index for index, number in enumerate(order, 1)}
        labels = {number: f"Q{index}" for number, index in place.items()}
        dag = [
            Node(
                self._question(number, labels),
                self.hops[number].answer if number in ready else "",
                tuple(sorted(place[need] for need in self.needs[number] - self.solved)),
            )
            for number in order
        ]
        last = Node(self.problem.question.state.question, needs=tuple(place[n] for n in self.ends if n in place))
        return (*dag, last) if compares else tuple(dag)

    def _question(self, number: int, names: dict[int, str]) -> str:
        """The hop in English. `names` stand for the hops not yet solved."""
        hop = self.hops[number]

        def name(match: re.Match[str]) -> str:
            need = int(match[1])
            if need not in self.solved:
                return names[need]
            text = _PREPOSITION.sub("", self.hops[need].answer)
            if _plain(text).rpartition(" ")[2] not in self.texts[hop.passage].split():
                raise _rejected("a hop's passage does not name its subject")
            return text

        subject, arrow, relation = hop.question.rpartition(" >> ")
        text = wording(relation)[0].format(subject) if arrow else hop.question
        if not _ASKING.search(text):
            raise _rejected("a hop is not worded as a question")
        text = re.sub(r" (?=[,?)]|'s\b)", "", _REFERENCE.sub(name, re.sub(r"^The (?=#)", "", text)))
        return as_sentence(re.sub(r"\b(the) [Tt]he\b", r"\1", text), "?")

    def _phrase(self, number: int, names: dict[int, str]) -> str | None:
        """A noun phrase for the hop's answer, if the hop is a relation that has one."""
        subject, arrow, relation = self.hops[number].question.rpartition(" >> ")
        if not arrow or not wording(relation)[1] or (self.needs[number] - names.keys()):
            return None
        return wording(relation)[1].format(_REFERENCE.sub(lambda match: names[int(match[1])], subject))

    def _remaining(self) -> str:
        """The unsolved hops as one question. One that has no noun phrase is asked first, and its answer named."""
        names = {number: _PREPOSITION.sub("", self.hops[number].answer) for number in self.solved}
        sentences: list[str] = []
        *earlier, last = (number for number in self.hops if number not in self.solved)
        for number in earlier:
            # A phrase cannot stand inside a name ("Albert I of #1 >> spouse"), or take a possessive.
            inside = rf"\S.*#{number}\b.* >> |#{number}\b.+ >> |#{number} ?'s\b"
            stands_alone = not any(re.search(inside, hop.question) for hop in self.hops.values())
            if stands_alone and (phrase := self._phrase(number, names)):
                names[number] = phrase
            else:
                label = _LABELS[len(sentences)]
                sentences.append(f"{self._question(number, names)} Call the answer {label}.")
                names[number] = label
        return " ".join([*sentences, self._question(last, names)])

    def _known(self) -> list[int]:
        """The solved hops that no solved hop has used."""
        return sorted(self.solved - set().union(*(self.needs[number] for number in self.solved)))

    def _fact(self, number: int) -> str:
        phrases: dict[int, str] = {}
        for earlier in range(1, number + 1):
            if not (phrase := self._phrase(earlier, phrases)):
                raise _rejected("the hops do not lead to one answer")
            phrases[earlier] = phrase
        return f"{phrases[number][0].upper()}{phrases[number][1:]} is {self.hops[number].answer.rstrip('.')}."

    def _with_facts(self, state: State, before: list[str], drop: list[int]) -> Contraction:
        asked = self.problem.question.state.question
        facts = [self._fact(number) for number in self._known()]
        wanted = contract(state, drop=drop, rewrite=" ".join([*facts, asked]))
        plain = [Edit(old, new) for old, new in zip(before or [""] * len(facts), facts, strict=False)]
        return as_edits(state, wanted, plain)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))))


def _rejected(reason: str) -> Rejected:
    return Rejected(Filter.NO_ORACLE, reason)
