"""Attention over a row of trees. Each block of tokens reads only the keys that one of them can see."""

from dataclasses import dataclass
from functools import partial

import torch
from torch.utils.checkpoint import checkpoint

from markovtune.backends.attention import Attend, additive, attention, by_products

_CPU_BLOCK, _GPU_BLOCK = 128, 1024
_MOST_KEYS_KEPT = 384  # with more, a block's weights are computed again for the backward pass, to bound memory


@dataclass(frozen=True)
class Block:
    keys: torch.Tensor  # their places in the row
    mask: torch.Tensor  # additive, [tokens, keys]


def blocks(ends: torch.Tensor, dtype: torch.dtype) -> list[Block]:
    """Token `j` is visible to token `i` exactly when `j <= i < ends[j]`."""
    places, found = torch.arange(len(ends), device=ends.device), []
    for own in places.split(_CPU_BLOCK if ends.is_cpu else _GPU_BLOCK):
        keys = places[(places <= own[-1]) & (ends > own[0])]
        found.append(Block(keys, additive((keys <= own[:, None]) & (own[:, None] < ends[keys]), dtype)))
    return found


def over_trees(ends: torch.Tensor, dtype: torch.dtype) -> Attend:
    return partial(_attend, blocks(ends, dtype))


def _attend(
    blocks: list[Block], layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, dropout: float
) -> torch.Tensor:
    dtype = blocks[0].mask.dtype
    states = torch.stack([key.to(dtype), value.to(dtype)]).transpose(1, 2).contiguous()  # [2, heads, tokens, width]

    def one(query: torch.Tensor, block: Block) -> torch.Tensor:
        keys, values = states.index_select(2, block.keys)
        return attention(query[None], keys[None], values[None], block.mask[None, None, None], dropout).squeeze(0)

    outputs = []
    for own, block in zip(query.to(dtype).split(len(blocks[0].mask)), blocks, strict=True):
        again = by_products(own) and len(block.keys) > _MOST_KEYS_KEPT and torch.is_grad_enabled()
        outputs.append(checkpoint(one, own, block, use_reentrant=False) if again else one(own, block))
    return torch.cat(outputs)
