"""CoT-SC (Wang et al., 2023): several chains of thought, and the answer that most of them give."""

from markovtune.methods.choosing import leaders
from markovtune.methods.model import Model, Solution
from markovtune.methods.single import cot
from markovtune.methods.together import together
from markovtune.records import Question


async def cot_sc(question: Question, model: Model) -> Solution:
    samples = await together(cot(question, model) for _ in range(model.config.samples))
    return (await leaders(question, samples))[0]
