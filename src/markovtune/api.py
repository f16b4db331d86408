"""The Python interface. Each function takes its command's settings as keywords, and `config` names a YAML file.

Heavy libraries are imported only once the settings have passed their checks.
"""

from pathlib import Path
from typing import Any

from markovtune.config import (
    DemosConfig,
    EvalConfig,
    GenerateConfig,
    MixConfig,
    PublishConfig,
    ReportConfig,
    RlConfig,
    SftConfig,
    SolveConfig,
    StudyConfig,
)
from markovtune.methods.together import wait
from markovtune.records import Question, State, Trace, UserError
from markovtune.text import passages


def generate(**settings: Any) -> dict[str, Any]:
    """Write checked trajectories, and return the run's results. Check its `errors`."""
    config = GenerateConfig.resolve(settings)
    from markovtune.data_gen.generate import generate

    return wait(generate(config))


def mix(**settings: Any) -> dict[str, Any]:
    """Mix trajectories and chat data, and return the run's results."""
    config = MixConfig.resolve(settings)
    from markovtune.data_gen.mix import mix

    return mix(config)


def demos(**settings: Any) -> dict[str, Any]:
    """Write demonstrations to train on, and return the run's results."""
    config = DemosConfig.resolve(settings)
    from markovtune.data_gen.demos.command import demos

    return demos(config)


def sft(**settings: Any) -> dict[str, Any]:
    """Fine-tune a model, and return the run's results."""
    config = SftConfig.resolve(settings)
    from markovtune.train.sft import sft

    return sft(config)


def rl(**settings: Any) -> dict[str, Any]:
    """Improve a model's chains with GRPO, and return the run's results."""
    config = RlConfig.resolve(settings)
    from markovtune.train.rl.run import rl

    return rl(config)


def evaluate(**settings: Any) -> dict[str, Any]:
    """Score models, and return the run's results. Check each row's `errors`."""
    config = EvalConfig.resolve(settings)
    from markovtune.eval.runner import evaluate

    return wait(evaluate(config.model_copy(update={"models": config.with_format(config.models)})))


def study(name: str | None = None, **settings: Any) -> dict[str, Any]:
    """Run a sample-complexity study, and return the run's results."""
    config = StudyConfig.resolve(settings | ({"name": name} if name else {}))
    from markovtune.eval.study.runner import study

    return wait(study(config))


def report(*runs: str | Path, **settings: Any) -> Path:
    """Write a report on the runs in these folders, and return the path of its page."""
    config = ReportConfig.resolve(({"runs": runs} if runs else {}) | settings)
    from markovtune.eval.report.command import report

    return report(config)


def publish(folder: str | Path, repo: str, **settings: Any) -> dict[str, Any]:
    """Upload a model or a data set. Returns its `repo`, `url`, `private`, `card`, and `files` with their sizes."""
    config = PublishConfig.resolve({"folder": folder, "repo": repo, **settings})
    from markovtune.hub import publish

    return publish(config)


def solve(question: str, **settings: Any) -> Trace:
    """Answer one question. The trace's `answer` is None if the model gave none."""
    config = SolveConfig.resolve({"question": question, **settings})
    from markovtune.backends.models import find_model
    from markovtune.backends.types import CallError
    from markovtune.methods.catalog import plan, run_method

    source = find_model(*config.with_format([config.model]))
    method = plan(config.method or (source.tuning.format if source.tuning else "markov"), config)
    if method.searches:
        raise UserError("aflow must first search on problems with answers, so it runs under `markovtune eval` only.")
    asked = Question(first_state(config), config.kind or (source.tuning.kind if source.tuning else "math"))

    async def run() -> Trace:
        async with source.open(config) as backend:
            return await run_method(method, asked, backend, config, config.seed)

    try:
        return wait(run())
    except CallError as error:
        raise UserError(f"The model could not be asked: {error}") from None


def first_state(config: SolveConfig) -> State:
    return State(config.question.strip(), passages(config.context))
