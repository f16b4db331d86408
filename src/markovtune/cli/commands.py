"""What each command runs and prints. Each imports its own machinery, so the others stay quick to start."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich import filesize

from markovtune import api
from markovtune.config import (
    Config,
    DemosConfig,
    EvalConfig,
    ExportConfig,
    GenerateConfig,
    GradeConfig,
    MixConfig,
    PipelineConfig,
    PublishConfig,
    QuickstartConfig,
    ReportConfig,
    RlConfig,
    SftConfig,
    ShowConfig,
    SolveConfig,
    StudyConfig,
)
from markovtune.console import out, printable
from markovtune.methods.together import wait
from markovtune.records import UserError


def _quickstart(config: QuickstartConfig) -> None:
    from markovtune.quickstart import closing_words, quickstart

    _print_scores(wait(quickstart(config)))
    # `make quickstart` runs from a virtual environment that the user has not activated.
    program = "markovtune" if shutil.which("markovtune") else os.path.relpath(f"{sys.prefix}/bin/markovtune")
    _say(closing_words(config, program))


def _generate(config: GenerateConfig) -> None:
    _print_data(api.generate(**config.model_dump()), config.output_dir)


def _mix(config: MixConfig) -> None:
    _print_data(api.mix(**config.model_dump()), config.output_dir)


def _show(config: ShowConfig) -> None:
    from markovtune.cli.show import show_file

    show_file(config)


def _export(config: ExportConfig) -> None:
    from markovtune.data_gen.render import render
    from markovtune.data_gen.stored import read_trajectories

    for trajectory in read_trajectories(config.file):
        for example in render(trajectory, config):
            print(json.dumps(example.row()))


def _sft(config: SftConfig) -> None:
    results = api.sft(**config.model_dump())
    if _is_main_rank():
        loss = "" if results["validation_loss"] is None else f" Validation loss: {results['validation_loss']:.4f}."
        _say(f"Trained on {results['training_tokens']:,} tokens, and saved to {config.output_dir}.{loss}")


def _rl(config: RlConfig) -> None:
    results = api.rl(**config.model_dump())
    if _is_main_rank():
        scores = list(results["task_scores"].values())
        change = f" The task score went from {scores[0]:.1%} to {scores[-1]:.1%}." if scores else ""
        _say(f"Trained for {results['steps']:,} steps, and saved to {config.output_dir}.{change}")
        _say(f"Read sample chains with: markovtune show {config.output_dir}")


def _pipeline(config: PipelineConfig) -> None:
    from markovtune.cli.pipeline import run_pipeline

    run_pipeline(config)


def _eval(config: EvalConfig) -> None:
    results = api.evaluate(**config.model_dump())
    if not _is_main_rank():
        return
    _print_scores(results)
    _say(f"The figures are in {config.output_dir}/results.json. Read traces with: markovtune show {config.output_dir}")


def _demos(config: DemosConfig) -> None:
    results = api.demos(**config.model_dump())
    _say(
        f"Wrote {results['examples']:,} examples of {results['prompts']:,} prompts to {config.output_dir}/demos.jsonl."
    )


def _study(config: StudyConfig) -> None:
    from markovtune.cli.study import print_study

    print_study(api.study(**config.model_dump()))
    _say(f"The figures are in {config.output_dir}/results.json, and the plot is {config.output_dir}/{config.name}.png.")


def _solve(config: SolveConfig) -> None:
    from markovtune.cli.show import show_trace

    trace = api.solve(**config.model_dump())
    show_trace(api.first_state(config), trace)
    if trace.answer is None:
        raise UserError("The model gave no answer.")


def _grade(config: GradeConfig) -> None:
    from markovtune.eval.grade import grade_file

    for line in grade_file(Path(config.file).expanduser()):
        print(json.dumps(line), flush=True)


def _report(config: ReportConfig) -> None:
    page = api.report(*config.runs, **config.model_dump(exclude={"runs"}))
    _say(f"Open {page} in a browser. Its tables are beside it, as Markdown and CSV.")


def _publish(config: PublishConfig) -> None:
    results = api.publish(**config.model_dump())
    if config.dry_run:
        _say(results["card"])
    for name, size in results["files"].items():
        _say(f"{filesize.decimal(size):>10}  {name}")
    if config.output_dir:
        _say(f"These files are in {config.output_dir}.")
    visibility = "private" if results["private"] else "public"
    if config.dry_run:
        _say(f"Nothing was uploaded. Without --dry_run, they go to the {visibility} repo {results['repo']}.")
        return
    _say(f"Published to the {visibility} repo {results['url']}")
    if config.public and results["private"]:
        _say("It was private and stays so, since its history would show too. Its settings on the hub can open it.")


def _print_scores(results: dict[str, Any]) -> None:
    from markovtune.eval.table import print_results

    print_results(results)
    if errors := sum(row["errors"] for row in results["rows"]):
        raise UserError(f"{errors} problems failed and are in no score. The same command again retries them.")


def _print_data(results: dict[str, Any], folder: str) -> None:
    from markovtune.cli.funnel import print_funnel

    print_funnel(results)
    if results["errors"]:
        raise UserError(f"{results['errors']} problems failed. The same command again retries them.")
    _say(f"Read some with: markovtune show {folder}")


def _is_main_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _say(text: str) -> None:
    out.print(printable(text), soft_wrap=True)


COMMANDS: dict[type[Config], Callable[[Any], None]] = {
    QuickstartConfig: _quickstart,
    GenerateConfig: _generate,
    MixConfig: _mix,
    ShowConfig: _show,
    ExportConfig: _export,
    DemosConfig: _demos,
    SftConfig: _sft,
    RlConfig: _rl,
    EvalConfig: _eval,
    StudyConfig: _study,
    PipelineConfig: _pipeline,
    SolveConfig: _solve,
    GradeConfig: _grade,
    ReportConfig: _report,
    PublishConfig: _publish,
}
