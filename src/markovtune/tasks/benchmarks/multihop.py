"""Multi-hop QA over given paragraphs: HotpotQA, 2WikiMultiHopQA and MuSiQue."""

from collections.abc import Iterable
from functools import partial

from markovtune.records import Gold, Passage, Problem, Question, State
from markovtune.tasks.benchmarks.types import Benchmark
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


def _hotpot(id: str, row: Fields) -> Problem:
    context = row["context"]  # parallel lists on the hub, and pairs in the authors' files
    pairs = zip(context["title"], context["sentences"], strict=True) if isinstance(context, dict) else context
    question = _question(row, ((title, " ".join(sentences)) for title, sentences in pairs))
    return Problem(id, question, Gold("hotpot_f1", (row.text("answer"),)))


def _musique(id: str, row: Fields) -> Problem:
    question = _question(row, ((found["title"], found["paragraph_text"]) for found in row.get("paragraphs") or ()))
    aliases = row.texts("answer_aliases") if row.get("answer_aliases") else ()
    hops = len(row.get("question_decomposition") or ())
    return Problem(id, question, Gold("f1", (row.text("answer"), *aliases)), hops or None)


HOTPOTQA = Benchmark(partial(_canonical, "hotpotqa/hotpot_qa", "distractor"), _hotpot, ("hotpotqa", "train"))
TWO_WIKI = Benchmark(partial(_canonical, "framolfese/2WikiMultihopQA", None), _hotpot, ("2wikimultihopqa", "train"))
MUSIQUE = Benchmark(partial(_canonical, "dgslibisey/MuSiQue", None), _musique, ("musique", "train"), grouped=True)
