"""The filters, each against a scripted teacher that makes one planted mistake."""

import asyncio
import re

import pytest
from helpers import Scripted, run
from hypothesis import given
from hypothesis import strategies as st

from markovtune.backends.types import Reply
from markovtune.config import GenerateConfig, RenderConfig
from markovtune.data_gen.dags import checked_dag
from markovtune.data_gen.filters import check_contraction
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.render import render
from markovtune.data_gen.teacher import Teacher
from markovtune.methods.diffs import as_edits
from markovtune.methods.edits import contract
from markovtune.methods.notation import read_dag
from markovtune.records import Contraction, Gold, Node, Passage, Problem, Question, State, Step, Tuning

ASKED = "Ann buys 3 bags with 4 plums in each bag. She gives 5 plums to Bob. How many plums does Ann have left?"
NEXT = "Ann has 12 plums. She gives 5 plums to Bob. How many plums does Ann have left?"
PLUMS = Problem("plums/0", Question(State(ASKED), "math"), Gold("math", ("7",)))
DAG = "Q1: How many plums does Ann buy? => 3 * 4 = 12\nQ2 (needs Q1): How many are left? => 12 - 5 = 7\nAnswer: 7"
GOOD = {
    "solve": "3 * 4 = 12, and 12 - 5 = 7.\nAnswer: 7",
    "decompose": DAG,
    "contract": f"Question: {NEXT}",
    "solve next": "12 - 5 = 7.\nAnswer: 7",
    "decompose next": "Q1: How many are left? => 12 - 5 = 7\nAnswer: 7",
}


def role(messages):
    text = messages[-1]["content"]
    name = "contract" if "Known results" in text else "decompose" if "Sub-questions:" in text else "solve"
    return name if ASKED in text else f"{name} next"


def teach(replies, problem=PLUMS, tuning=None, **settings):
    """A list gives a role's replies in turn, and its last one from then on."""
    replies = {name: list(reply) if isinstance(reply, list) else [reply] for name, reply in (GOOD | replies).items()}

    def respond(request):
        left = replies[role(request.messages)]
        return left.pop(0) if len(left) > 1 else left[0]

    config = GenerateConfig(**{"task": "t", "teacher": "t", "output_dir": "o", "attempts": 1, "draws": 1} | settings)
    return asyncio.run(Teacher(Scripted(respond, tuning), "plums", "teacher", config).teach(problem))


def test_a_good_transition_passes_every_filter_and_trains_both_forms():
    outcome = teach({})
    [trajectory] = outcome.trajectories
    assert not outcome.rejections and not trajectory.model_labelled and len(trajectory.trace.calls) == 5
    edit, rewrite = (render(trajectory, RenderConfig(contraction=form))[0].completion for form in ("edit", "rewrite"))
    assert rewrite == f"Q1: How many plums does Ann buy? => 3 * 4 = 12\nQuestion: {NEXT}"
    assert "Replace: " in edit and "Question:" not in edit
    assert "= 7" not in render(trajectory, RenderConfig(dag=True))[0].completion


@pytest.mark.parametrize(
    ("replies", "filter", "reason"),
    [
        ({"solve": "Answer: 8"}, "wrong_answer", "the solution gets a wrong"),
        ({"solve": Reply("Answer: 7\nBut wait", 1, 1, finished=False)}, "wrong_answer", "no answer"),
        ({"decompose": DAG.replace("Answer: 7", "Answer: 9")}, "wrong_answer", "the DAG gets a wrong"),
        ({"decompose": DAG.replace("needs Q1", "needs Q2")}, "invalid_dag", "cannot be read"),
        ({"decompose": DAG.replace("3 * 4", "3 + 4")}, "invalid_dag", "arithmetic is wrong"),
        ({"decompose": DAG.replace("12 - 5 = 7", "12 - 4 = 8")}, "invalid_dag", "does not give the answer"),
        ({"decompose": "Q1: Bought? => 3 * 4 = 12\nQ2: Left? => 7"}, "invalid_dag", "uses none"),
        ({"decompose": "Q1: Left? => 7"}, "invalid_dag", "no working"),
        ({"decompose": "Q1: Left? => 12 - 5 = 7"}, "invalid_dag", "a number that none gives"),
        ({"decompose": DAG.replace("Answer", "Q3 (needs Q2): Right? => Yes\nAnswer")}, "invalid_dag", "does not give"),
        ({"contract": "It is simple enough."}, "no_contraction", "cannot be read"),
        ({"contract": "Replace: 9 bags => 12"}, "no_contraction", "or applied"),
        ({"contract": f"Question: Ann buys 12 plums in all. {ASKED}"}, "not_simpler", "no shorter"),
        (
            {"contract": "Question: Ann buys 3 bags of 4 plums and gives 5 away. How many are left?"},
            "not_simpler",
            "uses no",
        ),
        ({"contract": "Question: Ann had 12 plums and now has 7. How many does Ann have?"}, "states_answer", "states"),
        (
            {"contract": "Question: Ann has 12 plums. The answer is five less. What is it?"},
            "states_answer",
            "conclusion",
        ),
        (
            {"contract": "Question: Ann has the 12 plums from Q1 and gives 5 away. How many are left?"},
            "dangling",
            "points",
        ),
        ({"contract": "Question: She has 12 plums and gives 5 away. How many are left?"}, "dangling", "pronoun"),
        ({"contract": "Question: Bob takes 5 of 12 plums. How many plums does Ann have left?"}, "dangling", "someone"),
        ({"contract": f"Question: {NEXT.replace('5', '6')}"}, "not_equivalent", "from nowhere"),
        ({"contract": f"Question: {NEXT.replace('Bob', 'Ines')}"}, "not_equivalent", "a name from"),
        ({"solve next": "Answer: 17"}, "not_equivalent", "wrong answer"),
        ({"decompose next": "Hmm."}, "unfinished", "no valid DAG"),
    ],
)
def test_each_filter_rejects_its_planted_fault(replies, filter, reason):
    outcome = teach(replies)
    assert not outcome.trajectories
    assert outcome.rejections[-1].filter == filter and reason in outcome.rejections[-1].reason


def test_a_rejected_draw_is_drawn_again_and_a_repeated_chain_is_kept_once():
    outcome = teach({"contract": ["No.", GOOD["contract"]]}, attempts=2, draws=2)
    assert len(outcome.trajectories) == 1
    assert sorted(rejection.filter for rejection in outcome.rejections) == ["duplicate", "no_contraction"]


def test_a_teacher_may_write_edits():
    replies = {"contract": "Replace: buys 3 bags with 4 plums in each bag => has 12 plums"}
    [trajectory] = teach(replies, contraction="edit").trajectories
    assert trajectory.trace.steps[0].contraction.question == NEXT


def test_without_gold_the_majority_is_the_answer_and_is_marked():
    unanswered = Problem("plums/0", PLUMS.question, Gold("math"))
    [kept] = teach({"solve": ["Answer: 8", GOOD["solve"]]}, unanswered, attempts=3).trajectories
    assert kept.model_labelled and kept.problem.gold.answers == ("7",)
    split = teach({"solve": ["Answer: 8", "Answer: 8", GOOD["solve"]]}, unanswered, attempts=4)
    assert not split.trajectories and split.rejections[0].filter == "no_majority"


def test_a_markov_student_teaches_in_its_own_format_under_the_same_filters():
    own = {"solve": f"Q1: Bought? => 3 * 4 = 12\nQuestion: {NEXT}", "solve next": GOOD["decompose next"]}
    [kept] = teach(own, tuning=Tuning("markov")).trajectories
    assert [call.role for call in kept.trace.calls] == ["transition"] * 2 and kept.trace.steps[0].contraction.edits
    leaky = own | {"solve": "Q1: Bought? => 3 * 4 = 12\nQuestion: Of 12 plums 7 are left. How many are left?"}
    assert teach(leaky, tuning=Tuning("markov")).rejections[0].filter == "states_answer"


def test_the_aot_format_has_the_calls_of_a_tuned_model_and_both_verdicts():
    replies = {"solve": ["Answer: 8", GOOD["solve"]], "solve next": ["Answer: 17", GOOD["solve next"]]}
    [trajectory] = teach(replies, attempts=2, draws=2).trajectories
    examples = render(trajectory, RenderConfig(format="aot"))
    assert [example.completion for example in examples[-2:]] == ["Best: 2", "Best: 1"]
    assert re.search(r"Solution 1:\nAnswer: 8\n", examples[-2].prompt[0]["content"])
    assert re.search(r"Solution 2:\nAnswer: 17\n", examples[-1].prompt[0]["content"])

    taught = {str(example.prompt): example.completion for example in examples}  # any other prompt is a KeyError
    assert run("aot", PLUMS.question, Scripted(lambda r: taught[str(r.messages)], Tuning("aot"))).answer == "7"
    taught[str(examples[3].prompt)] = "Answer: 17"
    trace = run("aot", PLUMS.question, Scripted(lambda r: taught[str(r.messages)], Tuning("aot")))
    assert (trace.answer, trace.stop, trace.calls[-1].role) == ("7", "judge", "judge")


def test_a_dag_gets_its_missing_edges_and_loses_its_idle_nodes():
    lines = "Q1: Bags? => 3\nQ2: Bought? => Q1 * 4 = 12\nQ3: Twice Bob's? => 2 * 5 = 10\nQ4: Left? => 12 - 5 = 7"
    assert checked_dag(PLUMS.question, read_dag(lines)) == (
        Node("Bought?", "3 * 4 = 12"),
        Node("Left?", "12 - 5 = 7", (1,)),
    )


def test_a_comparison_may_name_its_answer_and_a_bridge_may_not():
    def check(question, answer, solved, new):
        state = State(question, (Passage(1, "A long passage about both of the two towns and their rivers."),))
        step = Step((Node("?", solved), Node("?", "", (1,))), Contraction(new, drop=(1,)))
        check_contraction(Problem("", Question(state, "qa"), Gold("f1", (answer,))), state, step)

    check("Which is older, Ely or Hull?", "Ely", "673", "Ely dates from 673. Which is older, Ely or Hull?")
    check("Which river is Ann's town on?", "the Ouse", "Ely", "Which river is Ely on?")
    with pytest.raises(Rejected, match="states the final answer"):
        check("Which river is Ann's town on?", "the Ouse", "Ely", "Ely is on the Ouse. Which river is it on?")
    with pytest.raises(Rejected, match="dropped passage"):
        check("Which river is Ann's town on?", "the Ouse", "Ely", "Which river does passage 1 give for Ely?")


SENTENCE = st.lists(
    st.sampled_from(["a", "b", "ab", "5", "15", "2.5", "cat.", "Dog", "(x)", "?"]), min_size=1, max_size=14
)


@given(SENTENCE, SENTENCE)
def test_edits_from_a_rewrite_give_exactly_the_rewrite(old, new):
    state, wanted = State(" ".join(old)), " ".join(new)
    found = as_edits(state, Contraction(wanted))
    assert found.question == wanted == contract(state, found.edits, rewrite="" if found.edits else wanted).question
    assert found.edits or old == new or "?" in new or "(x)" in old
