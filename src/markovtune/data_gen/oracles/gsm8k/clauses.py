"""A question as clauses that can be dropped one by one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.words import VERBS, as_sentence, has_verb, names
from markovtune.records import Filter
from markovtune.text import sentences

_ASK = r"(?:how|what|calculate|find|determine)\b"
_CONDITION_FIRST = re.compile(rf"(?:If|Given that|Assuming(?: that)?) (.+?)(?:,? then|,)? ({_ASK}.*)")
_CONDITION_LAST = re.compile(r"((?:How|What) .+?),? (?:if|given that|assuming that) (.+)")


@dataclass(frozen=True)
class Clause:
    """`text` stands alone as a sentence. It came from the sentence `whole`, which had `siblings` clauses in all."""

    text: str
    whole: str
    siblings: int = 1
    asks: bool = False
    is_fact: bool = False
    takers: tuple[frozenset[int], ...] = ()  # for each of its numbers, the operations that may take it


def clauses(question: str) -> list[Clause]:
    *statements, last = sentences(question)
    if " ".join([*statements, last]) != " ".join(question.split()) and "\n" in question:
        raise Rejected(Filter.NO_ORACLE, "the question has a list or a table")
    if any("?" in sentence for sentence in statements) or not re.search(_ASK, last, re.IGNORECASE):
        raise Rejected(Filter.NO_ORACLE, "the question does not end by asking")
    people = names(question)
    found = []
    for sentence in statements:
        texts = _coordinated(sentence, people)
        found += [Clause(text, sentence, len(texts)) for text in texts]
    ask, conditions = last, []
    if match := _CONDITION_FIRST.fullmatch(last):
        ask, conditions = as_sentence(match[2], last[-1] if last[-1] in "?." else "?"), _coordinated(match[1], people)
    elif match := _CONDITION_LAST.fullmatch(last):
        ask, conditions = as_sentence(match[1], "?"), _coordinated(match[2], people)
    texts = [*map(as_sentence, conditions), ask]
    return found + [Clause(text, last, len(texts), asks=text is ask) for text in texts]


def join(parts: Sequence[Clause]) -> str:
    """The clauses as text. A sentence that still has all its clauses keeps its wording."""
    pieces = []
    for whole, group in groupby(parts, key=lambda clause: clause.whole):
        kept = list(group)
        pieces += [whole] if len(kept) == kept[0].siblings else [clause.text for clause in kept]
    return " ".join(pieces)


def _coordinated(sentence: str, people: list[str]) -> list[str]:
    """Split "A, and B" where B has a verb of its own. If it has no subject, it gets A's."""
    if re.match(r"(?:If|When|After|Since|Because|While|For every)\b", sentence):
        return [sentence]
    verb = rf"(?:{'|'.join(sorted(VERBS))}|\w\w+ed)\b"
    person = "|".join(["[Hh]e", "[Ss]he", "[Tt]hey", *people])
    subject = rf"(?:(?:{person})(?: \w)|there \w|(?:the|each|every|his|her|an?|\w+['’]s)(?: [a-z]+){{1,3}} {verb})"
    actor = re.match(rf"(?:{person}) (?=[a-z])(?!and)", sentence)
    start = rf"(?:then )?(?:{subject}|{verb} )" if actor else rf"(?:then )?{subject}"
    parts = re.split(rf"(?:,? (?:and|but|while|whereas)|;|,(?= then )) (?={start})", sentence)
    if len(parts) == 1 or not (has_verb(parts[0]) or actor) or len(parts[0].split()) < 4:
        return [sentence]
    if any(a.split()[-1] in people and b.split()[0] in people for a, b in pairwise(parts)):
        return [sentence]  # the "and" of "Ann and Bill together"
    for index, part in enumerate(parts):
        if actor and index and not re.match(rf"(?:then )?{subject}", part):
            if not parts[index - 1].startswith(actor[0]):
                return [sentence]
            parts[index] = actor[0] + part
    return [as_sentence(part) for part in parts]
