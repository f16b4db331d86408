"""Settings of the trainer. Those that TRL has keep TRL's names and meanings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from markovtune.config.base import RunConfig
from markovtune.config.data import RenderConfig


class SftConfig(RunConfig, RenderConfig):
    """Fine-tune a model on trajectories."""

    command = "sft"
    free_on_resume = RunConfig.free_on_resume | {
        "gradient_checkpointing",
        "logging_steps",
        "report_to",
        "run_name",
        "save_total_limit",
    }

    model_name_or_path: str = Field(
        description="A hub id, a folder or an adapter. For random weights, a config.json or tiny-llama."
    )
    dataset_name: str = Field(description="A trajectories.jsonl or demos.jsonl, or the folder that holds it.")
    validation_fraction: float = Field(0.02, ge=0, lt=1, description="Share of problems held out, 200 at most.")
    max_length: int | None = Field(None, gt=0, description="Drop longer examples. The model's context by default.")
    pack_length: int = Field(1024, gt=0, description="Tokens in a pack. A longer example gets a pack of its own.")
    max_train_tokens: int | None = Field(None, gt=0, description="Train on this many tokens, in place of epochs.")

    dtype: Literal["auto", "bfloat16", "float32"] = Field(
        "auto", description="Precision of the arithmetic. auto: bfloat16 where the hardware has it."
    )
    use_peft: bool = Field(True, description="Train a LoRA adapter. false trains all the weights.")
    lora_r: int = Field(16, gt=0, description="LoRA rank.")
    lora_alpha: int = Field(32, gt=0, description="LoRA scale, over the rank.")
    lora_dropout: float = Field(0.0, ge=0, lt=1, description="LoRA dropout.")
    lora_target_modules: list[str] | None = Field(None, description="Layers to adapt. All linear ones by default.")

    learning_rate: float | None = Field(None, gt=0, description="Peak rate. 2e-4 for LoRA, 2e-5 for all weights.")
    lr_scheduler_type: str = Field("linear", description="Any of Transformers' schedules.")
    warmup_steps: float = Field(0.05, ge=0, description="Warm-up steps, or their share if below 1.")
    num_train_epochs: float = Field(1.0, gt=0, description="Passes over the data.")
    max_steps: int = Field(-1, ge=-1, description="Train for this many steps, in place of epochs.")
    per_device_train_batch_size: int = Field(2, gt=0, description="Packs per device in one forward pass.")
    gradient_accumulation_steps: int = Field(1, gt=0, description="Forward passes per step.")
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
    push_to_hub: bool = Field(False, description="Refused: markovtune does not publish yet.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.push_to_hub:
            raise ValueError("--push_to_hub is refused: markovtune does not publish yet. Upload the folder yourself.")
        if self.max_steps == 0:
            raise ValueError("--max_steps 0 would train on nothing.")
        if self.max_train_tokens and self.max_steps > 0:
            raise ValueError("Give --max_train_tokens or --max_steps, not both. Each sets the length of the run.")
        return self
