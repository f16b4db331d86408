"""Multi-hop QA over given paragraphs: HotpotQA, 2WikiMultiHopQA and MuSiQue."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from markovtune.records import Gold, Hop, Passage, Problem, Question, State
from markovtune.tasks.benchmarks.types import Benchmark, Origin
from markovtune.tasks.rows import Fields, Source
from markovtune.tasks.sources import hub_rows


def _canonical(repo: str, config: str | None, split: str) -> Source:
    return hub_rows(repo, config, "validation" if split == "test" else split)  # the test answers are not public


def _question(row: Fields, paragraphs: Iterable[tuple[str, str]]) -> Question:
    passages = (Passage(id, f"{title}: {' '.join(text.split())}") for id, (title, text) in enumerate(paragraphs, 1))
    state = State(row.text("question"), tuple(passages))
    if not state.passages:
        row.note = "have no passages, so they are closed-book"
    return Question(state, "qa")


def _pairs(column: Any, *keys: str) -> list[Any]:
    """The hub has parallel lists where the authors' files have pairs."""
    return list(zip(*(column[key] for key in keys), strict=True) if isinstance(column, dict) else column)


def _hotpot(id: str, row: Fields) -> Problem:
    pairs = _pairs(row["context"], "title", "sentences")
    question = _question(row, ((title, " ".join(sentences)) for title, sentences in pairs))
    return Problem(id, question, Gold("hotpot_f1", (row.text("answer"),)))


def _two_wiki(id: str, row: Fields) -> Problem:
    """Each evidence triple becomes a hop. In all but plain comparisons, the later half follow from the earlier."""
    ids = {title: number for number, (title, _) in enumerate(_pairs(row["context"], "title", "sentences"), 1)}
    supports = [title for title, _ in _pairs(row.get("supporting_facts") or (), "title", "sent_id")]
    triples, hops = row.get("evidences") or (), []
    if len(triples) == len(supports):
        first = len(triples) if row.get("type") == "comparison" else len(triples) // 2
        for place, ((subject, relation, answer), title) in enumerate(zip(triples, supports, strict=True)):
            # The question calls its subjects by their pages' titles, where a triple may have another name.
            name = title
            if 0 < first <= place:
                likeness = [SequenceMatcher(None, subject, earlier[2]).ratio() for earlier in triples[:first]]
                name = f"#{likeness.index(max(likeness)) + 1}"
            hops.append(Hop(f"{name} >> {relation}", answer, ids.get(title, 0)))
    return replace(_hotpot(id, row), hops=tuple(hops))


def _musique(id: str, row: Fields) -> Problem:
    paragraphs, steps = row.get("paragraphs") or (), row.get("question_decomposition") or ()
    question = _question(row, ((found["title"], found["paragraph_text"]) for found in paragraphs))
    aliases = row.texts("answer_aliases") if row.get("answer_aliases") else ()
    ids = {found.get("idx", number - 1): number for number, found in enumerate(paragraphs, 1)}
    hops = tuple(Hop(step["question"], step["answer"], ids.get(step.get("paragraph_support_idx"), 0)) for step in steps)
    return Problem(id, question, Gold("f1", (row.text("answer"), *aliases)), len(hops) or None, hops=hops)


HOTPOTQA = Benchmark(
    partial(_canonical, "hotpotqa/hotpot_qa", "distractor"),
    _hotpot,
    ("hotpotqa", "train"),
    origin=Origin("HotpotQA, by Yang et al. (2018)", "CC BY-SA 4.0", "validation"),
)
TWO_WIKI = Benchmark(
    partial(_canonical, "framolfese/2WikiMultihopQA", None),
    _two_wiki,
    ("2wikimultihopqa", "train"),
    origin=Origin("2WikiMultiHopQA, by Ho et al. (2020)", "Apache-2.0", "validation"),
)
MUSIQUE = Benchmark(
    partial(_canonical, "dgslibisey/MuSiQue", None),
    _musique,
    ("musique", "train"),
    grouped=True,
    origin=Origin("MuSiQue, by Trivedi et al. (2022)", "CC BY 4.0", "validation"),
)
