"""Train language models to reason as a Markov chain, and measure whether it helped."""

from markovtune.api import demos, evaluate, generate, mix, publish, report, rl, sft, solve, study
from markovtune.records import Trace, UserError

__all__ = [
    "Trace",
    "UserError",
    "demos",
    "evaluate",
    "generate",
    "mix",
    "publish",
    "report",
    "rl",
    "sft",
    "solve",
    "study",
]
