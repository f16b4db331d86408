"""The user's own problems: a question, an answer or a list of them, and perhaps a context."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from markovtune.config import TaskConfig
from markovtune.records import Gold, Kind, Metric, Problem, Question, State, Tests
from markovtune.tasks.benchmarks.livecodebench import cases
from markovtune.tasks.maths import number
from markovtune.tasks.rows import Fields
from markovtune.text import passages

_METRICS: dict[Kind, Metric] = {"math": "math", "qa": "f1", "choice": "choice"}
_FORMULA = re.compile(r"\\[a-z]{2}|^[-+*/^\d.,()\[\] ]*[/^,][-\d.() \]]+$")
_DATE = re.compile(r"\d{1,4}/\d{1,2}/\d{1,4}")
_LETTER = re.compile(r"\(?[A-Za-z]\)?")


def guess_kind(rows: Iterable[Fields], config: TaskConfig, needs_gold: bool) -> Kind:
    """One kind for the whole file. One stray answer must not change how all the others are graded."""
    counts, first = Counter[Kind](), dict[Kind, Fields]()
    numeric = 0  # how many more unanswered questions look like sums than not
    for row in rows:
        if _unanswered(row, config, needs_gold):
            has_digits = re.search(r"\d", row.text(config.question_column))
            numeric += 1 if has_digits and not row.get(config.context_column or "context") else -1
            continue
        kind = _kind(row, config.answer_column)
        counts[kind] += 1
        first.setdefault(kind, row)
    if not counts:
        return "math" if numeric > 0 else "qa"
    kind, count = counts.most_common(1)[0]
    if kind == "qa" or 2 * count <= counts.total():
        return "qa"
    if odd := next((row for other, row in first.items() if other != kind), None):
        answer = repr(odd[config.answer_column])[:40]
        raise odd.error(f"most answers are of the kind {kind}, but {answer} is not. Mend it, or set --kind")
    return kind


def _kind(row: Fields, column: str) -> Kind:
    if isinstance(row[column], dict):
        return "code"
    answers = _answers(row, column)
    if unclear := [answer for answer in answers if re.fullmatch(r"-?\d[\d.\s]*,\d\d?", answer)]:
        raise row.error(f"is {unclear[0]} a decimal or a list? Write a decimal with a point. For a list, set --kind")
    if all(map(_LETTER.fullmatch, answers)):
        return "choice"
    return "math" if all(map(_is_maths, answers)) else "qa"


def _is_maths(answer: str) -> bool:
    return number(_plain(answer)) is not None or bool(_FORMULA.search(answer) and not _DATE.fullmatch(answer))


def _plain(answer: str) -> str:
    """What a model would write for an answer that a spreadsheet or a word processor has styled."""
    if re.fullmatch(r"-?\d{1,3}(\s\d{3})+(\.\d+)?", answer):
        return "".join(answer.split())
    if number(answer) is None and re.fullmatch(r"-?\d+(\.\d+)?[eE][-+]?\d\d?", answer):
        return f"{Decimal(answer):f}"
    return unicodedata.normalize("NFC", answer).replace("’", "'")


def gold(row: Fields, column: str, kind: Kind) -> Gold:
    if kind != "code":
        answers = _answers(row, column)
        if kind == "choice" and not all(map(_LETTER.fullmatch, answers)):
            raise row.error(f"the answer to a choice must be a letter, and is {answers[0][:40]!r}")
        return Gold(_METRICS[kind], answers + tuple(plain for plain in map(_plain, answers) if plain not in answers))
    found = row[column]
    if not isinstance(found, dict) or not (found.get("asserts") or found.get("tests")):
        raise row.error(f"for code, {column!r} must be an object with `asserts` or `tests`")
    asserts = Fields(row.where, found).texts("asserts") if found.get("asserts") else ()
    return Gold(
        "code", tests=Tests(asserts, found.get("setup") or "", cases(found.get("tests") or ()), found.get("func_name"))
    )


def problem(config: TaskConfig, kind: Kind, needs_gold: bool, id: str, row: Fields) -> Problem:
    column = config.context_column or "context"
    has_context = (row[column] if config.context_column else row.get(column)) not in (None, "", [])
    context = passages("\n\n".join(row.texts(column))) if has_context else ()
    question = Question(State(row.text(config.question_column), context), kind)
    if kind != "code" and _unanswered(row, config, needs_gold):
        row.note = "have no answer"
        return Problem(id, question, Gold(_METRICS[kind]))
    return Problem(id, question, gold(row, config.answer_column, kind))


def _unanswered(row: Fields, config: TaskConfig, needs_gold: bool) -> bool:
    """A column that the user named must be there, even if its cells are empty."""
    if needs_gold:
        return False
    answer = row.get("answer") if config.answer_column == "answer" else row[config.answer_column]
    return answer in (None, []) or not str(answer).strip()


def _answers(row: Fields, column: str) -> tuple[str, ...]:
    """A worked answer in GSM8K's style counts for what follows its `####`."""
    return tuple(answer.rpartition("#### ")[2] for answer in row.texts(column))
