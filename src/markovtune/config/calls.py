"""Settings that every command which calls a model has."""

from typing import Literal

from pydantic import Field

from markovtune.config.base import Config

CALL_LIMITS = frozenset({"concurrency", "timeout", "max_retries"})  # they change no result


class CallConfig(Config):
    """How a model is called."""

    timeout: float = Field(600, gt=0, description="Seconds to wait for an endpoint's reply.")
    max_retries: int = Field(5, ge=0, description="Retries of an endpoint's call after a 429, a 5xx or a time-out.")
    dtype: Literal["auto", "bfloat16", "float32"] = Field(
        "auto", description="Precision of a local model. auto: bfloat16 where the hardware has it."
    )
    concurrency: int = Field(64, gt=0, description="Calls in flight at once.")
    seed: int = Field(0, ge=0, description="Seed of all randomness.")


class ChainConfig(CallConfig):
    """How far a method may go."""

    max_new_tokens: int = Field(1024, gt=0, description="Longest reply to one call.")
    max_transitions: int | None = Field(None, gt=0, description="Longest chain. By default 3 for aot, 64 for markov.")
