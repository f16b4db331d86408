"""A solution's sentence, restated as a fact with its arithmetic taken out.

"So Natalia sold 48/2 = <<48/2=24>>24 clips in May." becomes "Natalia sold 24 clips in May." A sentence that fits no
known pattern gives no fact: a lost trajectory costs less than a garbled one.
"""

import re
from dataclasses import dataclass

from markovtune.data_gen.numbers import DIGITS, mentions
from markovtune.data_gen.oracles.gsm8k.marks import MARK, WORKING, Operation
from markovtune.data_gen.words import as_sentence, has_verb, names, protagonist, topics, with_name, words
from markovtune.tasks.maths import number
from markovtune.text import sentences

_VALUE = "\0"  # stands for the result while the sentence is reworked
_OPENER = re.compile(
    r"^(?:(?:so|then|thus|therefore|hence|first(?=,| find| calc)|firstly|second(?=,)|next(?=,| find| calc)|finally|and"
    r"|but|while|also|similarly|meanwhile|however|as a result|now(?=,| find| calc)|(?:this|that|which) means|meaning"
    r"|we know|we (?:can )?(?:see|find(?= that)))(?: that)?\b[ ,]*)+",
    re.IGNORECASE,
)
_FILLER = re.compile(r",? (?:also|therefore|thus|then)\b,?(?= )")
_PREMISE = re.compile(
    r"^(?:(?:if|since|because|as|given)\b.*(?:, (?:then )?| then )"
    r"|.*\b(?:so|meaning|therefore(?<=, therefore)|(?:that|this|which) means),? (?:that )?)"
    rf"(?=[^,]*{_VALUE}|in total,)",
    re.IGNORECASE,
)
_SEEKS = re.compile(
    r"\b(?:find|calculate|determine|figure out|to get|compute)(?: out)? ((?:the|total|his|her|their|how|\w+['’]s) .*?)"
    r"(?: by \w+ing .*|, (?:we|you|which is found) .*)?(?:[:,]|, which is)$",
    re.IGNORECASE,
)
_SEEKS_COUNT = re.compile(
    r"how (many [a-z]+|much(?: money)?) (?:there (?:are|were)\b|((?:he|she|they|[A-Z]\w+) \w+))(.*)"
)
_SUMS_UP = re.compile(
    r"((?:[A-Za-z'’]+ ){0,5}?[a-z]+) "
    r"((?:twice|half|[\d$/.%]+|\w+(?= times))"
    r"(?: \w+)?? (?:times|more|less|fewer|older|as)\b.*?)"
    r",? (?:so(?: that['’]s| that is)?|or|which is|(?:for |or )?a total of)"
)
_NOT_A_FACT = re.compile(
    r"^(?:that|this|these|those|it['’]s|it is|which|if|since|because|as|of th|\w+ing\b(?<!During)(?!.*,))\b"
    r"|\b(?:we|let|add|subtract\w*|multipl\w+|divid\w+|find|calculate|equation|plus|minus|because|since|so|or"
    r"|how|which|leaving|giving|making|bringing|another|too|times (?:as|the|more)"
    r"|that (?:amount|number)|these|those|this (?!year|week|month))\b"
    r"|[=+*×÷<>:;()]|\b(?-i:[b-zX])\b(?<!['’].)(?!-)| -|\bof is\b|\b(?:two|three) of them|\b(\w{3,}) \1\b",
    re.IGNORECASE,
)
_MEASURED = re.compile(r"\b(?:number|count|amount|total|age|score|sum|average|is now|years?)\b", re.IGNORECASE)
_COUNTED = re.compile(rf"{_VALUE}[ -](?!(?:in|on|for|to|per|a|an|at|from|each|after|and|left|total)\b)[A-Za-z]")


@dataclass(frozen=True)
class Fact:
    """The statement, and the sub-question that it answers."""

    text: str
    question: str


def restate(operation: Operation, problem: str) -> Fact | None:
    template = _template(operation, problem)
    if template is None:
        return None
    sentence, value = template
    conclusion = _PREMISE.sub("", _OPENER.sub("", sentence))
    if conclusion != _OPENER.sub("", sentence) and _leans(conclusion, sentence, problem):
        return None
    text = _named(as_sentence(_FILLER.sub("", _OPENER.sub("", conclusion))), problem)
    if text is None:
        return None
    stated = {value for mention in mentions(problem) for value in mention.values} | {1}
    others = mentions(text)
    has_subject = re.search(rf"(?:^|, )(?:{'|'.join(['[Hh]e', '[Ss]he', '[Tt]hey', *names(problem)])}) [a-z]+\b", text)
    if (
        text.count(_VALUE) != 1
        or _NOT_A_FACT.search(re.sub(r"^It is known how (.*):", r"Known \1", text))
        or not (has_verb(text) or has_subject)
        or has_verb(text.split()[0].lower())  # no subject
        or not (_COUNTED.search(text) or _MEASURED.search(text) or not value[0].isdigit())  # "He buys 2." Of what?
        or len(words(text)) > 24
        or len(others) > 2
        or any(not mention.values & stated for mention in others)
        or not set(names(text[1:])) <= set(words(problem))
        or not (topics(text) & topics(problem))
        or (text.startswith(("It ", "They ")) and not topics(text, specific=True))
        or ("they" in words(text.lower()) and not re.search(r"\b(?:they|them|their)\b", problem, re.IGNORECASE))
        or re.match(r"Each \w+ed ", text)  # each what?
    ):
        return None
    if sought := re.fullmatch(rf"It is known (how .*): {_VALUE}.*", text):
        return Fact(text.replace(_VALUE, value), as_sentence(f"Find {sought[1]}"))
    word = "how much" if not value[0].isdigit() else "how many" if _COUNTED.search(text) else "what"
    return Fact(text.replace(_VALUE, value), as_sentence(text.replace(_VALUE, word), "?"))


def _leans(conclusion: str, sentence: str, problem: str) -> bool:
    """Whether the conclusion says whom it is about only with the help of its premise."""
    people = set(names(problem))
    anonymous = len(people) > 1 and people & set(words(sentence)) and not people & set(words(conclusion))
    return bool(anonymous or re.search(r"\b(?:it|its|their|them)\b", conclusion))


def _template(operation: Operation, problem: str) -> tuple[str, str] | None:
    """The sentence with a placeholder for its result, and the result as written."""
    parts = MARK.split(" ".join(operation.sentence.split()))
    if len(parts) != 4 or len(operation.sentence) > 400:
        return None
    before, after = parts[0], parts[3]
    shown = re.match(rf"\$?({DIGITS})", after)
    if not shown or number(shown[1]) != operation.result:
        return None
    currency = before[-1] if before.endswith(tuple("$€£")) else ""
    value, after = currency + shown[0], after[shown.end() :]
    working = WORKING.search(before)
    lead = before[: working.start()] + " " if working else before.removesuffix(currency)
    lead = " ".join(lead.split())
    if working and value[0].isdigit() and "$" in working[0] and "/" not in working[0]:
        value = value if _COUNTED.match(_VALUE + after) else "$" + value

    if claim := re.fullmatch(r"(.*?),? (?:because|since|as)", lead):  # "He eats 32 slices because 2 x 16 = 32"
        said = [m for m in re.finditer(rf"[$€£]?({DIGITS})", claim[1]) if number(m[1]) == operation.result]
        return (claim[1][: said[0].start()] + _VALUE + claim[1][said[0].end() :], said[0][0]) if said else None
    if sought := _SEEKS.search(lead):  # "First find the number of snakes: 5 * 6 = 30 snakes"
        if count := _SEEKS_COUNT.fullmatch(sought[1]):
            noun = count[1].removeprefix("many") if count[1].startswith("many") else after.rstrip(".")
            return f"{count[2] or 'there are'} {_VALUE}{noun}{count[3]}", value
        if sought[1].startswith("how"):
            return f"It is known {sought[1]}: {_VALUE}{after}", value
        return f"{sought[1]} is {_VALUE}{after}", value
    if summed := _SUMS_UP.fullmatch(_OPENER.sub("", lead)):  # "Jan is twice as old as Al, so 2 * 4 = 8 years old"
        noun = topics(after.split()[0] if after.split() else "")
        if summed[1].endswith((" is", " was")) or (noun and noun <= topics(summed[2])):
            return f"{summed[1]} {_VALUE}{after}", value
    if lead.endswith(("=", ":")):
        lead = lead[:-1].rstrip()
        if not has_verb(lead) and len(lead.split()) < 4 and not re.match(r"The |Total|.*['’]s", lead):
            lead = f"The amount for {lead if lead in names(problem) else lead.lower()}"  # a bare label: "Cats: 14 * 2"
        if not re.search(r"\b(?:is|was|are|were|be|of)$", lead):
            if has_verb(lead) and not lead.lower().startswith(("the ", "total")):
                return None
            lead += " is"
    return f"{lead} {_VALUE}{after}".strip(), value


def _named(text: str, problem: str) -> str | None:
    """A fact may replace the sentence that said who "he" is, so it names them. None if that could be anyone."""
    name = protagonist(problem)
    if not name or with_name(text, name) == text:
        return text
    others = set(names(problem)) - set(words(name))
    # Among several names, a pronoun is safe only if the story opens with one person and asks about no other.
    if others and (not problem.startswith(name) or others & set(words(sentences(problem)[-1])) or " they " in problem):
        return None
    return with_name(text, name)
