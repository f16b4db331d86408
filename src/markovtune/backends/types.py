"""What every back end offers."""

from dataclasses import dataclass
from typing import Protocol

from markovtune.records import Message, Tuning


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    temperature: float
    max_tokens: int
    seed: int


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int
    completion_tokens: int
    finished: bool = True


class CallError(Exception):
    """The model could not be asked. That says nothing about its answer, so it never becomes a score."""


class Backend(Protocol):
    tuning: Tuning | None

    async def complete(self, request: Request) -> Reply: ...
