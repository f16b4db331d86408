"""Each family's oracle against a solver that shares no code with it."""

import asyncio
import io
import re
from collections import Counter, defaultdict
from contextlib import redirect_stdout

import pytest
from helpers import Scripted, run
from hypothesis import given
from hypothesis import strategies as st

from markovtune.config import RenderConfig
from markovtune.data_gen.oracles.catalog import ORACLES
from markovtune.data_gen.render import render
from markovtune.methods.chain import run_chain
from markovtune.records import Trajectory, Tuning, states
from markovtune.tasks.catalog import FAMILIES


def solve_expression(state):
    values = {}
    exec(state.passages[0].text.replace(",", ";"), values)
    return eval(re.search(r"(?:is|out|of) (.*?)(?: mod 10)?[.?]$", state.question)[1], values) % 10


def solve_program(state):
    with redirect_stdout(io.StringIO()) as printed:
        exec(state.question.partition("\n")[2], {})
    return int(printed.getvalue())


def solve_story(state):
    """From the asked person backwards, by key words. A person whom no sentence describes is a KeyError."""
    *facts, ask = state.question.split(". ")
    person = r"[A-Z][a-z]+(?: [A-Z][a-z]+)?"
    things = re.search(r"(?:many|the) (\w+)", ask)[1]
    about = dict(fact.split(" has ") for fact in facts if things in fact)
    known = {}

    def amount(who):
        if who not in known:
            text = about[who]
            terms = [*map(amount, re.findall(person, text)), *map(int, re.findall(r"\d+", text))]
            if "fewer" in text or "less" in text:
                known[who] = terms[0] - terms[1]
            else:
                known[who] = terms[0] * terms[1] if "times" in text else sum(terms) / (2 if "half" in text else 1)
        return known[who]

    return amount(re.findall(person, ask)[-1])


SOLVERS = {"expressions": solve_expression, "programs": solve_program, "arithmetic": solve_story}


def chain(family, problem):
    return asyncio.run(run_chain(problem.question.state, ORACLES[family][1](problem), 100))


@pytest.mark.parametrize("family", SOLVERS)
@given(st.integers(0, 99), st.integers(0, 10**6), st.integers(1, 45))
def test_every_state_has_the_gold_answer_and_is_shorter(family, seed, index, depth):
    problem = FAMILIES[family](seed, "test", index, depth)
    trace = chain(family, problem)
    visited = states(problem.question.state, trace.steps)
    assert [SOLVERS[family](state) for state in visited] == [int(problem.gold.answers[0])] * depth
    assert trace.answer == problem.gold.answers[0] and trace.answer in problem.solution.splitlines()[-1]
    sizes = [state.size for state in visited]
    assert sizes == sorted(set(sizes), reverse=True)


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_a_word_problem_branches_and_has_a_distractor(index, depth):
    problem = FAMILIES["arithmetic"](0, "test", index, depth)
    dag = chain("arithmetic", problem).steps[0].dag
    *solved, waiting = (node.answer for node in dag if not node.needs)
    assert len(solved) in (2, 3) and waiting.endswith("unknown") and len(dag[-1].needs) == 2
    assert problem.question.state.question.count(". ") > 2 + (2 * depth - 1)
    workings = re.findall(r"'s (\d+) (\S) \D*(\d+) = (\d+)", " ".join([*solved, problem.solution]))
    assert len(workings) == len(solved) + len(problem.solution.splitlines())
    assert all(eval(f"{left} {sign} {right}") == int(result) for left, sign, right, result in workings)


def ending(family, state):
    """All that a guesser sees: the last step, with the names taken out."""
    if family == "programs":
        return re.sub(r"\b[a-z]\b", "v", state.question.splitlines()[-2])
    if family == "expressions":
        return re.sub(
            r"\b[a-z]\b",
            "v",
            re.search(r"(?:is|out|of) (.*?)(?: mod 10)?[.?]$", re.sub(r"\(.*\)", "#", state.question))[1],
        )
    return "together" in state.question.split(". ")[-2]


@pytest.mark.parametrize("family", SOLVERS)
def test_the_last_step_alone_gives_no_better_than_a_guess(family):
    seen = defaultdict(Counter)
    for index in range(2000):
        problem = FAMILIES[family](0, "train", index, 4)
        seen[ending(family, problem.question.state)][problem.gold.answers] += 1
    tests = [FAMILIES[family](0, "test", index, 4) for index in range(1000)]
    right = sum(
        problem.gold.answers in [answer for answer, _ in seen[ending(family, problem.question.state)].most_common(1)]
        for problem in tests
    )
    assert right < 150


@pytest.mark.parametrize("family", SOLVERS)
@pytest.mark.parametrize("settings", [{}, {"contraction": "rewrite"}, {"dag": True}])
def test_a_model_that_writes_its_targets_is_given_its_training_prompts(family, settings):
    for index in range(12):
        problem = FAMILIES[family](0, "train", index, 1 + index % 4)
        examples = render(Trajectory(family, "oracle", problem, chain(family, problem)), RenderConfig(**settings))
        model = Scripted([example.completion for example in examples], Tuning("markov"))
        assert run("markov", problem.question, model).answer == problem.gold.answers[0]
        assert [request.messages for request in model.requests] == [example.prompt for example in examples]
