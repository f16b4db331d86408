"""The vocabulary that every stage shares, and that is stored on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Literal, TypedDict

from pydantic import Field

FORMAT_VERSION = 1

Kind = Literal["math", "qa", "choice", "code"]
Metric = Literal["math", "f1", "hotpot_f1", "exact", "choice", "name", "code"]
Format = Literal["markov", "aot", "cot", "direct", "history"]
Form = Literal["edit", "rewrite"]
ServedFormat = Literal["markov", "markov_few_shot", "aot", "aot_rewrite", "cot", "direct", "history"]


class UserError(Exception):
    """Bad input or a bad set-up. The message names the cause, and commands print it without a traceback."""


class GraderError(Exception):
    """The grader itself failed. That says nothing about the answer, so it never becomes a score."""


class GraderLimit(Exception):
    """The answer used up the grader's time or memory. It scores 0."""


class Message(TypedDict):
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Passage:
    id: int
    text: str


@dataclass(frozen=True, slots=True)
class State:
    """All that a model sees. `spec` fixes the answer's shape (options, a signature) and is never contracted."""

    question: str
    passages: tuple[Passage, ...] = ()
    spec: str = ""

    @property
    def size(self) -> int:
        """Length in words."""
        return len(self.question.split()) + sum(len(passage.text.split()) for passage in self.passages)


@dataclass(frozen=True, slots=True)
class Case:
    input: str
    output: str


@dataclass(frozen=True, slots=True)
class Tests:
    """Asserts to run after `setup`, or cases. A case is fed to standard input, or to the method `function`."""

    __test__ = False  # not for pytest to collect

    asserts: tuple[str, ...] = ()
    setup: str = ""
    cases: tuple[Case, ...] = ()
    function: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    """What a method is given. There is no way from here to the gold answer.

    `cuttable` says that the benchmark's own runner cuts the middle out of a prompt that does not fit.
    """

    state: State
    kind: Kind
    public_tests: Tests | None = None
    cuttable: bool = False

    def at(self, state: State) -> Question:
        return replace(self, state=state)


@dataclass(frozen=True, slots=True)
class Gold:
    metric: Metric
    answers: tuple[str, ...] = ()
    tests: Tests | None = None

    @property
    def known(self) -> bool:
        return bool(self.answers or self.tests)


@dataclass(frozen=True, slots=True)
class Hop:
    """A benchmark's own step: a question or `subject >> relation`, in which `#1` is the first hop's answer."""

    question: str
    answer: str
    passage: int


@dataclass(frozen=True, slots=True)
class Problem:
    """`hops` are for an oracle to plan from, and are not stored."""

    id: str
    question: Question
    gold: Gold
    depth: int | None = None
    solution: str = ""
    hops: Annotated[tuple[Hop, ...], Field(exclude=True)] = ()

    def without_tests(self) -> Problem:
        """To store beside a trace. Tests can run to many megabytes, and the task's file has them."""
        return replace(self, gold=replace(self.gold, tests=None), question=replace(self.question, public_tests=None))


@dataclass(frozen=True, slots=True)
class Node:
    """A sub-question. `needs` holds the 1-based numbers of earlier nodes; a node with none is independent."""

    question: str
    answer: str = ""
    needs: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Edit:
    """Put `new` in place of the span `old`. An empty `old` adds a fact, and an empty `new` removes the span."""

    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Contraction:
    """The next question, the edits that made it (none for a rewrite), and the ids of the dropped passages."""

    question: str
    edits: tuple[Edit, ...] = ()
    drop: tuple[int, ...] = ()

    def after(self, state: State) -> State:
        return State(self.question, tuple(p for p in state.passages if p.id not in self.drop), state.spec)


class Stop(StrEnum):
    """Why a chain ended."""

    ANSWERED = "answered"
    ATOMIC = "atomic"
    JUDGE = "judge"
    STEP_LIMIT = "step_limit"
    REPEATED_STATE = "repeated_state"
    MALFORMED_DAG = "malformed_dag"
    BAD_EDIT = "bad_edit"
    NO_CONTRACTION = "no_contraction"
    NO_VERDICT = "no_verdict"
    NO_ANSWER = "no_answer"
    TOKEN_LIMIT = "token_limit"


@dataclass(frozen=True, slots=True)
class Verdict:
    """AoT's three candidate answers, and the one that won."""

    current: str | None
    dag: str | None
    contracted: str | None
    picked: Literal["current", "dag", "contracted"]


@dataclass(frozen=True, slots=True)
class Step:
    """One transition. `answer` is the chain's answer if it ends here, and `stop` is set if it must."""

    dag: tuple[Node, ...] = ()
    contraction: Contraction | None = None
    answer: str | None = None
    verdict: Verdict | None = None
    stop: Stop | None = None
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Call:
    """One request to a model, about the state after `depth` transitions.

    `finished` is false when the token limit cut the reply short, and `too_long` is true when the prompt did not fit.
    """

    role: str
    text: str
    prompt_tokens: int
    completion_tokens: int
    finished: bool = True
    too_long: bool = False
    depth: int = 0


COSTS = ("calls", "prompt_tokens", "completion_tokens")  # the keys of `cost`


def cost(calls: Sequence[Call]) -> dict[str, int]:
    return {
        "calls": len(calls),
        "prompt_tokens": sum(call.prompt_tokens for call in calls),
        "completion_tokens": sum(call.completion_tokens for call in calls),
    }


@dataclass(frozen=True, slots=True)
class Trace:
    steps: tuple[Step, ...]
    answer: str | None
    stop: Stop
    calls: tuple[Call, ...] = ()


def states(start: State, steps: Iterable[Step]) -> list[State]:
    """`start`, then the state that each contraction led to."""
    found = [start]
    for step in steps:
        if step.contraction:
            found.append(step.contraction.after(found[-1]))
    return found


@dataclass(frozen=True, slots=True)
class Trajectory:
    """A checked chain to train on: one line of `trajectories.jsonl`.

    `model_labelled` says that the gold answer is the teacher's majority. `wrong` holds the teacher's wrong solutions,
    of the problem (at depth 0) and of rejected states, for a judge to learn from.
    """

    task: str
    source: str
    problem: Problem
    trace: Trace
    model_labelled: bool = False
    wrong: tuple[Call, ...] = ()
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, slots=True)
class Conversation:
    """Ordinary chat, mixed in among trajectories."""

    task: str
    messages: tuple[Message, ...]
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, slots=True)
class Completion:
    """Text to go on from, with no chat template: one line of `demos.jsonl`. Rows of one `group` share a prefix."""

    prompt: str
    completion: str
    group: str = ""
    kind: str = ""
    format_version: int = FORMAT_VERSION


class Filter(StrEnum):
    """What can reject training data, in the order in which it is tried. The first four reject whole problems."""

    DUPLICATE_PROBLEM = "duplicate_problem"
    TEST_OVERLAP = "test_overlap"
    NO_ORACLE = "no_oracle"
    NO_MAJORITY = "no_majority"
    WRONG_ANSWER = "wrong_answer"
    INVALID_DAG = "invalid_dag"
    NO_CONTRACTION = "no_contraction"
    NOT_SIMPLER = "not_simpler"
    STATES_ANSWER = "states_answer"
    DANGLING = "dangling"
    NOT_EQUIVALENT = "not_equivalent"
    UNFINISHED = "unfinished"
    DUPLICATE = "duplicate"


@dataclass(frozen=True, slots=True)
class Rejection:
    """One line of `rejected.jsonl`: `steps` from `state`, with the calls that made them.

    `drops_problem` marks the last line of a problem that gave no trajectory.
    """

    task: str
    problem_id: str
    filter: Filter
    reason: str
    state: State
    steps: tuple[Step, ...] = ()
    calls: tuple[Call, ...] = ()
    drops_problem: bool = False
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, slots=True)
class Attempt:
    """One model's graded try at one problem: one line of `traces.jsonl`.

    `by_length[k]` is the score had the chain been stopped after k transitions, and `by_state[k]` the score of solving
    state k. Only AoT has them. `grader_limit` says that the answer used up the grader's time or memory.
    """

    model: str
    method: str
    task: str
    problem: Problem
    trace: Trace
    score: float
    repeat: int = 0
    grader_limit: bool = False
    by_length: tuple[float, ...] = ()
    by_state: tuple[float, ...] = ()
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, slots=True)
class Tuning:
    """What a checkpoint was trained to write: its `markovtune.json`. `few_shot` prompts have worked examples."""

    format: Format
    contraction: Form = "edit"
    dag: bool = False
    kind: Kind = "math"
    few_shot: bool = False
    format_version: int = FORMAT_VERSION
