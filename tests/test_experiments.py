"""The parts of the depth experiment that turn chains into claims."""

import pytest
from causes import first_fault
from helpers import ROOT, Scripted, run
from tables import main

from markovtune.records import Attempt, Gold, Passage, Problem, Question, State, Tuning

FACTS = "Mary's boss is Paul. Paul's coach is Rose. Mary's coach is Tom. Tom's coach is Bob."
QUESTION = Question(State("Who is Mary's boss's coach?", (Passage(1, FACTS),)), "qa")
FIRST = "Q1: Mary's boss => Paul\nReplace: Mary's boss => Paul"


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        (["Q1: Mary's boss => Tom\nReplace: Mary's boss => Tom", "Answer: Bob"], "wrong sub-answer"),
        (["Q1: Mary's coach => Tom\nAnswer: Tom"], "wrong sub-question"),
        (["Q1: Mary's boss => Paul\nAnswer: Paul"], "stopped early"),
        (["Q1: Mary's boss => Paul\nReplace: Mary's tutor => Paul"], "bad edit"),
        (["Q1: Mary's boss => Paul\nReplace: Mary's boss => Tom", "Answer: Bob"], "bad edit"),
        (["Q1: Mary's boss => Paul\nQuestion: Who is Paul's boss?", "Answer: Bob"], "lost or miscopied text"),
        ([FIRST, "Q1: Paul's coach => Rose\nAnswer: Bob"], "wrong final answer"),
        ([FIRST, "Q1: Paul's coach => Rose\nReplace: Paul's coach => Rose", "Answer: Bob"], "went on too long"),
        ([FIRST, "Hm."], "unreadable reply"),
    ],
)
def test_a_failed_chain_is_blamed_on_its_first_fault(replies, cause):
    trace = run("markov", QUESTION, Scripted(replies, Tuning("markov")))
    problem = Problem("hops/0", QUESTION, Gold("name", ("Rose",)))
    assert first_fault("hops", Attempt("model", "markov", "hops", problem, trace, 0.0)) == cause


def test_the_results_page_has_the_recorded_figures(capsys):
    main()
    tables = capsys.readouterr().out.strip().split("\n\n")
    assert len(tables) > 1 and all(table in (ROOT / "docs/results.md").read_text(encoding="utf-8") for table in tables)
