"""Settings of the commands that run methods on models."""

from pydantic import Field

from markovtune.config.base import RunConfig
from markovtune.config.calls import CALL_LIMITS, ChainConfig
from markovtune.config.data import TaskConfig
from markovtune.records import Kind, ServedFormat, UserError

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class InferenceConfig(ChainConfig):
    """How methods call a model."""

    temperature: float | None = Field(
        None, ge=0, description="For every method. By default 1 for aot, 0.7 where samples must differ, else 0."
    )
    samples: int = Field(5, gt=0, description="Samples that cot_sc votes over.")
    refine_rounds: int = Field(2, gt=0, description="Most rounds of critique and revision.")
    tree_breadth: int = Field(3, gt=0, description="Steps that tot and fot propose from each path.")
    tree_beam: int = Field(2, gt=0, description="Paths that they keep.")
    tree_depth: int = Field(4, gt=0, description="Most steps on a path.")
    trees: int = Field(8, gt=0, description="Trees in fot's forest.")


class ServedConfig(InferenceConfig):
    """The settings of a command whose models may be tuned ones behind a server."""

    format: ServedFormat | None = Field(
        None, description="What the endpoints were tuned to write. To set it for only one, write NAME@URL#FORMAT."
    )

    def with_format(self, models: list[str]) -> list[str]:
        """`models`, with `format` on each endpoint that names none."""
        if not self.format:
            return models
        if not any("://" in name for name in models):
            raise UserError("--format is for endpoints. A folder or a hub id records its own format.")
        return [f"{name}#{self.format}" if "://" in name and "#" not in name else name for name in models]


class EvalConfig(RunConfig, TaskConfig, ServedConfig):
    """Score models and methods side by side."""

    command = "eval"
    free_on_resume = RunConfig.free_on_resume | CALL_LIMITS | {"cache_dir"}

    models: list[str] = Field(min_length=1, description="Hub ids, folders, adapters, or endpoints as NAME@URL.")
    tasks: list[str] = Field(
        min_length=1, description="Names, NAME:FILE for a local copy, or your own files or hub data sets."
    )
    methods: list[str] | None = Field(
        None, min_length=1, description="Run each on every model. By default a model's own format, or cot."
    )
    repeats: int = Field(1, gt=0, description="Independent tries at each problem. They also give pass@k.")
    cache_dir: str | None = Field(None, description="A call cache to share between runs. By default each has its own.")
    aflow_tasks: list[str] | None = Field(
        None, description="What aflow searches on, one for each task. By default the task's training problems."
    )
    aflow_problems: int | None = Field(
        None, gt=0, description="Problems to search on. A fifth of the task, 20 at least."
    )
    aflow_rounds: int = Field(20, gt=0, description="Workflows that the optimiser may propose.")
    aflow_optimizer: str | None = Field(None, description="The model that proposes them. By default the one evaluated.")


class SolveConfig(ServedConfig):
    """Answer one question, and print the states as they shrink."""

    command = "solve"
    positionals = ("question",)

    question: str = Field(pattern=r"\S", description="The question.")
    model: str = Field(description="A hub id, a folder, an adapter, or an endpoint as NAME@URL.")
    method: str | None = Field(None, description="By default the model's own format, or markov.")
    context: str = Field("", description="Text that the question is about.")
    kind: Kind | None = Field(None, description="Kind of answer. By default the one the model was tuned on, or math.")


class QuickstartConfig(RunConfig):
    """Generate, tune and evaluate on a synthetic task, with no GPU, key or data set."""

    command = "quickstart"

    output_dir: str = Field("runs/quickstart", min_length=1, description="The run's folder.")
    model_name_or_path: str = Field(SMALL_MODEL, description="The model to tune.")
    max_train_tokens: int = Field(120_000, gt=0, description="Training tokens for each of the two tuned models.")
    problems_per_depth: int = Field(50, gt=0, description="Test problems at each of 2, 4, 8 and 16 hops.")
