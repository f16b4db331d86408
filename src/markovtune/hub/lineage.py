"""How a checkpoint was trained, read from the folders of the runs that led to it."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.config import RlConfig, SftConfig
from markovtune.data_gen.stored import data_fingerprint
from markovtune.runs import Run, read_run

_TRAINERS = {config.command: config for config in (SftConfig, RlConfig)}
# Any other text may be a path or a host.
_PUBLIC_TEXT = {"format", "contraction", "dtype", "optim", "lr_scheduler_type", "lora_target_modules", "scale_rewards"}


@dataclass(frozen=True)
class Stage:
    """One run of a trainer. `step` is set if what came of it is one of its intermediate checkpoints.

    `data` is the run that wrote its training data.
    """

    run: Run
    step: int | None
    data: Run | None

    @property
    def sources(self) -> list[dict[str, Any]]:
        return self.data.results.get("sources", []) if self.data and self.data.results else []

    @property
    def start(self) -> str:
        return self.run.config["model_name_or_path"]

    @property
    def tasks(self) -> list[str]:
        if task := self.run.config.get("task") or (self.data and self.data.config.get("task")):
            name = task.partition(":")[0]  # less a benchmark's local copy
            return [PurePath(name).name.split(".")[0]]
        return list(dict.fromkeys(source["task"] for source in self.sources))

    @property
    def title(self) -> str:
        return "GRPO on whole chains" if self.run.command == "rl" else "supervised fine-tuning"

    @property
    def summary(self) -> str:
        results, data = self.run.results, ", ".join(self.tasks) or Path(self.run.config["dataset_name"]).name
        if self.step or not results:
            return f"{f'The first {self.step:,} steps of a' if self.step else 'An unfinished'} run on {data}."
        if self.run.command == "rl":
            return f"{results['steps']:,} steps on {data}, rewarded by the final answer."
        return (
            f"{results['steps']:,} steps over {results['problems_seen']:,} problems of {data}: "
            f"{results['training_tokens']:,} training tokens, {results['target_tokens']:,} of them targets."
        )

    @property
    def settings(self) -> list[dict[str, str]]:
        idle = _TRAINERS[self.run.command].free_on_resume
        lists = {key: v if isinstance(v, list) else [v] for key, v in self.run.config.items() if v is not None}
        shown = {
            key: " ".join(map(str, values))
            for key, values in lists.items()
            if key not in idle and (key in _PUBLIC_TEXT or not any(isinstance(value, str) for value in values))
        }
        return [{"Name": key, "Value": value} for key, value in (shown | self.run.versions).items()]


def lineage(checkpoint: Checkpoint) -> list[Stage]:
    """From the first stage to the last. A folder that has changed since a run read it is not described."""
    saved = re.fullmatch(r"checkpoint-(\d+)", checkpoint.folder.name)
    run = read_run(checkpoint.folder.parent if saved else checkpoint.folder)
    if not run or run.command not in _TRAINERS:
        return []
    stage = Stage(run, int(saved[1]) if saved else None, _data(run))
    folder = run.locate(stage.start)
    if folder and any(folder.glob("*.safetensors")):
        before = find_checkpoint(str(folder.resolve()))
        if before.fingerprint == run.inputs.get(stage.start):
            return [*lineage(before), stage]
    return [stage]


def _data(run: Run) -> Run | None:
    name = run.config.get("dataset_name")
    if not name or not (path := run.locate(name)):
        return None
    data = read_run(path if path.is_dir() else path.parent)
    if not data or not (path.is_file() or any(path.glob("*.jsonl"))):
        return None
    return data if data_fingerprint(str(path)) == run.inputs.get(name) else None
