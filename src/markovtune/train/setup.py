"""What both trainers do before the first step: TRL's arguments, and the model with its adapter."""

from collections.abc import Callable
from typing import Any

import torch
from peft import LoraConfig
from peft.tuners.tuners_utils import BaseTunerLayer
from transformers import TrainingArguments, set_seed

from markovtune.backends.checkpoints import Checkpoint
from markovtune.backends.weights import load_model, pick_dtype
from markovtune.config import TrainConfig
from markovtune.records import UserError

# Settings that TRL takes as they are.
_FORWARDED = {
    *("output_dir", "seed", "lr_scheduler_type", "warmup_steps", "optim", "weight_decay", "max_grad_norm"),
    *("adam_beta1", "adam_beta2", "adam_epsilon", "logging_steps", "eval_steps", "save_steps", "save_total_limit"),
    "run_name",
}


def arguments(cls: type[TrainingArguments], config: TrainConfig, **own: Any) -> TrainingArguments:
    on_gpu = torch.cuda.is_available() and not config.use_cpu
    try:
        args = cls(
            **config.model_dump(include=_FORWARDED),
            bf16=pick_dtype(config.dtype, torch.device("cuda" if on_gpu else "cpu")) == torch.bfloat16,
            use_cpu=not on_gpu,
            activation_checkpointing=config.gradient_checkpointing,
            report_to=[tracker for tracker in config.report_to if tracker != "none"],
            remove_unused_columns=False,
            ddp_find_unused_parameters=False,
            disable_tqdm=True,
            **own,
        )
    except ValueError as error:
        raise UserError(str(error)) from None
    if args.n_gpu > 1:
        raise UserError(
            f"This process sees {args.n_gpu} GPUs. Use them all with `accelerate launch -m markovtune "
            f"{config.command}`, or pick one with CUDA_VISIBLE_DEVICES."
        )
    return args


def build[T](
    make: Callable[..., T], config: TrainConfig, checkpoint: Checkpoint, args: TrainingArguments, dropout: float = 0
) -> T:
    """The trainer that `make` gives for the loaded model. An adapter is trained further, and not given another."""
    set_seed(config.seed)  # for weights that start at random
    # Trained weights stay in float32, since bfloat16 would round small updates away.
    model = load_model(checkpoint, torch.bfloat16 if args.bf16 and config.use_peft else torch.float32, trainable=True)
    if checkpoint.base and not config.use_peft:
        model = model.merge_and_unload().requires_grad_(True)
    layers = "all-linear" if config.lora_target_modules in (None, ["all-linear"]) else config.lora_target_modules
    lora = LoraConfig(
        task_type="CAUSAL_LM",
        r=config.lora_r,
        lora_alpha=config.lora_alpha,
        lora_dropout=dropout,
        target_modules=layers,
    )
    try:
        trainer = make(model=model, args=args, peft_config=lora if config.use_peft and not checkpoint.base else None)
    except (ImportError, RuntimeError, ValueError) as error:  # such as an unknown LoRA layer, or a missing tracker
        raise UserError(f"Cannot set up training: {error}") from error
    for layer in model.modules():
        if isinstance(layer, BaseTunerLayer) and args.bf16:
            layer.cast_input_dtype_enabled = False  # autocast would cast PEFT's float32 copy straight back
    return trainer
