"""A prompt of demonstrations, for any of the three tasks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    """`completion` is the right way to go on from `stem`, and ends its line."""

    stem: str
    completion: str
    answer: str


@dataclass(frozen=True)
class Prompt:
    """The prompt for n demonstrations is a prefix of that for more. `read` finds the answer in a completion."""

    header: str
    demonstrations: list[str]
    queries: list[Query]
    read: Callable[[str], str | None]

    def asked(self, sizes: Sequence[int], queries: int) -> Iterator[tuple[int, str, Query]]:
        """Each n with its texts to complete. If only some of the queries are asked at each n, they take turns."""
        count = min(queries, len(self.queries))
        for turn, n in enumerate(sizes):
            context = self.header + "".join(self.demonstrations[:n])
            for place in range(turn * count, (turn + 1) * count):
                query = self.queries[place % len(self.queries)]
                yield n, context + query.stem, query
