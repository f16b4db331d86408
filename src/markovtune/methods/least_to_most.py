"""Least-to-most (Zhou et al., 2023): sub-questions answered in order, with the whole history kept."""

import re

from markovtune.methods import prompts
from markovtune.methods.model import Model, Solution
from markovtune.records import Question
from markovtune.tasks.answers import visible

MAX_SUB_QUESTIONS = 8


async def least_to_most(question: Question, model: Model) -> Solution:
    plan = await model.ask("plan", prompts.list_sub_questions(question))
    listed = re.findall(r"^[ *#]*(?:Q?\d+[.):]|-)[ *]+(\S.*)", visible(plan.text), re.MULTILINE)
    history: list[tuple[str, str]] = []
    for asked in list(dict.fromkeys(listed))[:MAX_SUB_QUESTIONS]:
        call = await model.ask("sub-question", prompts.answer_sub_question(question, history, asked))
        history.append((asked, visible(call.text)))
    notes = [f"{asked}\n{reply}" for asked, reply in history]
    return await model.solve("solve", prompts.finish(question, notes), question.kind)
