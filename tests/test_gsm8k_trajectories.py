import asyncio
import re
from fractions import Fraction
from itertools import pairwise

import pytest
from helpers import Scripted, run
from hypothesis import given
from hypothesis import strategies as st

import markovtune
from markovtune.config import RenderConfig
from markovtune.data_gen.oracles.gsm8k.marks import calculate, operations, solves
from markovtune.data_gen.oracles.gsm8k.oracle import MAX_GROWTH, oracle
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.render import render
from markovtune.data_gen.stored import read_trajectories
from markovtune.methods.chain import run_chain
from markovtune.records import Gold, Problem, Question, State, Tuning, states

QUESTION = (
    "Nora bakes 6 trays with 8 rolls on each. Her friends eat half of the rolls. "
    "If she sells the remaining rolls for $3 each, how much does she earn?"
)
SOLUTION = (
    "She bakes 6 * 8 = <<6*8=48>>48 rolls.\nSo there are 48 / 2 = <<48/2=24>>24 rolls remaining.\n"
    "She earns 24 * 3 = $<<24*3=72>>72."
)


def problem(question=QUESTION, solution=SOLUTION, gold="72"):
    return Problem("p", Question(State(question), "math"), Gold("math", (gold,)), solution=solution)


def test_solved_steps_become_facts_and_spent_sentences_go():
    start = problem().question.state
    trace = asyncio.run(run_chain(start, oracle(problem()), 9))
    assert states(start, trace.steps)[1].question == (
        "Nora bakes 48 rolls. Her friends eat half of the rolls. "
        "If she sells the remaining rolls for $3 each, how much does she earn?"
    )
    assert [node.needs for node in trace.steps[0].dag] == [(), (1,), (2,)]
    assert trace.answer == "72"


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"gold": "73"}, "not the gold"),
        ({"solution": SOLUTION.replace("6*8=48", "6*9=48")}, "not exact"),
        ({"question": QUESTION.replace("half", "some")}, "neither the question"),
        ({"solution": "Also 6+3=<<6+3=9>>9.\n" + SOLUTION}, "never used"),
        ({"solution": "6*8=<<6*8=48>>48\n48/2=<<48/2=24>>24\n24*3=<<24*3=72>>72"}, "no cut"),
    ],
)
def test_unsound_solutions_are_dropped_with_their_reason(changed, reason):
    with pytest.raises(Rejected, match=reason):
        oracle(problem(**changed))


def test_the_check_fails_on_a_state_that_lost_a_number():
    remaining = operations(problem())[1:]
    assert solves("There are 48 rolls. Half are eaten. Each costs $3.", remaining, 72)
    assert not solves("There are 48 rolls. Each costs $3.", remaining, 72)
    assert not solves("There are 480 rolls. Half are eaten. Each costs $3.", remaining, 72)


@given(st.integers(1, 999), st.integers(1, 999), st.integers(1, 99))
def test_arithmetic_is_exact(a, b, c):
    assert calculate(f"({a}-{b})/{c}*.1") == Fraction(a - b, 10 * c)


@pytest.mark.parametrize("expression", ["9**9**9", "1/0", "__import__('os')", "2(3)", "", "1..2"])
def test_only_arithmetic_is_calculated(expression):
    assert calculate(expression) is None


def test_real_trajectories_hold_up(shared_data, tmp_path):
    results = markovtune.generate(task=f"gsm8k:{shared_data}/gsm8k/train.jsonl.gz", limit=500, output_dir=tmp_path)
    assert results["trajectories"] + sum(results["dropped"].values()) == 500 and results["trajectories"] > 180
    for trajectory in read_trajectories(str(tmp_path)):
        question, steps = trajectory.problem.question, trajectory.trace.steps
        chain = states(question.state, steps)
        assert len(chain) > 1
        for (before, after), step in zip(pairwise(chain), steps, strict=False):
            assert any(edit.old for edit in step.contraction.edits) and after.size <= before.size + MAX_GROWTH
            assert not re.search("<<|=", after.question) or "=" in question.state.question
        for form in ("edit", "rewrite"):
            replies = [example.completion for example in render(trajectory, RenderConfig(contraction=form, dag=True))]
            trace = run("markov", question, Scripted(replies, Tuning("markov")))
            assert states(question.state, trace.steps) == chain
            assert float(trace.answer) == float(trajectory.problem.gold.answers[0])
