"""English for the Wikidata relations in which MuSiQue and 2WikiMultiHopQA write their steps."""

import re

from markovtune.data_gen.rejected import Rejected
from markovtune.records import Filter

# A relation's question, and a noun phrase for its answer where English has one.
_SPECIAL = {
    "applies to jurisdiction": ("Which jurisdiction does {} cover?", "the jurisdiction of {}"),
    "award received": ("Which award did {} receive?", "the award that {} received"),
    "capital of": ("What is {} the capital of?", "the place whose capital is {}"),
    "child": ("Who is the child of {}?", "the child of {}"),
    "conflict": ("Which conflict was {} involved in?", "the conflict that {} was involved in"),
    "contains administrative territorial entity": ("Which area does {} contain?", "the area within {}"),
    "continent": ("Which continent is {} in?", "the continent of {}"),
    "country": ("Which country is {} in?", "the country of {}"),
    "country of citizenship": ("Which country is {} from?", "the country of citizenship of {}"),
    "country of origin": ("Which country is {} from?", "the country of origin of {}"),
    "date of birth": ("When was {} born?", "the date of birth of {}"),
    "date of death": ("When did {} die?", "the date of death of {}"),
    "distributed by": ("Who distributed {}?", "the distributor of {}"),
    "educated at": ("Where was {} educated?", "the alma mater of {}"),
    "employer": ("Where did {} work?", "the employer of {}"),
    "followed by": ("What followed {}?", "the successor of {}"),
    "follows": ("What came before {}?", "the predecessor of {}"),
    "founded by": ("Who founded {}?", "the founder of {}"),
    "has part": ("Who or what is a part of {}?", "a part of {}"),
    "headquarters location": ("Where is {} headquartered?", "the place where {} is headquartered"),
    "inception": ("When was {} founded?", "the founding date of {}"),
    "instance of": ("What kind of thing is {}?", "the kind of thing that {} is"),
    "licensed to broadcast to": ("Where is {} licensed to broadcast?", "the place that {} is licensed to serve"),
    "located in or next to body of water": ("Which body of water is {} on?", "the body of water at {}"),
    "located in the administrative territorial entity": (
        "Which administrative area is {} in?",
        "the administrative area that {} is in",
    ),
    "located on terrain feature": ("Which landform is {} on?", "the landform that {} is on"),
    "location": ("What is the location of {}?", "the location of {}"),
    "location of formation": ("Where was {} formed?", "the place where {} was formed"),
    "member of": ("What is {} a member of?", "the group that {} is a member of"),
    "member of political party": ("Which party does {} belong to?", "the party of {}"),
    "member of sports team": ("Which team did {} play for?", "the team that {} played for"),
    "mouth of the watercourse": ("What does {} flow into?", "the body of water that {} flows into"),
    "named after": ("Who or what is {} named after?", "the namesake of {}"),
    "owned by": ("Who owns {}?", "the owner of {}"),
    "part of": ("What is {} part of?", ""),
    "place of birth": ("Where was {} born?", "the birthplace of {}"),
    "place of burial": ("Where is {} buried?", "the burial place of {}"),
    "place of death": ("Where did {} die?", "the place of death of {}"),
    "publication date": ("When was {} released?", "the release date of {}"),
    "shares border with": ("What shares a border with {}?", "the place that borders {}"),
}
_PERSON = re.compile(r"spouse|sibling|author|cast member|\w+(?:er|or)")
_NO_NOUN = re.compile(r".* (?:of|by|in|to|at|with|for|from|on|after|as)|(?:has|is|\w+ed)\b.*")


def wording(relation: str) -> tuple[str, str]:
    """The question and the noun phrase, each with `{}` for the subject."""
    if relation in _SPECIAL:
        return _SPECIAL[relation]
    if _NO_NOUN.fullmatch(relation) or not re.fullmatch(r"[\w -]+", relation):
        raise Rejected(Filter.NO_ORACLE, "a relation has no English wording")
    return f"{'Who' if _PERSON.fullmatch(relation) else 'What'} is the {relation} of {{}}?", f"the {relation} of {{}}"
