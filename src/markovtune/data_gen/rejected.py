"""The signal that a problem or a transition is not fit to train on."""

from markovtune.records import Filter


class Rejected(Exception):
    """Its message is the reason under which it is counted, so it names no particular problem."""

    def __init__(self, filter: Filter, reason: str) -> None:
        super().__init__(reason)
        self.filter = filter
