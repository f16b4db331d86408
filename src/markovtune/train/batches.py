"""Packs as tensors: trees on the fast path, one padded row per example on the plain one."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from markovtune.backends.attention import logits_at
from markovtune.train.packing import IGNORE, Ids, Pack, Tokens, lay_out
from markovtune.train.tree_attention import over_trees

Batch = dict[str, torch.Tensor]

# A rank with nothing to do must still join each forward and backward pass. This example has no target.
_IDLE = Pack((Tokens(np.zeros(2, np.int32), 2, 0),), 1)


def tree_batch(packs: Sequence[Pack]) -> Batch:
    """All the packs in one row, so nothing is padded."""
    layouts = [lay_out(pack) for pack in _busy(packs)]
    starts = accumulate((len(layout.ids) for layout in layouts), initial=0)
    parts = {
        "input_ids": [layout.ids for layout in layouts],
        "position_ids": [layout.positions for layout in layouts],
        "ends": [layout.ends + start for layout, start in zip(layouts, starts, strict=False)],
        "shift_labels": [layout.next_ids for layout in layouts],
    }
    return {name: torch.from_numpy(np.concatenate(rows)).long()[None] for name, rows in parts.items()}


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
    ids, positions, ends, labels = (batch[name][0] for name in ("input_ids", "position_ids", "ends", "shift_labels"))
    [wanted] = torch.where(labels != IGNORE)
    return logits_at(model, ids, positions, wanted, over_trees(ends, dtype)), labels[wanted]


def _busy(packs: Sequence[Pack]) -> list[Pack]:
    return [pack for pack in packs if pack.examples] or [_IDLE]


def _padded(rows: Sequence[Ids], value: int) -> torch.Tensor:
    return pad_sequence([torch.from_numpy(row).long() for row in rows], batch_first=True, padding_value=value)
