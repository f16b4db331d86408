"""`markovtune mix`: one data set from several, by weight. With no weights it joins them whole, as shards need."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from markovtune.config import MixConfig, TaskConfig
from markovtune.console import err, printable, progress
from markovtune.data_gen.card import token_counter, write_card
from markovtune.data_gen.chats import conversation
from markovtune.data_gen.funnel import Funnel, summed_funnels
from markovtune.data_gen.overlap import Overlap
from markovtune.data_gen.seen import Seen, state_key, text_key
from markovtune.data_gen.stored import Record, read_trajectories
from markovtune.jsonl import to_json
from markovtune.records import Completion, Conversation, State, UserError, states
from markovtune.runs import open_run, read_results, replacing, write_results
from markovtune.tasks.sources import file_rows, hub_rows


def mix(config: MixConfig) -> dict[str, Any]:
    overlap, count_tokens = Overlap(), token_counter(config.tokenizer)
    for spec in config.decontaminate or ():
        overlap.add(spec, TaskConfig.resolve({"seed": config.seed}))
    sources = [_Source(name, number) for number, name in enumerate(config.sources)]
    with closing(Seen()) as seen, closing(Seen()) as skipped, closing(Seen()) as problems:
        inputs = {source.name: source.survey(overlap, seen, skipped) for source in sources}
        quotas = _quotas(sources, config.weights, config.limit)
        with open_run(config, inputs | overlap.fingerprints) as folder:
            funnel, about, rng = Funnel(), dict[tuple[str, str], dict[str, Any]](), random.Random(config.seed)
            streams = [source.sample(quota, skipped, rng) for source, quota in zip(sources, quotas, strict=True)]
            with replacing(folder / "trajectories.jsonl") as file, progress("mix", sum(quotas)) as advance:
                while any(quotas):
                    [number] = rng.choices(range(len(sources)), quotas)
                    quotas[number] -= 1
                    record = next(streams[number])
                    print(to_json(record), file=file)
                    funnel.keep(
                        record,
                        not isinstance(record, Conversation) and problems.add(state_key(record.problem.question.state)),
                    )
                    sources[number].credit(record, about, overlap.names)
                    advance()
            results = funnel.results() | summed_funnels([source.results for source in sources if source.results])
            results |= {"errors": 0, "sources": list(about.values()), "tokens": count_tokens(funnel)}
            results["left_out"] = dict(sum((source.left_out for source in sources), Counter[str]()))
            write_card(folder, results)
            return write_results(folder, results)


@dataclass
class _Source:
    name: str
    number: int
    usable: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.path = Path(self.name).expanduser()
        folder = self.path.parent if self.path.name == "trajectories.jsonl" else self.path
        self.results = (read_results(folder) or {}) if (folder / "run.json").exists() else {}
        if (folder / "run.json").exists() and (not self.results or self.results.get("errors")):
            raise UserError(f"The run in {folder} has not finished. The command that began it resumes it.")

    def records(self) -> Iterator[Record]:
        if self.results.get("trajectories") == 0 and not any(s["records"] for s in self.results["sources"]):
            return iter(())  # a shard to which nothing fell
        if self.path.exists() or self.name.count("/") != 1 or self.path.suffix or self.name.startswith((".", "/")):
            if self.results or any(row.get("format_version") for row in islice(file_rows(self.path), 1)):
                return map(self._mixable, read_trajectories(self.name))
            name, rows = self.path.name.split(".")[0], file_rows(self.path)
        else:
            repo, _, subset = self.name.partition(":")
            name, rows = self.name, hub_rows(repo, subset or None, "train")
        return (conversation(name, row) for row in rows)

    def _mixable(self, record: Record | Completion) -> Record:
        if isinstance(record, Completion):
            raise UserError(f"{self.name} holds demonstrations. Mix those with the lists of `markovtune demos`.")
        return record

    def survey(self, overlap: Overlap, seen: Seen, skipped: Seen) -> str:
        """Count the usable records, and note the others in `skipped`. Returns a fingerprint."""
        digest = hashlib.sha256()
        for index, record in enumerate(self.records()):
            if isinstance(record, Conversation):
                key = text_key(*(turn["content"] for turn in record.messages))
                found = any(overlap.find(State(turn["content"])) for turn in record.messages if turn["role"] == "user")
            else:
                start = record.problem.question.state
                key = state_key(*states(start, record.trace.steps))
                found = bool(overlap.find(start, record.problem.gold.answers))
            digest.update(key.to_bytes(8, signed=True))
            if found or not seen.add(key):
                skipped.add(f"{self.number} {index}")
                self.left_out["overlap a test set" if found else "are duplicates"] += 1
            else:
                self.usable += 1
        for reason, count in self.left_out.items():
            err.print(printable(f"{count:,} records of {self.name} {reason}, and are left out."))
        return digest.hexdigest()

    def sample(self, wanted: int, skipped: Seen, rng: random.Random) -> Iterator[Record]:
        """A uniform draw of `wanted` usable records, in their order and with none held in memory."""
        left = self.usable
        for index, record in enumerate(self.records()):
            if f"{self.number} {index}" not in skipped:
                if rng.randrange(left) < wanted:
                    wanted -= 1
                    yield record
                left -= 1

    def credit(self, record: Record, about: dict[tuple[str, str], dict[str, Any]], checked: list[str]) -> None:
        key = record.task, "chat" if isinstance(record, Conversation) else record.source
        unknown = {"task": key[0], "source": key[1], "credit": key[0], "licence": "not stated", "checked_against": []}
        own = next((s for s in self.results.get("sources", ()) if (s["task"], s["source"]) == key), unknown)
        names = list(dict.fromkeys([*own["checked_against"], *checked]))
        entry = about.setdefault(key, own | {"records": 0, "checked_against": names})
        entry["records"] += 1
        entry["checked_against"] = [name for name in entry["checked_against"] if name in names]  # true of every part


def _quotas(sources: Sequence[_Source], weights: Sequence[float] | None, limit: int | None) -> list[int]:
    """How many records each source gives. None is repeated, so the scarcest source bounds the mix."""
    weights = weights or [source.usable for source in sources]
    if not any(weights):
        raise UserError("The sources hold no usable records.")
    shares = [weight / sum(weights) for weight in weights]
    most, scarce = min(
        (int(s.usable / share + 1e-6), s.name) for s, share in zip(sources, shares, strict=True) if share
    )
    if not most or (limit or 0) > most:
        raise UserError(f"At these weights {scarce} is enough for a mix of only {most:,} records.")
    exact = [(limit or most) * share for share in shares]
    quotas = [int(value + 1e-6) for value in exact]
    for number in sorted(range(len(exact)), key=lambda n: quotas[n] - exact[n])[: (limit or most) - sum(quotas)]:
        quotas[number] += 1
    return quotas
