"""`markov`: one call per transition, which decomposes and then contracts or answers."""

from markovtune.methods import prompts
from markovtune.methods.chain import Broken, run_chain
from markovtune.methods.model import Model
from markovtune.methods.notation import read_contraction, read_dag
from markovtune.records import Question, State, Step, Stop, Trace
from markovtune.tasks.answers import stated, visible


async def markov(question: Question, model: Model, max_transitions: int = 64) -> Trace:
    prompt = prompts.markov if model.tuning and model.tuning.format == "markov" else prompts.markov_untuned

    async def transition(state: State) -> Step:
        call = await model.ask("transition", prompt(question.at(state)))
        if not call.finished:
            raise Broken(Stop.TOKEN_LIMIT, "the reply was cut off")
        reply = visible(call.text)
        dag = read_dag(reply)
        if contraction := read_contraction(reply, state):
            return Step(dag, contraction)
        answer = stated(question.kind, reply)
        return Step(dag, answer=answer, stop=None if answer else Stop.NO_CONTRACTION)

    return await run_chain(question.state, transition, max_transitions)
