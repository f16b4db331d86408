"""Just enough English to tell who and what a sentence is about."""

import re

from markovtune.text import sentences


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FUNCTION_WORDS = _set(
    "a an the this that these those each every all both any some no not only also just still now then there here "
    "he she it they him her them his its their hers we you i our your my himself herself themselves "
    "and or but so if when while since because as than after before until once how what which who many much "
    "more most less of to in on at by for from with without into onto out up down off over per about between "
    "is are was were be been being am has have had having do does did will would can could should must "
    "total altogether together combined number amount s t one other another next last during given however "
    "two three four five six seven eight nine ten twelve twenty half twice finally later"
)
VERBS = _set(
    "is are was were has have had will would can could must do does did cost costs make makes made get gets got "
    "take takes took need needs pay pays paid spend spends spent earn earns buy buys bought sell sells sold eat "
    "eats ate give gives gave weigh weighs hold holds held come comes came go goes went remain remains leave leaves "
    "use uses read reads run runs ran equal equals contain contains receive receives require requires produce "
    "produces lose loses lost drink drinks drank work works save saves grow grows grew keep keeps kept won found "
    "travel travels last lasts drive drives drove catch catches caught brought put puts saw wrote built becomes "
    "finds amounts stole charges owes walks uses plays wants writes covers collects picks bakes spans measures"
)
_GENERAL = _set(
    "money time long tall old far item items things find calculate determine left need end altogether mr mrs"
)
_CALENDAR = _set(
    "monday tuesday wednesday thursday friday saturday sunday january february march april may june july august "
    "september october november december christmas halloween today yesterday tomorrow mr mrs ms dr"
)
_IRREGULAR = dict(
    pair.split(":")
    for pair in _set(
        "spent:spend paid:pay bought:buy sold:sell made:make ate:eat eaten:eat gave:give got:get took:take "
        "ran:run drove:drive drank:drink caught:catch lost:lose won:win found:find wrote:write grew:grow "
        "feet:foot children:child men:man women:woman went:go saw:see brought:bring built:build"
    )
)


def words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z]+", text)


def topics(text: str, specific: bool = False) -> set[str]:
    """Rough stems of the words that carry content. `specific` leaves out those that need no introduction."""
    skipped = FUNCTION_WORDS | VERBS | _GENERAL if specific else FUNCTION_WORDS
    content = (_IRREGULAR.get(word, word) for word in words(text.lower()) if word not in skipped)
    return {re.sub(r"(?<=\w{3})(?:ies|ied|ing|ed|es|ly|s|e|y)$", "", word)[:5] for word in content}


def names(text: str) -> list[str]:
    """Capitalised words that the text never has in lower case, in order."""
    everyday = FUNCTION_WORDS | _CALENDAR | set(words(text))
    found = re.findall(r"\b[A-Z][A-Za-z]*[a-z]\b", text)
    return list(dict.fromkeys(word for word in found if word.lower() not in everyday))


def protagonist(text: str) -> str | None:
    """The person whom the first sentence names first, with any title."""
    people = names(text)
    found = re.search(rf"\b(?:(?:Mrs?|Ms|Dr|Miss)\.? )?{people[0]}\b", sentences(text)[0]) if people else None
    return found[0] if found else None


def with_name(text: str, name: str) -> str:
    """`text` with `name` for the pronoun that opens it, or opens its main clause."""
    pronoun = re.match(r"(?:(?:[^,]*, )|(?:[Tt]hen |If ))?(he|she|his|her)\b", text, re.IGNORECASE)
    if not pronoun or name in text:
        return text
    return text[: pronoun.start(1)] + name + "'s" * (pronoun[1].lower() in ("his", "her")) + text[pronoun.end(1) :]


def has_verb(text: str) -> bool:
    return any(word in VERBS or (word.endswith("ed") and word not in ("red", "speed")) for word in words(text))


def as_sentence(text: str, end: str = ".") -> str:
    text = text.strip(" ,;.?!")
    return text[:1].upper() + text[1:] + end
