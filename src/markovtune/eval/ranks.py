"""The processes of `accelerate launch`. Each scores its share of the problems into a file of its own."""

import os
from datetime import timedelta
from pathlib import Path

from markovtune.jsonl import appending, read_records
from markovtune.records import Attempt


class Ranks:
    def __init__(self) -> None:
        self.index, self.count = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
        self.is_main = self.index == 0
        if self.count > 1:
            from torch import distributed

            if not distributed.is_initialized():
                # Only barriers pass between ranks, and one may finish hours before another.
                distributed.init_process_group("gloo", timeout=timedelta(days=7))

    def wait_for_all(self) -> None:
        if self.count > 1:
            from torch import distributed

            distributed.barrier()

    def traces(self, folder: Path) -> Path:
        return folder / ("traces.jsonl" if self.count == 1 else f"traces-{self.index}.jsonl")


def merge_traces(folder: Path) -> None:
    """Move the ranks' attempts into `traces.jsonl`. If a kill cuts this short, doing it again adds nothing twice."""

    def key(attempt: Attempt) -> tuple[object, ...]:
        return attempt.model, attempt.method, attempt.task, attempt.problem.id, attempt.repeat

    with appending(folder / "traces.jsonl") as append:
        if shards := sorted(folder.glob("traces-[0-9]*.jsonl")):
            merged = set(map(key, read_records(Attempt, folder / "traces.jsonl")))
            for shard in shards:
                with appending(shard):  # drops a half-written last line
                    for attempt in read_records(Attempt, shard):
                        if key(attempt) not in merged:
                            append(attempt)
                shard.unlink()
