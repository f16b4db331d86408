import json
from fractions import Fraction

import pytest
from helpers import ROOT, read_lines
from hypothesis import given
from hypothesis import strategies as st

from markovtune.cli import main
from markovtune.records import Gold
from markovtune.tasks.answers import extract
from markovtune.tasks.grading import agree, score

CASES = ROOT / "tests" / "grading_cases.jsonl"  # model-labelled


def test_every_case_gets_its_score(sandbox, capsys):
    main(["grade", str(CASES)])
    scores = [json.loads(line)["score"] for line in capsys.readouterr().out.splitlines()]
    cases = read_lines(CASES)
    assert [(c["case"], s) for c, s in zip(cases, scores, strict=True) if s != pytest.approx(c["expected"])] == []


@pytest.mark.parametrize(
    ("reply", "gold", "expected"),
    [
        ("Answer: 18 dollars in 1 day", "18", 1),
        ("Answer: In 1 day she makes $18.", "18", 1),
        ("Answer: 9 * 2 = 18 dollars", "18", 1),
        ("Answer: 9 * 2 = 18", "18", 1),
        ("Answer: $5 or $6", "6", 0),
        ("Answer: 5 or 6", "5", 0),
        ("**Final Answer:**\n\n$$\n\\frac{1}{2}\n$$", "0.5", 1),
        ("The answer is $x = 3$.", "3", 1),
        ("The answer is \\(2\\sqrt{2}\\).", "\\sqrt8", 1),
        ("Answer: 2\\pi", "2\\pi", 1),
        ("Answer: 2\\pi", "2", 0),
        ("Answer: 2\\sqrt{3} units", "2", 0),
        ("Answer: -$5", "-5", 1),
        ("Answer: 25%", "25", 1),
        ("Answer: 3/4", "0.75", 1),
        ("Answer: 1.5 million", "1500000", 1),
        ("Answer: 1.5 million", "1500", 0),
        ("Answer: 0.0000001", "0.0000002", 0),
        ("Answer: 12\nWait, no.\nAnswer: 9", "12", 0),
        ("\\boxed{12}\nOn reflection the answer is 9.", "9", 1),
        ("\\boxed{9}\nSo the answer is correct.", "9", 1),
        ("\\boxed{9}\nThis answer is consistent with step 2.", "9", 1),
        ("\\boxed{10,\\!000}", "10000", 1),
        ("\\boxed{1, 2}", "2, 1", 1),
        ("\\boxed 2", "2", 1),
        ("\\boxed{4:30 \\text{ p.m.}}", "\\text{4:30 p.m.}", 1),
        ("\\boxed{4:30 \\text{ a.m.}}", "\\text{4:30 p.m.}", 0),
        ("\\boxed{44}\nWe may check our answer: $17 \\cdot 44 = 748$.", "44", 1),
        ("\\boxed{\\text{Evelyn}}", "\\text{Evelyn}", 1),
        ("Answer: Evelyn", "\\text{Evelyn}", 1),
        ("thinking \\boxed{5}</think>So she has 7 apples.", "7", 1),
    ],
)
def test_maths(reply, gold, expected):
    assert score(extract("math", reply), Gold("math", (gold,))) == expected


def test_a_cut_off_reply_has_no_answer_unless_it_marked_one():
    assert extract("math", "First 3 + 4 = 7, then", finished=False) is None
    assert extract("math", "Answer: 1", finished=False) is None
    assert extract("math", "Answer: 7\nAnother question", finished=False) == "7"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: B because it is blue", "B"),
        ("Answer: (b)", "B"),
        ("Answer: A", "A"),
        ("Answer: A. Paris", "A"),
        ("The answer is option C.", "C"),
        ("The correct answer is **D) Rome**", "D"),
        ("Answer: A careful reader picks (C).", "C"),
        ("Answer: I think none fits", None),
        ("Answer: (A), (B)", "A, B"),
        ("B", "B"),
        ("(C) 12 N\n\nThat is mass times acceleration.", "C"),
        ("Both seem fine.", None),
    ],
)
def test_choices(reply, expected):
    assert extract("choice", reply) == expected


def test_official_rules_for_text():
    assert score("yes it is", Gold("f1", ("yes",))) == 0.5 and score("yes it is", Gold("hotpot_f1", ("yes",))) == 0
    assert score("] )", Gold("exact", ("] )",))) == 1 and score(") ]", Gold("exact", ("] )",))) == 0
    assert not agree("qa", "] )", ") ]")


@given(
    st.decimals(-(10**7), 10**7, places=2),
    st.sampled_from(["Answer: {:,}", "So it is {}.", "\\boxed{{{}}}", "#### {}"]),
)
def test_a_number_is_read_however_it_is_stated(value, form):
    answer = extract("math", "Step 1 gives 7.\n" + form.format(value))
    assert Fraction(answer.replace(",", "")) == Fraction(value)


@given(
    st.sampled_from(["math", "qa", "choice", "code"]),
    st.lists(
        st.sampled_from(["Answer:", "\\boxed", "{", "}", "$", "$$", "\\(", "\n", " ", "1", "A", "or", "=", "```", "**"])
    ),
)
def test_no_answer_comes_from_inside_the_thinking(kind, pieces):
    text = "".join(pieces)
    assert extract(kind, f"<think>Answer: 99 (B) ```\ndef f(): pass\n```</think>{text}") == extract(kind, text)
    assert extract(kind, f"<think>{text}") is None


def test_agreement_with_gsm8ks_own_labels(shared_data):
    verdicts = [
        score(extract("math", found["solution"]), Gold("math", (row["ground_truth"].rpartition("A: ")[2],)))
        == found["is_correct"]
        for row in read_lines(shared_data / "gsm8k/example_model_solutions.jsonl")
        for found in row.values()
        if isinstance(found, dict)
    ]
    assert len(verdicts) == 1200 and sum(verdicts) >= 0.995 * 1200
