"""Settings of the commands that make and read trajectories."""

from typing import Annotated

from pydantic import Field

from markovtune.config.base import Config, RunConfig
from markovtune.records import Form, Format, Kind

MAX_DEPTH = 1000


class TaskConfig(Config):
    """Which of a task's problems to use."""

    split: str = Field("test", description="The task's split.")
    limit: int | None = Field(None, gt=0, description="Use this many problems of each task.")
    depths: list[Annotated[int, Field(gt=0, le=MAX_DEPTH)]] | None = Field(
        None, min_length=1, description="Depths of a procedural task, taken in turn. 1 2 3 4 to train, else 2 4 8 16."
    )
    question_column: str = Field("question", description="In your own data, the column of questions.")
    answer_column: str = Field("answer", description="In your own data, the column of answers.")
    context_column: str | None = Field(None, description="In your own data, the column of contexts. [context]")
    kind: Kind | None = Field(None, description="In your own data, the kind of answer. Told from them by default.")
    seed: int = Field(0, ge=0, description="Seed of all randomness.")


class GenerateConfig(RunConfig, TaskConfig):
    """Write checked trajectories for a task's problems."""

    command = "generate"

    task: str = Field(description="hops, gsm8k, or gsm8k:FILE for a local copy.")
    split: str = Field("train", description="The task's split. A test split is refused.")


class RenderConfig(Config):
    """How a trajectory becomes training examples."""

    format: Format = Field("markov", description="markov: one example per transition. cot and direct: the controls.")
    contraction: Form = Field("edit", description="Whether markov edits the question or retypes it.")
    dag: bool = Field(False, description="Have markov write the dependent sub-questions and their edges too.")


class ExportConfig(RenderConfig):
    """Print trajectories as prompt/completion message rows, in JSON Lines."""

    command = "export"
    positional = "file"

    file: str = Field(description="A trajectories.jsonl, or the folder that holds it.")


class ShowConfig(Config):
    """Print trajectories or evaluation traces for a person to read."""

    command = "show"
    positional = "file"

    file: str = Field(description="A trajectories.jsonl or traces.jsonl, or the folder that holds it.")
    limit: int = Field(10, gt=0, description="How many to print.")
    skip: int = Field(0, ge=0, description="How many to pass over first.")


class GradeConfig(Config):
    """Score replies, and print one JSON line with `score` for each."""

    command = "grade"
    positional = "file"

    file: str = Field(description="Rows with `kind` (math, qa, choice or code), `response` and `gold`.")
