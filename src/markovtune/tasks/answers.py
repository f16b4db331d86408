"""Finding the answer that a reply states. The last statement counts, and never one inside `<think>`."""

import re
from collections.abc import Iterator

from markovtune.records import Kind

MAX_ANSWER_CHARS = 2000

_MARKER = re.compile(r"(?i:\banswer\b[*_ ]{0,4}(?::|=|(?:is|would be|should be)\b:?))|^A:|^####(?= ?[-$\d])", re.M)
_BOX = re.compile(r"\\(?:boxed|fbox)\b\s*")
_FORMULA = re.compile(
    r"\$\$(.+?)\$\$|(?<![\\\d])\$(?!\d[\d,.]* [a-z]{2})(.+?)\$(?!\d)|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.S
)
_NUMBER = re.compile(r"(?<![\w.)])-?\\?\$?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:/\d+|:\d\d)?")
_WORD = re.compile(r"(?<![\w\\{(.'])(?!(?:pi|sqrt|sin|cos|tan|log|ln)\b)[A-Za-z]{2,}(?![\w(])")


def visible(reply: str) -> str:
    """The reply without its thinking, closed or cut off."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def extract(kind: Kind, reply: str, finished: bool = True) -> str | None:
    """The answer, or None. If none is marked, the reply's conclusion stands in, unless it was cut off."""
    text = visible(reply)
    read = _math if kind == "math" else _phrase
    for statement, boxed in _statements(text, finished):
        if answer := statement.strip() if boxed and kind == "math" else read(statement):
            return answer
    if not finished or not text:
        return None
    return _last_quantity(text[-MAX_ANSWER_CHARS:]) if kind == "math" else _phrase(text.splitlines()[-1])


def stated(kind: Kind, reply: str) -> str | None:
    """The answer only if the reply marks one."""
    return extract(kind, reply + "\n", finished=False)


def _statements(text: str, finished: bool) -> Iterator[tuple[str, bool]]:
    """What follows each answer marker or sits in each box, last first."""
    marks = [*_MARKER.finditer(text), *_BOX.finditer(text)]
    for mark in sorted(marks, key=lambda mark: -mark.start())[:100]:
        rest = text[mark.end() : mark.end() + MAX_ANSWER_CHARS]
        if mark.re is _BOX:
            yield _braced(rest), True
        else:
            rest = rest.lstrip("*_: \t\r\n")
            display = _FORMULA.match(rest) if rest.startswith(("$$", "\\[")) else None
            line = display[0] if display else rest.partition("\n")[0]
            if not _BOX.search(line):
                yield line, False


def _braced(text: str) -> str:
    if not text.startswith("{"):
        return re.split(r"[\s$]", text, maxsplit=1)[0]
    depth = 0
    for brace in re.finditer(r"\\[{}\\]|[{}]", text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return text[1 : brace.start()]
    return ""


def _phrase(statement: str) -> str | None:
    statement = re.sub(r"\\text(?:bf|rm)?\{([^{}]*)\}", r"\1", statement)
    return statement.replace("**", "").strip(" \t\r.`") or None


def _math(statement: str) -> str | None:
    text = re.sub(r"^\*\*|\*\*(?=$|[\s.,])|(?<=\s)\*\*(?=\S)|<<[^<>]*>>", "", statement).replace("−", "-").strip()
    text = re.split(r"\.\s+(?=[A-Z])|,? (?:because|since|which|as) ", text, maxsplit=1)[0].rstrip(". ")
    formulas = [next(part for part in parts if part).strip() for parts in _FORMULA.findall(text) if any(parts)]
    prose = _FORMULA.sub(" ", text)
    if re.search(r"\bor\b", prose) and len(guesses := formulas or _NUMBER.findall(text)) > 1:
        return ", ".join(guesses)
    if formulas and not _NUMBER.search(prose):
        return ", ".join(formulas) if set(_WORD.findall(prose)) <= {"and"} else formulas[-1]
    if not _WORD.search(prose):
        return text or None
    result = text.rpartition("=")[2].strip()
    # "18 dollars in 1 day" leads with its answer, and "in 1 day she makes 18" ends with it.
    if leading := _NUMBER.match(result):
        formula = _WORD.split(result, maxsplit=1)[0].strip(" ,")
        return formula if "\\" in formula or "^" in formula else leading[0]
    return _last_quantity(result)


def _last_quantity(text: str) -> str | None:
    text = text.replace("−", "-")
    last = max([*_FORMULA.finditer(text), *_NUMBER.finditer(text)], key=lambda match: match.end(), default=None)
    return last and next((part for part in last.groups() if part), last[0]).strip()
