"""Packs as tensors: trees on the fast path, one padded row per example on the plain one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from markovtune.train.packing import IGNORE, Ids, Pack, Tokens, lay_out

Batch = dict[str, torch.Tensor]

# A rank with nothing to do must still join each forward and backward pass. This example has no target.
_IDLE = Pack((Tokens(np.zeros(2, np.int32), 2, 0),), 1)


def tree_batch(packs: Sequence[Pack]) -> Batch:
    layouts = [lay_out(pack) for pack in _busy(packs)]
    return {
        "input_ids": _padded([layout.ids for layout in layouts], 0),
        "position_ids": _padded([layout.positions for layout in layouts], 0),
        "ends": _padded([layout.ends for layout in layouts], 0),
        "shift_labels": _padded([layout.next_ids for layout in layouts], IGNORE),
    }


def tree_mask(ends: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The additive attention mask of `ends` [rows, length], as [rows, 1, length, length]."""
    key = torch.arange(ends.shape[1], device=ends.device)
    query = key[:, None]
    visible = ((key < query) & (query < ends[:, None, :])) | (key == query)  # padding sees itself, so no row is empty
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min)[:, None]


def plain_batch(packs: Sequence[Pack]) -> Batch:
    examples = [example for pack in _busy(packs) for example in pack.examples]
    labels = [np.where(np.arange(len(example.ids)) < example.prompt, IGNORE, example.ids) for example in examples]
    return {
        "input_ids": _padded([example.ids for example in examples], 0),
        "attention_mask": _padded([np.ones_like(example.ids) for example in examples], 0),
        "labels": _padded(labels, IGNORE),
    }


def target_logits(model: torch.nn.Module, batch: Batch, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits [targets, vocabulary] that predict the targets, and the targets, row after row.

    In a tree, only the tokens that predict one reach the output layer.
    """
    if "ends" not in batch:
        labels = batch["labels"][:, 1:]
        logits = model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"], use_cache=False).logits
        return logits[:, :-1][labels != IGNORE], labels[labels != IGNORE]
    targets = batch["shift_labels"] != IGNORE  # [rows, length]
    logits = model(
        input_ids=batch["input_ids"],
        position_ids=batch["position_ids"],
        attention_mask=tree_mask(batch["ends"], dtype),
        logits_to_keep=targets,
        use_cache=False,
    ).logits
    return logits, batch["shift_labels"][targets]


def _busy(packs: Sequence[Pack]) -> list[Pack]:
    return [pack for pack in packs if pack.examples] or [_IDLE]


def _padded(rows: Sequence[Ids], value: int) -> torch.Tensor:
    return pad_sequence([torch.from_numpy(row).long() for row in rows], batch_first=True, padding_value=value)
