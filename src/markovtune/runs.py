"""A run's folder: the resolved config, what went in, and the results. The same command again resumes it."""

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import yaml
from filelock import FileLock, Timeout

from markovtune.config import RunConfig
from markovtune.jsonl import check_version, read_json
from markovtune.records import FORMAT_VERSION, UserError

DATA_COMMANDS = ("generate", "mix", "demos")

_PACKAGES = ("markovtune", "torch", "transformers", "trl", "peft", "accelerate", "datasets", "math-verify")
_WORK = (
    "results.json",
    "trajectories.jsonl",
    "rejected.jsonl",
    "demos.jsonl",
    "replies.jsonl",
    "traces*.jsonl",
    "*.safetensors",
    "checkpoint-*",
    "*/run.json",
    "aflow-*",
)


@dataclass(frozen=True)
class Run:
    """A run as its folder records it. `results` is None until it has finished."""

    folder: Path
    command: str
    config: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str]
    results: dict[str, Any] | None

    def locate(self, name: str) -> Path | None:
        """The file or folder that the run called `name`, if it is still there. The run may have begun elsewhere."""
        given, own = Path(self.config["output_dir"]).parts, self.folder.resolve().parts
        start = Path(*own[: -len(given)]) if given and own[-len(given) :] == given else Path()
        path = start / Path(name).expanduser()
        return path if path.exists() else None


def read_run(folder: Path) -> Run | None:
    """None if the folder holds no run of ours."""
    path = folder / "run.json"
    record = read_json(path) if path.is_file() else None
    keys = ("command", "config", "inputs", "versions")
    if not isinstance(record, dict) or not record.keys() >= {"format_version", *keys}:
        return None
    check_version(record, str(path))
    return Run(folder, **{key: record[key] for key in keys}, results=read_results(folder))


@contextmanager
def open_run(config: RunConfig, inputs: Mapping[str, str] | None = None) -> Iterator[Path]:
    """Claim `config.output_dir`. `inputs` fingerprints the data and weights, which may change under one name."""
    folder = Path(config.output_dir)
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--output_dir {folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is writing to {folder}.") from None
    try:
        _claim(folder, config, dict(inputs or {}))
        yield folder
    finally:
        lock.release()


def write_results(folder: Path, results: Mapping[str, Any]) -> dict[str, Any]:
    stamped = {"format_version": FORMAT_VERSION, **results}
    write_whole(folder / "results.json", json.dumps(stamped, indent=2))
    return stamped


def read_results(folder: Path) -> dict[str, Any] | None:
    path = folder / "results.json"
    return read_json(path) if path.exists() else None


def is_finished(config: RunConfig) -> bool:
    """Whether the folder has this run's results, with no errors. Other settings there are refused."""
    folder = Path(config.output_dir)
    if not (results := read_results(folder)) or not (record := folder / "run.json").exists():
        return False
    _check_same(folder, read_json(record), config, {})
    return not any(part.get("errors") for part in (results, *results.get("rows", ())))


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.rstrip("\n") + "\n")


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """Write so that a kill leaves the old file or the new one, never half of either."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        yield file
    partial.replace(path)


def _claim(folder: Path, config: RunConfig, inputs: dict[str, str]) -> None:
    record = folder / "run.json"
    started = any(path.stat().st_size for pattern in _WORK for path in folder.glob(pattern))
    settings = config.model_dump(mode="json")
    if not record.exists():
        if started or (folder / "config.yaml").exists():
            raise UserError(f"{folder} holds files that this run would overwrite. Choose another --output_dir.")
    elif started:
        _check_same(folder, read_json(record), config, inputs)
        return
    run = {
        "format_version": FORMAT_VERSION,
        "command": config.command,
        "seed": config.seed,
        "config": settings,
        "inputs": inputs,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
    }
    write_whole(record, json.dumps(run, indent=2))
    write_whole(folder / "config.yaml", yaml.safe_dump(settings, sort_keys=False))


def _check_same(folder: Path, run: dict[str, Any], config: RunConfig, inputs: dict[str, str]) -> None:
    if run["command"] != config.command:
        raise UserError(f"{folder} holds a run of `{run['command']}`. Choose another --output_dir.")
    # A setting that is newer than the run had its default then.
    before = {name: field.default for name, field in type(config).model_fields.items()} | run["config"]
    changes = [
        f"{key}: {before[key]!r} then, {value!r} now"
        for key, value in config.model_dump(mode="json").items()
        if key not in config.free_on_resume and before[key] != value
    ] or [f"the contents of {name}" for name, value in inputs.items() if run["inputs"].get(name, value) != value]
    if changes:
        listed = "".join(f"\n  {change}" for change in changes)
        raise UserError(f"{folder} holds a run that differs in:{listed}\nUndo that, or choose another --output_dir.")
