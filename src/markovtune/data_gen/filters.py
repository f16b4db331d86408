"""What a contraction must pass before a model is asked to solve its state. Each check raises `Rejected`."""

import re
from fractions import Fraction

from markovtune.data_gen.dags import result
from markovtune.data_gen.numbers import given, in_digits
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.words import names, topics, words
from markovtune.records import Filter, Node, Problem, State, Step
from markovtune.tasks.maths import number
from markovtune.text import sentences

_CONCLUSION = re.compile(r"\banswer\W{0,3}(?:is\b|:|=)|\\boxed|####|^def |```", re.IGNORECASE | re.MULTILINE)
_POINTER = re.compile(
    r"\bQ\d+\b|#\d|\bsub-?questions?\b|\bknown results?\b|\bstill to find\b|\b(?:(?:the|from) above|aforementioned)\b"
    r"|\b(?:original|previous|earlier|above) (?:question|problem|step|result|answer|calculation|part)s?\b"
    r"|\b(?:step|part) \d\b|\bas (?:before|(?:mentioned|stated|calculated|found|shown))\b",
    re.IGNORECASE,
)
_PASSAGE = re.compile(r"\[(\d{1,9})\]|\bpassage (\d{1,9})\b", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:he|she|his|her|him)\b", re.IGNORECASE)
_OPENS_BACK = re.compile(r"(?:They|Their|This|These|Those|That|Then|The (?:rest|others?|remaining))\b")


def check_contraction(problem: Problem, state: State, step: Step) -> None:
    for check in (check_shorter, check_progress, check_leak, check_dangling, check_sources):
        check(problem, state, step)


def check_shorter(problem: Problem, state: State, step: Step) -> None:
    if _after(state, step).size >= state.size:
        raise Rejected(Filter.NOT_SIMPLER, "the new state is no shorter")


def check_progress(problem: Problem, state: State, step: Step) -> None:
    """A paraphrase may be shorter, and leave all the work to do."""
    new = _after(state, step).question

    def used(node: Node) -> bool:
        if problem.question.kind == "math" and (value := result(node)) is not None:
            return value in given(State(new))
        found = _terms(node.answer)
        return bool((found - _terms(state.question) or found) & _terms(new))

    if not any(map(used, _solved(step))):
        raise Rejected(Filter.NOT_SIMPLER, "the new question uses no solved sub-question")


def check_leak(problem: Problem, state: State, step: Step) -> None:
    """An answer that the question already names, as a comparison does, is no leak."""
    old, new, kind = state.question, _after(state, step).question, problem.question.kind
    if len(_CONCLUSION.findall(new)) > len(_CONCLUSION.findall(old)):
        raise Rejected(Filter.STATES_ANSWER, "the new question has a conclusion in it")
    *told, _ = sentences(new)
    for answer in problem.gold.answers if kind in ("math", "qa") else ():
        value = number(answer) if kind == "math" else None
        before, after = _count(old, answer, value), _count(new, answer, value)
        # A solved sub-question may have the final answer's value by chance, and stand in the asking sentence.
        by_chance = not _count(" ".join(told), answer, value) and any(
            _count(node.answer, answer, value) for node in _solved(step)
        )
        if after > before and not by_chance and (value is not None or not before):
            raise Rejected(Filter.STATES_ANSWER, "the new question states the final answer")


def check_dangling(problem: Problem, state: State, step: Step) -> None:
    after = _after(state, step)
    old, new = state.question, after.question
    gone = {passage.id for passage in state.passages} - {passage.id for passage in after.passages}
    if len(_POINTER.findall(new)) > len(_POINTER.findall(old)) or (
        _OPENS_BACK.match(new) and not _OPENS_BACK.match(old)
    ):
        raise Rejected(Filter.DANGLING, "the new question points to earlier work")
    if any(int(first or second) in gone for first, second in _PASSAGE.findall(new)):
        raise Rejected(Filter.DANGLING, "the new question cites a dropped passage")
    if not _has_orphan(old) and _has_orphan(new):
        raise Rejected(Filter.DANGLING, "a pronoun has lost its person")
    (*was, _), (*told, ask) = sentences(old), sentences(new)
    lost = set(names(ask)) & set(names(" ".join(was))) - set(names(" ".join(told)))
    # With one person, the facts can be about nobody else.
    if problem.question.kind == "math" and told and not after.passages and 0 < len(lost) < len(names(old)):
        raise Rejected(Filter.DANGLING, "the question asks about someone whom no fact mentions")


def check_sources(problem: Problem, state: State, step: Step) -> None:
    """One solve can be right by luck, so a word problem's numbers and names are followed too."""
    after = _after(state, step)
    if problem.question.kind != "math":
        return
    known = given(state).union(*(in_digits(node.answer) for node in _solved(step)))
    if set(in_digits(after.question)) - known:
        raise Rejected(Filter.NOT_EQUIVALENT, "the new question has a number from nowhere")
    # A capital in mid-sentence marks a name. A weak teacher borrows those of the worked examples.
    said = " ".join([state.question, *(p.text for p in state.passages), *(n.question + n.answer for n in step.dag)])
    if {name.lower() for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", after.question)} - set(words(said.lower())):
        raise Rejected(Filter.NOT_EQUIVALENT, "the new question has a name from nowhere")


def _after(state: State, step: Step) -> State:
    assert step.contraction
    return step.contraction.after(state)


def _solved(step: Step) -> list[Node]:
    return [node for node in step.dag if node.answer and not node.needs]


def _terms(text: str) -> set[str]:
    return topics(text) | set(re.findall(r"\d+|[^\W\da-zA-Z_]", text))


def _count(text: str, answer: str, value: Fraction | None) -> int:
    if value is not None:
        return in_digits(text).count(abs(value))
    if answer.lower() in ("yes", "no"):
        return 0
    words = re.findall(r"\w+|[^\w\s.,]", re.sub(r"^(?:the|an?) ", "", answer.lower()))
    return len(re.findall(r"(?<!\w)" + r"[\s.,]*".join(map(re.escape, words)) + r"(?!\w)", text.lower()))


def _has_orphan(text: str) -> bool:
    """Whether "he" or "she" comes before anyone who could be meant."""
    pronoun = _PRONOUN.search(text)
    return bool(pronoun and not names(lead := text[: pronoun.start()]) and not re.search(r"\b(?:[Aa]n?|[Tt]he) ", lead))
