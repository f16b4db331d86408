"""Train language models to reason as a Markov chain, and measure whether it helped."""

from markovtune.api import evaluate, generate, mix, sft, solve
from markovtune.records import Trace, UserError

__all__ = ["Trace", "UserError", "evaluate", "generate", "mix", "sft", "solve"]
