"""`markovtune rl`: train on the model's own chains."""

import math
import random
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from datasets import Dataset
from trl import GRPOConfig

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.backends.scratch import architecture
from markovtune.backends.weights import load_chat, takes_fast_path
from markovtune.config import RlConfig
from markovtune.console import err
from markovtune.data_gen.held_out import refuse_test_split
from markovtune.records import Problem, Tuning, UserError
from markovtune.seeds import derive_seed
from markovtune.tasks.catalog import Task, load_task
from markovtune.tasks.code.sandbox import require_sandbox
from markovtune.train.rl.problems import split_problems
from markovtune.train.rl.samples import Samples
from markovtune.train.rl.trainer import ChainTrainer, Seeded
from markovtune.train.sampling import TaskScore
from markovtune.train.session import Results, train
from markovtune.train.setup import arguments, build

_FORWARDED = {"num_generations", "temperature", "beta", "max_completion_length", "use_vllm", "vllm_mode"}
_FORWARDED |= {"vllm_server_base_url", "vllm_gpu_memory_utilization"}


def rl(config: RlConfig) -> Results:
    refuse_test_split(config.task, config.split)
    task, checkpoint = load_task(config.task, config), find_checkpoint(config.model_name_or_path)
    if "code" in task.kinds:
        require_sandbox()
    if checkpoint.untrained:
        raise UserError("Random weights give no right answer to learn from. Run `markovtune sft` first.")
    if config.beta and checkpoint.base and not config.use_peft:
        raise UserError("With --beta, an adapter must stay one, or the reference would be its base. Drop --use_peft.")
    args = arguments(
        GRPOConfig,
        config,
        **config.model_dump(include=_FORWARDED),
        learning_rate=config.learning_rate or (2e-5 if config.use_peft else 1e-6),
        per_device_train_batch_size=config.num_generations,
        loss_type="dapo",
        disable_dropout=True,
        use_bias_correction_kl=False,
        vllm_importance_sampling_mode="token_truncate",  # TRL's default is by row, and a row here is a whole pack
    )
    chains = config.per_device_train_batch_size * config.gradient_accumulation_steps * args.world_size
    if chains % config.num_generations:
        raise UserError(
            f"A step has {chains} chains (batch size x accumulation x ranks), which is no whole number of groups of "
            f"{config.num_generations}. Change --per_device_train_batch_size or --num_generations."
        )
    inputs = {config.task: task.fingerprint, config.model_name_or_path: checkpoint.fingerprint}
    prepare = partial(_prepare, config, task, checkpoint, args, chains // config.num_generations)
    return train(config, args, inputs, prepare, "--pack_length or --concurrency")


def _prepare(
    config: RlConfig, task: Task, checkpoint: Checkpoint, args: GRPOConfig, per_step: int
) -> tuple[ChainTrainer, Results]:
    problems, held, left_out = split_problems(task, config)
    steps = math.ceil(config.num_train_epochs * len(problems) / per_step)
    args.max_steps = config.max_steps if config.max_steps > 0 else steps
    tuning, chat = _tuning(config, checkpoint, problems[0]), load_chat(checkpoint)
    err.print(f"{args.max_steps:,} steps of {per_step} groups, from {len(problems):,} problems.")

    @lru_cache(maxsize=2)
    def order(epoch: int) -> list[Problem]:
        return random.Random(derive_seed(config.seed, "epoch", epoch)).sample(problems, len(problems))

    def of_step(step: int) -> list[Seeded]:
        """A function of the step alone, so a resumed run and any number of ranks roll out the same."""
        places = (divmod(place, len(problems)) for place in range(step * per_step, (step + 1) * per_step))
        return [(order(epoch)[at], derive_seed(config.seed, order(epoch)[at].id, epoch)) for epoch, at in places]

    samples = Samples(Path(config.output_dir, "traces.jsonl"), tuning, task.name, args.should_save)
    make = partial(
        ChainTrainer,
        config,
        chat,
        takes_fast_path(architecture(checkpoint)),
        of_step,
        samples.keep,
        tuning=tuning,
        train_dataset=Dataset.from_dict({"prompt": [""] * (args.max_steps * args.world_size)}),
    )
    trainer = build(make, config, checkpoint, args)
    trainer.eos_token_ids.append(chat.end_of_turn)
    if config.use_vllm:
        trainer.vllm_generation.generation_kwargs["stop_token_ids"] = trainer.eos_token_ids
    if held:
        trainer.add_callback(TaskScore(trainer, chat, held, config))
    counts = {"problems": len(problems), "eval_problems": len(held), "problems_left_out": left_out}
    return trainer, {"format": tuning.format, "steps": args.max_steps, "groups_per_step": per_step} | counts


def _tuning(config: RlConfig, checkpoint: Checkpoint, problem: Problem) -> Tuning:
    """A model that SFT has not taught the format keeps the worked examples that it was trained with."""
    before = checkpoint.tuning
    format = config.format or (before.format if before and before.format != "aot" else "markov")
    if before and before.format == format:
        return replace(before, kind=problem.question.kind)
    return Tuning(format, "rewrite", kind=problem.question.kind, few_shot=format == "markov")
