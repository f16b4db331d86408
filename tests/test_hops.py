import asyncio
import re
from collections import Counter

import pytest
from helpers import Scripted, run
from hypothesis import given
from hypothesis import strategies as st

from markovtune.config import RenderConfig
from markovtune.data_gen.oracles.hops import transition
from markovtune.data_gen.render import render
from markovtune.data_gen.stored import read_trajectories
from markovtune.methods.chain import run_chain
from markovtune.records import Gold, Tuning, states
from markovtune.tasks.families import hops
from markovtune.tasks.grading import score


def solve_by_words(state):
    """An independent reader: it knows the names and relations, and none of the templates."""

    def pick(text, vocabulary):
        return [word for word in re.findall(r"\w+", text) if word in vocabulary]

    table = {}
    for sentence in state.passages[0].text.split(". "):
        (person, other), (relation,) = pick(sentence, hops.NAMES), pick(sentence, hops.RELATIONS)
        table[person, relation] = other
    (person,), path = pick(state.question, hops.NAMES), pick(state.question, hops.RELATIONS)
    for relation in path:
        person = table[person, relation]
    return person, len(path)


@given(st.integers(0, 99), st.integers(0, 10**6), st.integers(1, 33))
def test_every_state_has_the_gold_answer_and_one_hop_fewer(seed, index, depth):
    problem = hops.problem(seed, "test", index, depth)
    trace = asyncio.run(run_chain(problem.question.state, transition, 64))
    [gold] = problem.gold.answers
    solved = [solve_by_words(state) for state in states(problem.question.state, trace.steps)]
    assert solved == [(gold, left) for left in range(depth, 0, -1)]
    assert trace.answer == gold and problem.solution.endswith(f" {gold}.")


def test_test_problems_share_no_facts_with_training_or_each_other():
    def facts(split):
        return Counter(hops.problem(0, split, index, 2).question.state.passages for index in range(1000))

    assert max(facts("test").values()) == 1 and not facts("test") & facts("train")


@pytest.mark.parametrize(
    "settings",
    [{}, {"contraction": "rewrite"}, {"dag": True}, {"format": "cot"}, {"format": "direct"}, {"format": "history"}],
)
def test_a_model_that_writes_its_training_targets_gets_its_training_prompts_and_the_answer(hops_data, settings):
    config = RenderConfig(**settings)
    for trajectory in read_trajectories(str(hops_data)):
        examples = render(trajectory, config)
        model = Scripted([example.completion for example in examples], Tuning(config.format))
        trace = run(config.format, trajectory.problem.question, model)
        assert [request.messages for request in model.requests] == [example.prompt for example in examples]
        assert score(trace.answer, trajectory.problem.gold) == 1


def test_the_history_control_writes_markovs_replies_and_sees_every_earlier_one(hops_data):
    trajectory = max(read_trajectories(str(hops_data)), key=lambda found: found.problem.depth)
    markov, history = (render(trajectory, RenderConfig(format=name)) for name in ("markov", "history"))
    replies = [example.completion for example in markov]
    assert len(replies) == 4 and [example.completion for example in history] == replies
    turns = [turn["content"] for turn in history[-1].prompt]
    assert turns[0] == markov[0].prompt[0]["content"] and turns[1::2] == replies[:-1]
    assert turns[2::2] == [example.prompt[0]["content"].splitlines()[-1] for example in markov[1:]]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Paul", 1), ("Mary's boss is Paul", 1), ("Paul is the boss of Mary", 1), ("Paul or Mary", 0), ("Paul's boss", 0)],
)
def test_an_answer_counts_if_it_names_one_person(answer, expected):
    assert score(answer, Gold("name", ("Paul",))) == expected
