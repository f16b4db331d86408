"""`markov`: one call per transition, which decomposes and then contracts or answers."""

from dataclasses import replace

from markovtune.methods import prompts
from markovtune.methods.chain import Broken, run_chain
from markovtune.methods.model import Method, Model, Solution
from markovtune.methods.notation import read_contraction, read_dag
from markovtune.records import Question, State, Step, Stop, states
from markovtune.tasks.answers import stated, visible

MAX_TRANSITIONS = 64


async def markov(question: Question, model: Model, solver: Method | None = None, forgets: bool = True) -> Solution:
    """With a `solver`, the chain only simplifies: however it ends, the solver answers its last state.

    One that does not forget is the `history` control, whose calls see every earlier state and reply.
    """
    tuning = model.tuned_for("markov")
    prompt = prompts.markov if tuning and not tuning.few_shot else prompts.markov_untuned
    earlier: list[tuple[State, str]] = []

    async def transition(state: State) -> Step:
        messages = prompt(question.at(state)) if forgets else prompts.history(question.at(state), earlier)
        call = await model.at(len(earlier)).ask("transition", messages)
        if not call.finished:
            raise Broken(Stop.TOKEN_LIMIT, "the prompt does not fit" if call.too_long else "the reply was cut off")
        reply = visible(call.text)
        earlier.append((state, reply))
        dag = read_dag(reply)
        if contraction := read_contraction(reply, state):
            return Step(dag, contraction)
        answer = stated(question.kind, reply)
        return Step(dag, answer=answer, stop=None if answer else Stop.NO_CONTRACTION)

    trace = await run_chain(question.state, transition, model.config.max_transitions or MAX_TRANSITIONS)
    solution = Solution("\n".join(reply for _, reply in earlier), trace.answer)
    if solver:
        visited = states(question.state, trace.steps)
        solution = await solver(question.at(visited[-1]), model.at(len(visited) - 1))
    return replace(solution, steps=trace.steps, stop=trace.stop)
