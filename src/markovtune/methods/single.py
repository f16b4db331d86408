"""The methods of one call: answer at once, or reason first."""

from markovtune.methods import prompts
from markovtune.methods.model import Model, Solution
from markovtune.records import Question


async def direct(question: Question, model: Model) -> Solution:
    return await model.solve("solve", prompts.direct(question), question.kind)


async def cot(question: Question, model: Model) -> Solution:
    return await model.solve("solve", prompts.cot(question), question.kind)
