"""Settings of the trainers. Those that TRL has keep TRL's names and meanings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from markovtune.config.base import RunConfig
from markovtune.config.data import RenderConfig, TaskConfig

SHAPING = ("valid", "equivalent", "shrinking", "brevity")


class TrainConfig(RunConfig):
    """What both trainers take."""

    free_on_resume = RunConfig.free_on_resume | {
        "gradient_checkpointing",
        "hub_model_id",
        "logging_steps",
        "push_to_hub",
        "report_to",
        "run_name",
        "save_total_limit",
    }

    model_name_or_path: str = Field(
        description="A hub id, a folder or an adapter. For random weights, a config.json or tiny-llama."
    )
    dtype: Literal["auto", "bfloat16", "float32"] = Field(
        "auto", description="Precision of the arithmetic. auto: bfloat16 where the hardware has it."
    )
    use_peft: bool = Field(True, description="Train a LoRA adapter. false trains all the weights.")
    lora_r: int = Field(16, gt=0, description="LoRA rank.")
    lora_alpha: int = Field(32, gt=0, description="LoRA scale, over the rank.")
    lora_target_modules: list[str] | None = Field(None, description="Layers to adapt. All linear ones by default.")

    warmup_steps: float = Field(0.05, ge=0, description="Warm-up steps, or their share if below 1.")
    lr_scheduler_type: str = Field("linear", description="Any of Transformers' schedules.")
    num_train_epochs: float = Field(1.0, gt=0, description="Passes over the data.")
    max_steps: int = Field(-1, ge=-1, description="Train for this many steps, in place of epochs.")
    gradient_checkpointing: bool = Field(False, description="Save memory by computing activations twice.")
    optim: str = Field("adamw_torch_fused", description="Any of Transformers' optimisers.")
    weight_decay: float = Field(0.0, ge=0, description="AdamW's weight decay.")
    adam_beta1: float = Field(0.9, ge=0, lt=1, description="Adam's first-moment decay.")
    adam_beta2: float = Field(0.999, ge=0, lt=1, description="Adam's second-moment decay.")
    adam_epsilon: float = Field(1e-8, gt=0, description="Adam's epsilon.")
    max_grad_norm: float = Field(1.0, ge=0, description="Clip the gradient to this norm. 0 never clips.")
    use_cpu: bool = Field(False, description="Train on the CPU even if there is a GPU.")

    logging_steps: float = Field(10, gt=0, description="Steps between metrics, or a share of the run if below 1.")
    eval_steps: float | None = Field(None, gt=0, description="Steps between validations. There is one at the end.")
    save_steps: float = Field(200, gt=0, description="Steps between checkpoints, or a share of the run if below 1.")
    save_total_limit: int = Field(2, gt=0, description="Checkpoints to keep.")
    report_to: list[str] = Field(["none"], description="Trackers, such as wandb.")
    run_name: str | None = Field(None, description="The run's name in the tracker.")
    push_to_hub: bool = Field(False, description="Publish the result to a private repo, as `publish` does.")
    hub_model_id: str | None = Field(None, description="That repo. By default the name of --output_dir.")

    max_completion_length: int = Field(512, gt=0, description="Longest reply to one call, where the model generates.")
    max_transitions: int | None = Field(None, gt=0, description="Longest chain there. [64]")
    concurrency: int = Field(256, gt=0, description="Replies that a rank generates at once.")

    @model_validator(mode="after")
    def _trains(self) -> Self:
        if self.hub_model_id and not self.push_to_hub:
            raise ValueError("--hub_model_id needs --push_to_hub.")
        if self.max_steps == 0:
            raise ValueError("--max_steps 0 would train on nothing.")
        return self


class SftConfig(TrainConfig, RenderConfig):
    """Fine-tune a model on trajectories or demonstrations."""

    command = "sft"
    free_on_resume = TrainConfig.free_on_resume | {"concurrency", "torch_compile"}

    dataset_name: str = Field(description="A trajectories.jsonl or demos.jsonl, or the folder that holds it.")
    validation_fraction: float = Field(0.02, ge=0, lt=1, description="Share of problems held out, 200 at most.")
    eval_problems: int = Field(0, ge=0, description="Held-out problems to solve at each validation, for a task score.")
    max_length: int | None = Field(None, gt=0, description="Drop longer examples. The model's context by default.")
    pack_length: int = Field(1024, gt=0, description="Tokens in a pack. A longer example gets a pack of its own.")
    max_train_tokens: int | None = Field(None, gt=0, description="Train on this many tokens, in place of epochs.")
    lora_dropout: float = Field(0.0, ge=0, lt=1, description="LoRA dropout.")
    learning_rate: float | None = Field(
        None, gt=0, description="Peak rate. 2e-4 for LoRA, 2e-5 for all weights, 1e-3 for random ones."
    )
    per_device_train_batch_size: int = Field(2, gt=0, description="Packs per device in one forward pass.")
    gradient_accumulation_steps: int = Field(1, gt=0, description="Forward passes per step.")
    torch_compile: bool | None = Field(None, description="Compile the model? By default, where the run repays it.")

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.max_train_tokens and self.max_steps > 0:
            raise ValueError("Give --max_train_tokens or --max_steps, not both. Each sets the length of the run.")
        return self


class RlConfig(TrainConfig, TaskConfig):
    """Improve a model's chains with GRPO, from final answers alone."""

    command = "rl"
    free_on_resume = TrainConfig.free_on_resume | {"concurrency", "pack_length", "vllm_server_base_url"}

    task: str = Field(description="A name, NAME:FILE for a local copy, or your own file or hub data set.")
    split: str = Field("train", description="The task's split. A test split is refused.")
    decontaminate: list[str] | None = Field(None, description="More test sets, as tasks. What overlaps them goes.")
    format: Literal["markov", "cot", "direct"] | None = Field(
        None, description="What the model writes. By default its own format, or markov. cot is the control."
    )
    eval_problems: int = Field(64, ge=0, description="Problems held out for the task score, a tenth at most.")

    num_generations: int = Field(8, ge=2, description="Chains in a group, all for one problem.")
    per_device_train_batch_size: int = Field(32, gt=0, description="Chains per device in a step, before accumulation.")
    gradient_accumulation_steps: int = Field(1, gt=0, description="Multiplies the chains in a step.")
    pack_length: int = Field(2048, gt=0, description="Tokens in one forward pass. It sets memory, and no result.")
    temperature: float = Field(1.0, gt=0, description="Of the rollouts. The loss scores the same distribution.")
    learning_rate: float | None = Field(None, gt=0, description="Peak rate. 2e-5 for LoRA, 1e-6 for all weights.")
    lr_scheduler_type: str = Field("constant_with_warmup", description="Any of Transformers' schedules.")
    beta: float = Field(0.0, ge=0, description="Weight of the KL divergence from the model that the run began with.")
    scale_rewards: Literal["group", "none"] = Field("group", description="Divide advantages by the group's spread?")
    logging_steps: float = Field(1, gt=0, description="Steps between metrics, or a share of the run if below 1.")
    save_steps: float = Field(20, gt=0, description="Steps between checkpoints, or a share of the run if below 1.")
    eval_steps: float | None = Field(0.1, gt=0, description="Steps between task scores, or a share of the run.")

    valid_weight: float = Field(0.0, ge=0, description="Reward for a chain whose every transition can be applied.")
    equivalent_weight: float = Field(0.0, ge=0, description="For one whose every new state is solved rightly afresh.")
    shrinking_weight: float = Field(0.0, ge=0, description="For one whose every state is shorter than the last.")
    brevity_weight: float = Field(0.0, ge=0, description="For few tokens. The four weights must sum to under 0.5.")

    use_vllm: bool = Field(False, description="Roll out with vLLM, through TRL.")
    vllm_mode: Literal["colocate", "server"] = Field("colocate", description="In each rank, or `trl vllm-serve`.")
    vllm_server_base_url: str | None = Field(None, description="Where that server is. By default TRL's.")
    vllm_gpu_memory_utilization: float = Field(0.3, gt=0, le=1, description="vLLM's share of a GPU when colocated.")

    @property
    def weights(self) -> dict[str, float]:
        return {term: getattr(self, f"{term}_weight") for term in SHAPING}

    @model_validator(mode="after")
    def _right_beats_wrong(self) -> Self:
        if sum(self.weights.values()) >= 0.5:
            raise ValueError("The reward weights must sum to under 0.5, or a wrong chain could outrank a right one.")
        return self
