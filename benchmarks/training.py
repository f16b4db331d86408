"""What the two training benchmarks share: one adapter to start from, and a clock on the steps."""

import time
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, TrainerCallback

from markovtune.backends.weights import own_device, pick_dtype

ON_GPU = torch.cuda.is_available()
DTYPE = pick_dtype("auto", own_device())
LEARNING_RATE = 2e-4


def new_adapter(model: str, folder: Path) -> str:
    """Rank 16 on all linear layers. Every arm starts from these same weights, so their gradients can be compared."""
    torch.manual_seed(0)
    lora = LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear")
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(model, dtype=DTYPE), lora)
    # From zero, the first updates vanish when they are added in bfloat16, but not in compiled code. Losses would part.
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.01)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return str(folder)


def load_adapter(model: str, adapter: str, attention: str) -> PeftModel:
    base = AutoModelForCausalLM.from_pretrained(model, dtype=DTYPE, attn_implementation=attention)
    adapted = PeftModel.from_pretrained(base, adapter, is_trainable=True)
    for layer in adapted.modules():
        layer.cast_input_dtype_enabled = torch.bfloat16 != DTYPE  # a needless copy under autocast
    return adapted


def shared_settings(folder: str, steps: int) -> dict[str, Any]:
    """Flags that markovtune and TRL both have."""
    return {
        "output_dir": folder,
        "max_steps": steps,
        "learning_rate": LEARNING_RATE,
        "lr_scheduler_type": "constant",
        "warmup_steps": 0,
        "logging_steps": 1,
    }


def trl_settings(folder: str, steps: int) -> dict[str, Any]:
    return shared_settings(folder, steps) | {
        "bf16": torch.bfloat16 == DTYPE,
        "use_cpu": not ON_GPU,
        "activation_checkpointing": False,
        "optim": "adamw_torch_fused",
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }


class Clock(TrainerCallback):
    """Times each step of the next `Trainer` that this process makes, and keeps what it logs."""

    def __init__(self) -> None:
        from transformers import trainer

        self.marks: list[float] = []
        self.logs: list[dict[str, float]] = []
        trainer.DEFAULT_CALLBACKS.append(self)
        trainer.PrinterCallback.on_log = lambda *_, **__: None

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        if ON_GPU:
            torch.cuda.synchronize()
        self.marks.append(time.perf_counter())

    on_step_end = on_train_begin

    def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:
        if "grad_norm" in logs:
            self.logs.append(dict(logs))

    @property
    def first_step(self) -> float:
        return self.marks[1] - self.marks[0]

    @property
    def other_steps(self) -> float:
        return self.marks[-1] - self.marks[1]
