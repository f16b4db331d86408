from dataclasses import replace

import pytest
from helpers import Scripted, run
from hypothesis import given
from hypothesis import strategies as st

from markovtune import UserError
from markovtune.backends.types import PromptTooLong
from markovtune.methods import prompts
from markovtune.methods.workflow import Operator, read_workflow, write_workflow
from markovtune.records import Case, Passage, Question, State, Stop, Tests, Tuning

QUESTION = Question(State("What is ALPHA plus BETA?"), "math")
DAG = "Q1: What is ALPHA? => 222\nQ2 (needs Q1): What is the sum? => 5"


def roles(trace):
    return [call.role for call in trace.calls]


def test_cot_sc_votes_over_equivalent_answers_from_different_draws():
    model = Scripted(["Answer: 3", "Answer: 0.5", "Answer: 3", "Answer: 1/2", "\\boxed{\\frac{1}{2}}"])
    assert run("cot-sc", QUESTION, model).answer == "0.5"
    assert len({request.seed for request in model.requests}) == 5 and model.requests[0].temperature > 0


def test_cot_sc_chooses_a_program_by_the_public_tests(sandbox):
    question = Question(State("Double it."), "code", Tests(cases=(Case("2", "4"),)))
    programs = ["input()\n1 / 0"] * 3 + ["print(2 * int(input()))", "print(input())"]
    assert run("cot_sc", question, Scripted([f"```\n{program}\n```" for program in programs])).answer == programs[3]


def test_self_refine_revises_until_the_critic_is_content():
    model = Scripted(["Answer: 4", "Off by one. Verdict: wrong", "Answer: 5", "Verdict: right"])
    assert run("self_refine", QUESTION, model, refine_rounds=5).answer == "5"
    assert "Off by one" in model.prompt(2) and len(model.requests) == 4


def test_least_to_most_keeps_the_history():
    model = Scripted(["1. First?\n2. Second?", "one", "two", "Answer: 5"])
    assert run("least_to_most", QUESTION, model).answer == "5"
    assert "First?\none" in model.prompt(2) and "First?\none\nSecond?\ntwo" in model.prompt(3)


def test_tot_follows_the_best_rated_step():
    replies = ["bad", "good", "Score: 2", "Score: 9", "Answer: 4", "Answer: 5", "Score: 6", "Score: 10"]
    model = Scripted(replies)
    assert run("tot", QUESTION, model, tree_breadth=2, tree_beam=1).answer == "5"
    assert "good" in model.prompt(4) and "bad" not in model.prompt(4)


def test_fot_drops_weak_trees_before_the_vote():
    proposals = iter([4, 4, 4, 5, 5])

    def reply(request):
        prompt = request.messages[-1]["content"]
        return (
            f"Score: {2 if 'Answer: 4' in prompt else 8}"
            if prompts.RATE_STEPS in prompt
            else f"Answer: {next(proposals)}"
        )

    assert run("fot", QUESTION, Scripted(reply), trees=5, tree_breadth=1).answer == "5"


def test_the_ablations_take_away_the_dag_or_its_structure():
    bare = Scripted(["Answer: 5", "Question: Next?", "Answer: 5"])
    assert roles(run("aot_no_decomposition", QUESTION, bare, max_transitions=1)) == ["solve", "contract", "solve"]
    flat = Scripted(["Answer: 5", DAG, "Question: Next?", "Answer: 5"])
    run("aot_no_dag", QUESTION, flat, max_transitions=1)
    assert "What is ALPHA?" in flat.prompt(2) and "222" not in flat.prompt(2) and "Known" not in flat.prompt(2)


def test_aot_takes_tot_with_reflection_as_its_solver():
    solve = ["Answer: 5", "Score: 9", "Verdict: right"]
    model = Scripted([*solve, DAG, "Question: Next?", *solve])
    trace = run("aot+tot+reflection", QUESTION, model, tree_breadth=1, max_transitions=1)
    assert roles(trace) == ["propose", "value", "critique", "decompose", "contract", "propose", "value", "critique"]
    assert [call.depth for call in trace.calls] == [0] * 5 + [1] * 3 and "ALPHA" not in model.prompt(5)


def test_markov_hands_its_last_sound_state_to_its_solver():
    model = Scripted(["Replace: ALPHA => 2", "Replace: GAMMA => 3", "Answer: 5"], Tuning("markov"))
    trace = run("markov+cot", QUESTION, model)
    assert (trace.answer, trace.stop) == ("5", Stop.BAD_EDIT) and "What is 2 plus BETA?" in model.prompt(2)


@pytest.mark.parametrize(("method", "settings"), [("tot+aot", {}), ("aot+", {}), ("cot_sc", {"temperature": 0})])
def test_a_method_that_makes_no_sense_is_refused(method, settings):
    with pytest.raises(UserError):
        run(method, QUESTION, Scripted([]), **settings)


def test_a_long_prompt_loses_its_middle_only_where_the_benchmark_says_so():
    def reply(request):
        if (length := len(request.messages[-1]["content"])) > 1000:
            raise PromptTooLong(1000 / length)
        return "Answer: x"

    question = Question(State("Who?", (Passage(1, "START " + "filler " * 900 + "END"),)), "qa")
    refused = run("cot", question, Scripted(reply))
    assert refused.answer is None and refused.calls[0].too_long
    model = Scripted(reply)
    cut = run("cot", replace(question, cuttable=True), model)
    assert cut.answer == "x" and cut.calls[0].too_long and len(model.prompt(-1)) > 950
    assert "START" in model.prompt(-1) and model.prompt(-1).endswith("END\nQuestion: Who?")


@given(st.data())
def test_a_written_workflow_reads_back(data):
    workflow = [Operator("generate")]
    for number in range(2, data.draw(st.integers(1, 10)) + 1):
        inputs = tuple(data.draw(st.sets(st.integers(1, number - 1), min_size=1)))
        name = data.draw(st.sampled_from(["generate", *(["ensemble"] if inputs[1:] else ["review", "revise", "test"])]))
        workflow.append(Operator(name, inputs, data.draw(st.sampled_from(["", "Check (1): it."]))))
    assert read_workflow(f"Here it is:\n{write_workflow(workflow)}\nGood luck.") == tuple(workflow)


@pytest.mark.parametrize(
    "text", ["", "1. review(1)", "1. generate\n3. generate", "1. generate\n2. ensemble(1)", "import os"]
)
def test_a_workflow_that_cannot_run_is_not_read(text):
    assert read_workflow(text) is None
