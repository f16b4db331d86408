"""`markovtune sft`: tune a model on one format of a set of trajectories."""

import hashlib
import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from peft import LoraConfig
from peft.tuners.tuners_utils import BaseTunerLayer
from transformers import PrinterCallback, set_seed
from trl import SFTConfig

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.backends.scratch import architecture
from markovtune.backends.weights import context_length, load_chat, load_model, pick_dtype, takes_fast_path
from markovtune.config import SftConfig
from markovtune.console import err
from markovtune.data_gen.render import trajectory_file
from markovtune.records import Tuning, UserError
from markovtune.runs import open_run, read_results, write_results
from markovtune.train.data import load_data
from markovtune.train.monitor import Monitor
from markovtune.train.packing import pack
from markovtune.train.schedule import Schedule
from markovtune.train.trainer import PackTrainer

# Settings that TRL takes as they are.
_FORWARDED = {
    *("output_dir", "seed", "lr_scheduler_type", "warmup_steps", "optim", "weight_decay", "max_grad_norm"),
    *("adam_beta1", "adam_beta2", "adam_epsilon", "per_device_train_batch_size", "gradient_accumulation_steps"),
    *("logging_steps", "eval_steps", "save_steps", "save_total_limit", "run_name"),
}


def sft(config: SftConfig) -> dict[str, Any]:
    with trajectory_file(config.dataset_name).open("rb") as file:
        data_fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    checkpoint = find_checkpoint(config.model_name_or_path)
    if checkpoint.untrained:  # an adapter over random weights could never be loaded again
        config = config.model_copy(update={"use_peft": False, "learning_rate": config.learning_rate or 1e-3})
    args = _arguments(config)
    if args.n_gpu > 1:
        raise UserError(
            f"This process sees {args.n_gpu} GPUs. Use them all with `accelerate launch -m markovtune sft`, or pick "
            "one with CUDA_VISIBLE_DEVICES."
        )
    ranks, folder = PartialState(), Path(config.output_dir)
    with ExitStack() as stack:
        if ranks.is_main_process:
            inputs = {config.dataset_name: data_fingerprint, config.model_name_or_path: checkpoint.fingerprint}
            # The number of ranks decides what a step holds, so a resume must keep it.
            stack.enter_context(open_run(config, inputs | {"the launch (number of ranks)": str(args.world_size)}))
        else:
            err.quiet = True
        ranks.wait_for_everyone()
        if results := read_results(folder):
            err.print(f"{folder} is already trained.")
            return results
        trainer, results = _prepare(config, checkpoint, args)
        trainer.remove_callback(PrinterCallback)
        if ranks.is_main_process:
            trainer.add_callback(Monitor(f"sft {config.format}", stack))
        try:
            metrics = trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder)).metrics
        except torch.OutOfMemoryError:
            raise UserError(
                "Out of memory. Lower --per_device_train_batch_size (and raise --gradient_accumulation_steps to "
                "match) or --pack_length, or set --gradient_checkpointing."
            ) from None
        trainer.save_model()
        results["validation_loss"] = trainer.evaluate()["eval_loss"] if trainer.eval_dataset else None
        results["seconds"] = metrics["train_runtime"]
        if ranks.is_main_process:
            results = write_results(folder, results)
        ranks.wait_for_everyone()
    return results


def _arguments(config: SftConfig) -> SFTConfig:
    on_gpu = torch.cuda.is_available() and not config.use_cpu
    try:
        return SFTConfig(
            **config.model_dump(include=_FORWARDED),
            learning_rate=config.learning_rate or (2e-4 if config.use_peft else 2e-5),
            bf16=pick_dtype(config.dtype, torch.device("cuda" if on_gpu else "cpu")) == torch.bfloat16,
            use_cpu=not on_gpu,
            activation_checkpointing=config.gradient_checkpointing,
            per_device_eval_batch_size=config.per_device_train_batch_size,
            report_to=[tracker for tracker in config.report_to if tracker != "none"],
            dataset_kwargs={"skip_prepare_dataset": True},
            remove_unused_columns=False,
            max_length=None,
            prediction_loss_only=True,
            disable_tqdm=True,
        )
    except ValueError as error:
        raise UserError(str(error)) from None


def _prepare(config: SftConfig, checkpoint: Checkpoint, args: SFTConfig) -> tuple[PackTrainer, dict[str, Any]]:
    """The trainer, and what it will train on. The data is checked before any weight is loaded."""
    shape = architecture(checkpoint)
    fast = takes_fast_path(shape)
    chat = load_chat(checkpoint)
    data = load_data(config, chat, min(config.max_length or 1 << 30, context_length(shape)))

    per_step = args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size
    schedule = Schedule(pack(data.train, config.pack_length, fast), per_step, config.seed)
    args.max_steps = _steps(config, schedule)
    if config.eval_steps and data.validation:
        args.eval_strategy = type(args.eval_strategy)("steps")
    results = schedule.totals(args.max_steps) | {
        "format": config.format,
        "fast_path": fast,
        "validation_problems": len(data.validation),
        "examples_too_long": data.too_long,
    }
    err.print(
        f"{results['steps']:,} steps over {results['problems_seen']:,} problems: {results['training_tokens']:,} "
        f"training tokens, {results['target_tokens']:,} of them targets, on the {'fast' if fast else 'plain'} path."
    )

    set_seed(config.seed)  # for weights that start at random
    # Trained weights stay in float32, since bfloat16 would round small updates away.
    model = load_model(checkpoint, torch.bfloat16 if args.bf16 and config.use_peft else torch.float32, trainable=True)
    if checkpoint.base and not config.use_peft:
        model = model.merge_and_unload().requires_grad_(True)
    lora = LoraConfig(
        task_type="CAUSAL_LM",
        r=config.lora_r,
        lora_alpha=config.lora_alpha,
        lora_dropout=config.lora_dropout,
        target_modules="all-linear"
        if config.lora_target_modules in (None, ["all-linear"])
        else config.lora_target_modules,
    )
    try:
        trainer = PackTrainer(
            schedule,
            pack(data.validation, config.pack_length, fast),
            fast,
            Tuning(config.format, config.contraction, config.dag, data.kind) if data.kind else None,
            model=model,
            args=args,
            processing_class=chat.tokenizer,
            peft_config=lora if config.use_peft and not checkpoint.base else None,
        )
    except (RuntimeError, ValueError) as error:  # such as an unknown LoRA layer, or a tracker that is not installed
        raise UserError(f"Cannot set up training: {error}") from error
    for layer in trainer.model.modules():
        if isinstance(layer, BaseTunerLayer) and args.bf16:
            layer.cast_input_dtype_enabled = False  # autocast would cast PEFT's float32 copy straight back
    return trainer, results


def _steps(config: SftConfig, schedule: Schedule) -> int:
    if config.max_train_tokens:
        if steps := schedule.steps_within(config.max_train_tokens):
            return steps
        raise UserError(f"--max_train_tokens {config.max_train_tokens} is less than one step. Raise it.")
    return config.max_steps if config.max_steps > 0 else math.ceil(config.num_train_epochs * schedule.steps_per_epoch)


def _last_whole_checkpoint(folder: Path) -> str | None:
    """Trainer writes `trainer_state.json` last, so a checkpoint without a whole one was cut short."""
    for path in sorted(folder.glob("checkpoint-[0-9]*"), key=lambda path: -int(path.name.split("-")[1])):
        try:
            json.loads((path / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        return str(path)
    return None
