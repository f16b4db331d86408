import pytest
from hypothesis import given
from hypothesis import strategies as st

from markovtune.methods.chain import Broken
from markovtune.methods.edits import contract
from markovtune.methods.notation import read_contraction, read_dag, write_contraction, write_dag
from markovtune.records import Edit, Node, Passage, State, Stop
from markovtune.text import passages

WORDS = st.lists(st.sampled_from(["ab", "a", "b", "5", "15", "2.5", "5,000", "é"]), min_size=1, max_size=8)
LINE = st.lists(st.text("abc$\\{}*()5'?é", min_size=1).map("x{}x".format), min_size=1, max_size=4).map(" ".join)


@given(WORDS, WORDS.filter(lambda words: len(words) < 3))
def test_a_span_applies_exactly_when_its_words_occur_once(words, span):
    places = [i for i in range(len(words)) if words[i : i + len(span)] == span]
    state, edit = State(" ".join(words)), Edit(" ".join(span), "NEW")
    if len(places) == 1:
        assert contract(state, [edit]).question.split() == [*words[: places[0]], "NEW", *words[places[0] + len(span) :]]
    else:
        with pytest.raises(Broken) as broken:
            contract(state, [edit])
        assert broken.value.stop is Stop.BAD_EDIT


def test_a_span_is_never_sought_in_the_passages():
    with pytest.raises(Broken):
        contract(State("Who?", (Passage(1, "Mary's boss is Paul."),)), [Edit("Mary's boss", "Paul")])


def test_removing_adding_and_dropping():
    state = State("Mr. Li has 3 cats. It rains. How many pets?", (Passage(1, "one"), Passage(2, "two")))
    after = contract(state, [Edit("It rains.", ""), Edit("", "He has 2 dogs.")], drop=[1]).after(state)
    assert after == State("Mr. Li has 3 cats. He has 2 dogs. How many pets?", (Passage(2, "two"),))


@pytest.mark.parametrize("reply", ["Drop: 7", "Remove: Why?", "Replace: Why", "Add:"])
def test_bad_contractions_are_refused(reply):
    with pytest.raises(Broken):
        read_contraction(reply, State("Why?", (Passage(1, "one"),)))


@given(st.data())
def test_a_written_dag_reads_back(data):
    dag = []
    for number in range(1, data.draw(st.integers(1, 12)) + 1):
        needs = tuple(data.draw(st.sets(st.integers(1, number - 1)))) if number > 1 else ()
        dag.append(Node(data.draw(LINE), data.draw(LINE | st.just("") if needs else LINE), needs))
    assert read_dag(write_dag(dag)) == tuple(dag)


@given(LINE, LINE, st.sampled_from(["edit", "rewrite"]), st.sampled_from([(), (2,), (2, 1)]))
def test_both_forms_of_a_contraction_lead_to_the_same_state(new, fact, form, drop):
    state = State("Start here. What is OLD?", (Passage(1, "one"), Passage(2, "two")))
    contraction = contract(state, [Edit("OLD", new), Edit("", fact)], drop)
    assert read_contraction(write_contraction(state, contraction, form), state).after(state) == contraction.after(state)


@pytest.mark.parametrize(
    "text",
    ["Q2: a => 1", "Q1 (needs Q1): a", "Q1 (needs Q2): a\nQ2: b => 1", "Q1: a", "Q1: => 1", "Q1: a => 1\nQ1: b => 1"],
)
def test_malformed_dags(text):
    with pytest.raises(Broken) as broken:
        read_dag(text)
    assert broken.value.stop is Stop.MALFORMED_DAG


@given(
    st.lists(st.sampled_from(["Q1", "Q2 (", ")", ":", "=>", "\n", "Replace:", "Drop:", "Question:", " a", "1", "*"]))
)
def test_any_reply_is_read_or_breaks_the_chain_only(pieces):
    state = State("a b", (Passage(1, "one"),))
    try:
        dag, contraction = read_dag("".join(pieces)), read_contraction("".join(pieces), state)
    except Broken:
        return
    assert all(need <= index for index, node in enumerate(dag) for need in node.needs)
    assert contraction is None or contraction.question


@given(st.lists(st.sampled_from(["Word ", "ends. ", "\n", "\r\n\r\n", "X" * 700 + ". "]), max_size=20))
def test_splitting_a_context_loses_no_word(pieces):
    context = "".join(pieces)
    assert " ".join(passage.text for passage in passages(context)).split() == context.split()
