"""The parts of the depth experiment that turn chains into claims."""

import sys

import depth
import pytest
import tables
from causes import first_fault
from helpers import ROOT, Scripted, read_lines, run, write_lines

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
        ([FIRST.replace("=> Paul", "=> It is Paul", 1), "Q1: Paul's coach => Rose\nAnswer: Bob"], "wrong final answer"),
    ],
)
def test_a_failed_chain_is_blamed_on_its_first_fault(replies, cause):
    trace = run("markov", QUESTION, Scripted(replies, Tuning("markov")))
    problem = Problem("hops/0", QUESTION, Gold("name", ("Rose",)))
    assert first_fault("hops", Attempt("model", "markov", "hops", problem, trace, 0.0)) == cause


def test_the_results_page_has_the_recorded_figures(capsys):
    tables.main()
    printed = capsys.readouterr().out.strip().split("\n\n")
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    assert len(printed) > 1 and all(table in page for table in printed)


@pytest.fixture
def experiment(tiny_llama, tmp_path, monkeypatch):
    """Runs an arm on two test problems of depth 4, where `markov` has spent 4.5 times the tokens of `cot`."""
    known = [
        {"family": "hops", "arm": arm, "seed": 0, "depths": {4: {"prompt_tokens": tokens, "completion_tokens": 50}}}
        for arm, tokens in [("markov", 400), ("cot", 50)]
    ]
    for module in (depth, tables):
        monkeypatch.setattr(module, "FIGURES", write_lines(tmp_path / "depth.jsonl", known))
    monkeypatch.setattr(depth, "PROBLEMS", 2)
    monkeypatch.setattr(depth, "CHANCE", {"hops": -1})

    def run_arm(arm, *more):
        words = ["hops", arm, "--split", "test", "--model", tiny_llama, "--tokens", 1500, "--tokens_per_level", 1]
        monkeypatch.setattr(sys, "argv", ["depth.py", *map(str, [*words, "--output_dir", tmp_path, *more])])
        depth.main()
        return tmp_path / f"hops-{arm}-1500-0"

    return run_arm


def test_a_transfer_arm_sees_every_family_but_its_own_and_meets_the_test_problems_once(experiment):
    folder = experiment("transfer-markov", "--max_depth", 4)
    seen = {row["task"] for row in read_lines(folder / "data/trajectories.jsonl")}
    assert seen == {"arithmetic", "expressions", "programs"}
    arm = tables.read_figures()[-1]
    assert tables.scores(arm, ["4", "8"], arm)[:3] == ["`transfer-markov`", "0%", "not run"]
    with pytest.raises(SystemExit, match="already has this arm"):
        experiment("transfer-markov")


def test_cot_sc_spends_at_least_the_tokens_of_markov(experiment):
    assert {len(row["trace"]["calls"]) for row in read_lines(experiment("cot-sc") / "test-4/traces.jsonl")} == {5}


@pytest.mark.parametrize("flags", [("--train_depths", 4, 8), ("--problems", 1)])
def test_a_run_that_breaks_the_rules_is_kept_from_the_test_problems(experiment, flags):
    with pytest.raises(SystemExit, match="Use validation"):
        experiment("dag", *flags)
