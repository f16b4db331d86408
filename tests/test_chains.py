import pytest
from helpers import Scripted, run

from markovtune.backends.types import Reply
from markovtune.records import Question, State, Stop, Tuning, states

QUESTION = Question(State("What is ALPHA plus BETA?"), "math")
TUNED = Tuning("markov")
DAG = "Q1: What is ALPHA? => 2\nQ2 (needs Q1): What is the sum? => 777\nAnswer: {}"


def test_markov_sees_only_the_current_state():
    model = Scripted(["Q1: ALPHA => 2\nReplace: ALPHA => 2", "Question: What is 2 plus 3?", "Answer: 5"], TUNED)
    trace = run("markov", QUESTION, model)
    assert (trace.answer, trace.stop, len(trace.calls)) == ("5", Stop.ANSWERED, 3)
    assert [state.question for state in states(QUESTION.state, trace.steps)[1:]] == [
        "What is 2 plus BETA?",
        "What is 2 plus 3?",
    ]
    assert "ALPHA" not in str(model.requests[1]) and "BETA" not in str(model.requests[2])


@pytest.mark.parametrize(
    ("replies", "stop"),
    [
        (["Q2: x => 1\nAnswer: 1"], Stop.MALFORMED_DAG),
        (["Replace: GAMMA => 1"], Stop.BAD_EDIT),
        (["Replace: ALPHA => X", "Replace: X => ALPHA"], Stop.REPEATED_STATE),
        (["Add: One.", "Add: Two.", "Add: Three."], Stop.STEP_LIMIT),
        (["I like 5."], Stop.NO_CONTRACTION),
        (["<think>Answer: 5</think>Hmm."], Stop.NO_CONTRACTION),
        ([Reply("Answer: 1", 1, 1, finished=False)], Stop.TOKEN_LIMIT),
    ],
)
def test_a_broken_chain_ends_with_its_reason(replies, stop):
    trace = run("markov", QUESTION, Scripted(replies, TUNED), max_transitions=3)
    assert (trace.stop, trace.answer, len(trace.calls)) == (stop, None, len(replies))


@pytest.mark.parametrize(("tuning", "shots"), [(None, True), (Tuning("cot"), True), (TUNED, False)])
def test_only_a_model_not_tuned_for_markov_gets_examples(tuning, shots):
    model = Scripted(["Answer: 5"], tuning)
    run("markov", QUESTION, model)
    assert (len(model.requests[0].messages) > 1) == shots


def test_aot_goes_on_without_a_judge_while_all_agree_and_solves_each_state_once():
    replies = ["Answer: 5"]
    for step in range(5):
        replies += [DAG.format("5.0"), f"Question: State {step}?", "Answer: $5"]
    model = Scripted(replies)
    trace = run("aot", QUESTION, model, max_transitions=5)
    assert [call.role for call in trace.calls] == ["solve", *["decompose", "contract", "solve"] * 5]
    assert (trace.answer, trace.stop) == ("$5", Stop.STEP_LIMIT)
    assert all("ALPHA plus" not in str(request) for request in model.requests[3:])
    assert model.requests[0].temperature == 1.0


def test_aot_contracts_from_independent_answers_only():
    model = Scripted(["Answer: 777", DAG.format(777), "Question: Next?", "Answer: 777"])
    run("aot", QUESTION, model, max_transitions=1)
    assert "What is ALPHA? 2" in model.prompt(2) and "777" not in model.prompt(2)


@pytest.mark.parametrize(
    ("verdict", "answer", "stop"),
    [("Best: 1", "5", Stop.JUDGE), ("Best: 2", "6", Stop.JUDGE), ("Best: 3", "7", Stop.STEP_LIMIT)]
    + [(verdict, "5", Stop.NO_VERDICT) for verdict in ("Best: 4", "All are fine.")],
)
def test_aot_stops_unless_the_judge_picks_the_new_state(verdict, answer, stop):
    trace = run(
        "aot",
        QUESTION,
        Scripted(["Answer: 5", DAG.format(6), "Question: Next?", "Answer: 7", verdict]),
        max_transitions=1,
    )
    assert (trace.answer, trace.stop) == (answer, stop)


def test_the_judge_sees_the_original_question_at_every_depth():
    first = ["Answer: 5", DAG.format(5), "Question: Next?", "Answer: 5"]
    model = Scripted([*first, DAG.format(6), "Question: Last?", "Answer: 7", "Best: 1"])
    trace = run("aot", QUESTION, model)
    assert "ALPHA plus BETA" in model.prompt(7)
    assert (trace.answer, trace.steps[1].verdict.picked) == ("5", "current")


@pytest.mark.parametrize(
    ("rest", "stop"),
    [
        (["no sub-questions"], Stop.MALFORMED_DAG),
        (["Q1: all of it => 5"], Stop.ATOMIC),
        ([DAG.format(5), "no question"], Stop.NO_CONTRACTION),
        ([DAG.format(5), f"Question: {QUESTION.state.question}", "Answer: 5"], Stop.REPEATED_STATE),
    ],
)
def test_aot_keeps_its_answer_when_a_transition_fails(rest, stop):
    trace = run("aot", QUESTION, Scripted(["Answer: 5", *rest]))
    assert (trace.answer, trace.stop) == ("5", stop)
