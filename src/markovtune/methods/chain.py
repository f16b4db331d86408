"""The one chain loop. A prompted model, a tuned model or an oracle makes the transitions."""

from collections.abc import Awaitable, Callable, Mapping

from markovtune.records import State, Step, Stop, Trace

Transition = Callable[[State], Awaitable[Step]]


class Broken(Exception):
    """A transition that cannot be made. It ends its chain, never the run."""

    def __init__(self, stop: Stop, detail: str) -> None:
        super().__init__(detail)
        self.stop = stop


def planned(plan: Mapping[State, Step]) -> Transition:
    """The transitions of an oracle that has worked out the whole chain in advance."""

    async def transition(state: State) -> Step:
        return plan[state]

    return transition


async def run_chain(state: State, transition: Transition, max_transitions: int) -> Trace:
    """Make transitions, each from the current state alone, until one stops the chain."""
    steps: list[Step] = []
    seen = {state}
    while len(steps) < max_transitions:
        try:
            step = await transition(state)
        except Broken as broken:
            step = Step(stop=broken.stop, detail=str(broken))
        steps.append(step)
        if step.stop or not step.contraction:
            return Trace(tuple(steps), step.answer, step.stop or Stop.ANSWERED)
        state = step.contraction.after(state)
        if state in seen:
            return Trace(tuple(steps), step.answer, Stop.REPEATED_STATE)
        seen.add(state)
    return Trace(tuple(steps), steps[-1].answer, Stop.STEP_LIMIT)
