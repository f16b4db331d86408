"""Settings of the commands that make and read trajectories."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from markovtune.config.base import Config, RunConfig
from markovtune.config.calls import CALL_LIMITS, ChainConfig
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


class DataSetConfig(RunConfig):
    """The settings of a command that writes training data and its card."""

    decontaminate: list[str] | None = Field(None, description="More test sets, as tasks. What overlaps them goes.")
    tokenizer: str | None = Field(None, description="A model whose tokens the card counts. By default it estimates.")


class GenerateConfig(DataSetConfig, TaskConfig, ChainConfig):
    """Write checked trajectories for a task's problems, from its oracle or a teacher."""

    command = "generate"
    free_on_resume = DataSetConfig.free_on_resume | CALL_LIMITS

    task: str = Field(description="A name, NAME:FILE for a local copy, or your own file or hub data set.")
    split: str = Field("train", description="The task's split. A test split is refused.")
    teacher: str | None = Field(None, description="A hub id, a folder, an adapter, or an endpoint as NAME@URL.")
    attempts: int = Field(4, gt=0, le=1024, description="The teacher's independent chains for each problem.")
    draws: int = Field(2, gt=0, le=64, description="Tries at each decomposition and contraction, until one passes.")
    temperature: float = Field(0.7, ge=0, description="The teacher's temperature.")
    contraction: Form = Field("rewrite", description="What the teacher is asked for. Either trains both forms.")
    num_shards: int = Field(1, gt=0, description="Split the problems among this many runs.")
    shard_index: int = Field(0, ge=0, description="Which of them this is, from 0.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.shard_index >= self.num_shards:
            raise ValueError(f"--shard_index counts from 0, so it must be below --num_shards ({self.num_shards}).")
        if self.teacher and self.attempts > 1 and not self.temperature:
            raise ValueError("At --temperature 0 all attempts would be the same. Raise it, or set --attempts 1.")
        return self


class MixConfig(DataSetConfig):
    """Mix trajectories and chat data by weight, or join shards."""

    command = "mix"
    positionals = ("sources",)

    sources: list[str] = Field(min_length=1, description="Runs of generate, and files or hub sets with `messages`.")
    weights: list[Annotated[float, Field(gt=0)]] | None = Field(
        None, description="Each source's share of the records. By default all of each is taken."
    )
    limit: int | None = Field(None, gt=0, description="Records in the mix. By default as many as the weights allow.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weights and len(self.weights) != len(self.sources):
            raise ValueError(f"--weights needs one number for each of the {len(self.sources)} sources.")
        return self


class RenderConfig(Config):
    """How a trajectory becomes training examples."""

    format: Format = Field(
        "markov", description="markov: an example per transition. aot: per role. The rest: controls."
    )
    contraction: Form = Field("edit", description="Whether a contraction edits the question or retypes it.")
    dag: bool = Field(False, description="Have markov write the dependent sub-questions and their edges too.")


class ExportConfig(RenderConfig):
    """Print trajectories as prompt/completion message rows, in JSON Lines."""

    command = "export"
    positionals = ("file",)

    file: str = Field(description="A trajectories.jsonl, or the folder that holds it.")


class ShowConfig(Config):
    """Print trajectories or evaluation traces for a person to read."""

    command = "show"
    positionals = ("file",)

    file: str = Field(description="A trajectories.jsonl, rejected.jsonl or traces.jsonl, or a run's folder.")
    limit: int = Field(10, gt=0, description="How many to print.")
    skip: int = Field(0, ge=0, description="How many to pass over first.")


class GradeConfig(Config):
    """Score replies, and print one JSON line with `score` for each."""

    command = "grade"
    positionals = ("file",)

    file: str = Field(description="Rows with `kind` (math, qa, choice or code), `response` and `gold`.")
