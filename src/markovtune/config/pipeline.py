"""A recipe for the whole pipeline: the flags of each stage."""

from pydantic import Field

from markovtune.config.base import Config


class PipelineConfig(Config):
    """Run generate, sft, rl and eval in turn, passing each the last one's output. Finished stages are skipped."""

    command = "pipeline"

    output_dir: str = Field(min_length=1, description="Each stage gets a folder in it.")
    model_name_or_path: str = Field(description="The model to tune.")
    generate: str = Field(description="The flags of generate, in one string.")
    sft: str = Field("", description="The flags of sft, less its model, data and folder.")
    rl: str | None = Field(None, description="The flags of rl, less its model and folder. Without them there is no RL.")
    eval: str = Field(description="The flags of eval, which scores the base model and each tuned one.")
    launch: str | None = Field(None, description="ddp, zero2, zero3, zero3-offload, or a config file of Accelerate's.")
    num_processes: int | None = Field(None, gt=0, description="Ranks to launch. By default one for each GPU.")
