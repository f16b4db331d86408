"""`markovtune pipeline`: each stage in a process of its own, so that it has all the memory."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from markovtune.cli.flags import parse
from markovtune.config import EvalConfig, GenerateConfig, PipelineConfig, RlConfig, RunConfig, SftConfig
from markovtune.config.base import RECIPES, unknown
from markovtune.console import err, printable
from markovtune.records import UserError
from markovtune.runs import is_finished


def run_pipeline(config: PipelineConfig) -> None:
    stages = list(_stages(config))
    # A bad flag in the last stage should not wait for the first three.
    settings = [parse(words, [GenerateConfig, SftConfig, RlConfig, EvalConfig]) for words in stages]
    launchers = {"generate": [], **dict.fromkeys(("sft", "rl"), _launcher(config, config.launch))}
    launchers["eval"] = _launcher(config, config.launch and "ddp")
    stale = False  # a stage that follows one that ran checks its own inputs
    for words, stage in zip(stages, settings, strict=True):
        assert isinstance(stage, RunConfig)
        if not stale and is_finished(stage):
            err.print(printable(f"{stage.command} is finished: {stage.output_dir}"))
            continue
        stale = True
        err.rule(stage.command)
        if code := subprocess.call([sys.executable, *launchers[stage.command], "-m", "markovtune", *words]):
            raise UserError(f"{stage.command} stopped with status {code}. The same command again resumes from there.")


def _stages(config: PipelineConfig) -> Iterator[list[str]]:
    def stage(command: str, flags: str, *inputs: str) -> list[str]:
        try:
            return [command, *shlex.split(flags), *inputs, "--output_dir", folder(command)]
        except ValueError as error:
            raise UserError(f"Cannot read the flags of {command}: {error}") from None

    def folder(command: str) -> str:
        return str(Path(config.output_dir, command))

    models = [config.model_name_or_path, folder("sft")]
    yield stage("generate", config.generate)
    yield stage("sft", config.sft, "--model_name_or_path", models[0], "--dataset_name", folder("generate"))
    if config.rl:
        yield stage("rl", config.rl, "--model_name_or_path", models[1])
        models.append(folder("rl"))
    yield stage("eval", config.eval, "--models", *models)


def _launcher(config: PipelineConfig, name: str | None) -> list[str]:
    if not name:
        return []
    shipped = {path.stem: path for path in RECIPES.glob("accelerate/*.yaml")}
    if name not in shipped and not Path(name).is_file():
        raise unknown("launch config", name, shipped)
    ranks = ["--num_processes", str(config.num_processes)] if config.num_processes else []
    return ["-m", "accelerate.commands.launch", "--config_file", str(shipped.get(name, name)), *ranks]
