"""TRL's `SFTTrainer`, fed with packs and given a loss that understands trees."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from datasets import Dataset
from torch.nn.functional import cross_entropy
from torch.utils.data import Sampler
from trl import SFTTrainer

from markovtune.train.batches import Batch, plain_batch, target_logits, tree_batch
from markovtune.train.compiling import compile_layers
from markovtune.train.guarded import Guarded
from markovtune.train.packing import IGNORE, Pack
from markovtune.train.schedule import Schedule


def summed_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return cross_entropy(logits.float(), targets, reduction="sum")


class PackTrainer(Guarded, SFTTrainer):
    """Its data sets hold indices of packs. The loss is the mean over the target tokens of a whole step."""

    loss_is_scaled_for_ga = True

    def __init__(self, schedule: Schedule, validation: list[Pack], fast: bool, **kwargs: Any) -> None:
        self.schedule, self.fast, self._loss = schedule, fast, summed_loss
        packs = [*schedule.packs, *validation, Pack((), 0)]
        collate = tree_batch if fast else plain_batch

        args = kwargs["args"]
        per_pass = args.per_device_eval_batch_size * args.world_size
        held = [*range(len(schedule.packs), len(packs) - 1), *[-1] * (-len(validation) % per_pass)]
        # Trainer averages the losses of the passes. With this divisor that average is the mean per target token.
        self._targets_per_pass = sum(pack.targets for pack in validation) * per_pass / max(len(held), 1)
        super().__init__(
            train_dataset=Dataset.from_dict({"pack": [*range(len(schedule.packs)), -1]}),
            eval_dataset=Dataset.from_dict({"pack": held}) if held else None,
            data_collator=lambda rows: collate([packs[row["pack"]] for row in rows]),
            **kwargs,
        )

    def compile(self) -> None:
        compile_layers(self.model)
        self._loss = torch.compile(summed_loss, dynamic=True)

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> Sampler:
        return _EpochOrder(self.schedule, lambda: self.state.global_step // self.schedule.steps_per_epoch)

    def _get_num_items_in_batch(self, batch_samples: list[Batch], device: torch.device) -> torch.Tensor:
        key = "shift_labels" if self.fast else "labels"
        targets = torch.stack([(batch[key] != IGNORE).sum() for batch in batch_samples]).sum()
        return self.accelerator.reduce(targets.to(device), "sum")

    def compute_loss(
        self, model: torch.nn.Module, inputs: Batch, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> torch.Tensor:
        targets = num_items_in_batch if self.model.training else self._targets_per_pass
        if self.fast:
            dtype = torch.bfloat16 if self.args.bf16 else torch.float32
            loss = self._loss(*target_logits(model, inputs, dtype))
            loss = loss / targets * self.accelerator.num_processes  # ranks are averaged
        else:
            loss = super().compute_loss(model, inputs, num_items_in_batch=targets)
        self.check_finite("loss", loss.item())
        if self.model.training:
            self.tokens += int(inputs["ends" if self.fast else "attention_mask"].count_nonzero())
        return loss

    def closing_results(self) -> dict[str, Any]:
        return super().closing_results() | {
            "validation_loss": self.evaluate()["eval_loss"] if self.eval_dataset else None
        }


class _EpochOrder(Sampler):
    """Asks for the epoch: `set_epoch` does not reach a sampler that is both sharded and resumed."""

    def __init__(self, schedule: Schedule, epoch: Callable[[], int]) -> None:
        self.schedule, self.epoch = schedule, epoch

    def __len__(self) -> int:
        return self.schedule.steps_per_epoch * self.schedule.per_step

    def __iter__(self) -> Iterator[int]:
        return iter(self.schedule.order(self.epoch()))
