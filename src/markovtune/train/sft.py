"""`markovtune sft`: tune a model on one format of a set of trajectories."""

import math
from functools import partial

from trl import SFTConfig

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.backends.scratch import architecture
from markovtune.backends.weights import context_length, load_chat, takes_fast_path
from markovtune.config import SftConfig
from markovtune.console import err
from markovtune.data_gen.stored import data_fingerprint
from markovtune.records import Tuning, UserError
from markovtune.tasks.code.sandbox import require_sandbox
from markovtune.train.compiling import repays_compiling
from markovtune.train.data import load_data
from markovtune.train.packing import pack
from markovtune.train.sampling import TaskScore
from markovtune.train.schedule import Schedule
from markovtune.train.session import Results, train
from markovtune.train.setup import arguments, build
from markovtune.train.trainer import PackTrainer


def sft(config: SftConfig) -> Results:
    data, checkpoint = data_fingerprint(config.dataset_name), find_checkpoint(config.model_name_or_path)
    if checkpoint.untrained:  # an adapter over random weights could never be loaded again
        config = config.model_copy(update={"use_peft": False, "learning_rate": config.learning_rate or 1e-3})
    args = arguments(
        SFTConfig,
        config,
        learning_rate=config.learning_rate or (2e-4 if config.use_peft else 2e-5),
        per_device_train_batch_size=config.per_device_train_batch_size,
        per_device_eval_batch_size=config.per_device_train_batch_size,
        gradient_accumulation_steps=config.gradient_accumulation_steps,
        dataset_kwargs={"skip_prepare_dataset": True},
        max_length=None,
        prediction_loss_only=True,
    )
    inputs = {config.dataset_name: data, config.model_name_or_path: checkpoint.fingerprint}
    to_lower = "--per_device_train_batch_size (and raise --gradient_accumulation_steps to match) or --pack_length"
    return train(config, args, inputs, partial(_prepare, config, checkpoint, args), to_lower)


def _prepare(config: SftConfig, checkpoint: Checkpoint, args: SFTConfig) -> tuple[PackTrainer, Results]:
    """The trainer, and what it will train on. The data is checked before any weight is loaded."""
    shape = architecture(checkpoint)
    fast = takes_fast_path(shape)
    chat = load_chat(checkpoint)
    data = load_data(config, chat, min(config.max_length or 1 << 30, context_length(shape)))
    scored = data.held_out[: config.eval_problems]
    if config.eval_problems and not scored:
        raise UserError("--eval_problems needs held-out trajectories. Raise --validation_fraction.")
    if any(problem.question.kind == "code" for problem in scored):
        require_sandbox()

    batch, passes = args.per_device_train_batch_size, args.gradient_accumulation_steps
    packs = pack(data.train, config.pack_length, fast)
    schedule = Schedule(packs, batch * passes * args.world_size, config.seed, args.world_size, batch)
    args.max_steps = _steps(config, schedule)
    if config.eval_steps and data.validation:
        args.eval_strategy = type(args.eval_strategy)("steps")
    results = schedule.totals(args.max_steps) | {
        "format": config.format if data.kind else "text",
        "fast_path": fast,
        "validation_problems": len(data.validation),
        "examples_too_long": data.too_long,
    }
    err.print(
        f"{results['steps']:,} steps over {results['problems_seen']:,} problems: {results['training_tokens']:,} "
        f"training tokens, {results['target_tokens']:,} of them targets, on the {'fast' if fast else 'plain'} path."
    )
    make = partial(
        PackTrainer,
        schedule,
        pack(data.validation, config.pack_length, fast),
        fast,
        tuning=Tuning(config.format, config.contraction, config.dag, data.kind) if data.kind else None,
        processing_class=chat.tokenizer,
    )
    trainer = build(make, config, checkpoint, args, config.lora_dropout)
    if config.torch_compile is None:
        size = results["training_tokens"] / args.world_size, trainer.model.num_parameters()
        results["compiled"] = fast and not trainer.is_deepspeed_enabled and repays_compiling(*size, args.device)
    else:
        results["compiled"] = config.torch_compile
    if results["compiled"]:
        err.print("The first step compiles the model, which takes a few minutes. --torch_compile false skips that.")
        trainer.compile()
    if scored:
        trainer.add_callback(TaskScore(trainer, chat, scored, config))
    return trainer, results


def _steps(config: SftConfig, schedule: Schedule) -> int:
    if config.max_train_tokens:
        if steps := schedule.steps_within(config.max_train_tokens):
            return steps
        raise UserError(f"--max_train_tokens {config.max_train_tokens} is less than one step. Raise it.")
    return config.max_steps if config.max_steps > 0 else math.ceil(config.num_train_epochs * schedule.steps_per_epoch)
