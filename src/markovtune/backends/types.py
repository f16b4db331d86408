"""What every back end offers."""

from dataclasses import dataclass
from typing import Protocol

from markovtune.records import Message, Tuning


@dataclass(frozen=True)
class Request:
    """With `needs_room`, a prompt that leaves the reply too little of the context counts as too long.

    A text in place of `messages` is completed as it stands, with no chat template, to the end of its line.
    """

    messages: list[Message] | str
    temperature: float
    max_tokens: int
    seed: int
    needs_room: bool = False


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int
    completion_tokens: int
    finished: bool = True


class CallError(Exception):
    """The model could not be asked. That says nothing about its answer, so it never becomes a score."""


class PromptTooLong(Exception):
    """`fits` is the share of the prompt that there is room for, as far as the back end can tell."""

    def __init__(self, fits: float) -> None:
        super().__init__(fits)
        self.fits = fits


class Backend(Protocol):
    @property
    def tuning(self) -> Tuning | None: ...

    async def complete(self, request: Request) -> Reply: ...
