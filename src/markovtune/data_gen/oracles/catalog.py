"""The tasks that have an oracle."""

from collections.abc import Callable

from markovtune.data_gen.oracles import arithmetic, expressions, hops, multihop, programs
from markovtune.data_gen.oracles.gsm8k import oracle as gsm8k
from markovtune.methods.chain import Transition
from markovtune.records import Problem

# What a trajectory names as its source, and the function from a problem to its transitions.
ORACLES: dict[str, tuple[str, Callable[[Problem], Transition]]] = {
    "hops": ("oracle", lambda problem: hops.transition),
    "arithmetic": ("oracle", lambda problem: arithmetic.transition),
    "expressions": ("oracle", lambda problem: expressions.transition),
    "programs": ("oracle", lambda problem: programs.transition),
    "gsm8k": ("calculator marks", gsm8k.oracle),
    "musique": ("annotations", multihop.oracle),
    "2wikimultihopqa": ("annotations", multihop.oracle),
}
