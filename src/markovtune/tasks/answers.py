"""Finding the answer that a reply states. The last statement counts, and never one inside `<think>`."""

import re
from collections.abc import Callable, Iterator

from markovtune.records import Kind
from markovtune.tasks.code.blocks import find_program

MAX_ANSWER_CHARS = 2000

# "This answer is consistent with step 2" remarks on an answer, and states none.
_REMARK = (
    r"(?:indeed )?(?:(?:in)?correct|right|wrong|consistent|reasonable|valid|not|based|given|required|an? integer)\b"
)
_MARKER = re.compile(
    rf"(?i:\banswer\b[*_ ]{{0,4}}(?::|=|(?:is|would be|should be)\b(?! {_REMARK}):?))|^A:|^####(?= ?[-$\d][\d,.]*$)",
    re.M,
)
_BOX = re.compile(r"\\(?:boxed|fbox)\b\s*")
_FORMULA = re.compile(
    r"\$\$(.+?)\$\$|(?<![\\\d])\$(?!\d[\d,.]* [a-z]{2})(.+?)\$(?!\d)|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.S
)
_NUMBER = re.compile(
    r"(?<![\w.)])-?\\?\$?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:/\d+|:\d\d| [mb]illion)?"
)
_WORD = re.compile(r"(?<![\w\\{(.'])(?!(?:pi|sqrt|sin|cos|tan|log|ln)\b)[A-Za-z]{2,}(?![\w(])")


def visible(reply: str) -> str:
    """The reply without its thinking, closed or cut off."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def extract(kind: Kind, reply: str, finished: bool = True) -> str | None:
    """The answer, or None. If none is marked, the reply's conclusion stands in, unless it was cut off."""
    text = visible(reply)
    if kind == "code":
        return find_program(text, finished)
    answer = stated(kind, reply, finished)
    return _READERS[kind][1](text[-MAX_ANSWER_CHARS:]) if answer is None and finished and text else answer


def stated(kind: Kind, reply: str, finished: bool = True) -> str | None:
    """The answer only if the reply marks one. In a reply that was cut off, "Answer: 1" may have been going to be 12."""
    text = visible(reply)
    if kind == "code":
        return find_program(text, finished=False)
    for statement, boxed in _statements(text):
        if not (finished or boxed or reply.endswith("\n")) and text.endswith(statement):
            continue
        if answer := statement.strip() if boxed and kind == "math" else _READERS[kind][0](statement):
            return answer
    return None


def last_box(text: str) -> str | None:
    return next((statement.strip() for statement, boxed in _statements(text) if boxed), None)


def write_answer(kind: Kind, answer: str | None) -> str:
    return f"```python\n{answer}\n```" if kind == "code" else f"Answer: {answer}"


def _statements(text: str) -> Iterator[tuple[str, bool]]:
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
            checks = re.search(r"(?:check|verify|confirm) \w+ $", text[max(mark.start() - 20, 0) : mark.start()], re.I)
            if not (_BOX.search(line) or checks or line.rstrip().endswith("?")):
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
    return _last_quantity(result) or (result if len(result.split()) <= 3 else None)


def _last_quantity(text: str) -> str | None:
    text = text.replace("−", "-")
    last = max([*_FORMULA.finditer(text), *_NUMBER.finditer(text)], key=lambda match: match.end(), default=None)
    return last and next((part for part in last.groups() if part), last[0]).strip()


def _options(statement: str) -> str | None:
    """The letter of the chosen option, or the letters of several guesses."""
    text = re.sub(
        r"^(?:the )?(?:correct )?(?:option|choice|letter) ", "", (_phrase(statement) or "").strip("$*_ "), flags=re.I
    )
    # A bare A or I before a lower-case word is English, not an option.
    bare = r"[B-HJ-Z](?![\w'’])|[AI](?![\w'’])(?! (?!or |and |because |since |is )[a-z])"
    letter = rf"[(\[][A-Za-z][)\]]|{bare}|[a-z]$"
    if listed := re.match(rf"(?:{letter})(?:(?:,? or |,? and |, ?|/)(?:{letter}))*", text):
        return ", ".join(dict.fromkeys(re.findall(r"\b[A-Z]\b", listed[0].upper())))
    return _bracketed(text)


def _bracketed(text: str) -> str | None:
    return ", ".join(dict.fromkeys(re.findall(r"(?:(?<!\w)\(|\b[Oo]ption )([A-Z])(?!\w)", text))) or None


def _last_line(text: str) -> str:
    return text.splitlines()[-1]


Reader = Callable[[str], str | None]
# For each kind: how to read a marked statement, and how to read a reply that marks none.
_READERS: dict[Kind, tuple[Reader, Reader]] = {
    "math": (_math, _last_quantity),
    "qa": (_phrase, lambda text: _phrase(_last_line(text))),
    "choice": (_options, lambda text: _options(_last_line(text)) or _options(text.splitlines()[0])),
}
