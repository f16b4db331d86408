"""Attention for one new token per row on a CPU, where two matrix products beat the fused kernel."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "markovtune_cpu"
_COARSE = 64  # scores this large come from a bias that all keys share, and bfloat16 would lose what tells them apart


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    rows, heads, length, width = query.shape
    if length > 1 or mask is None or mask.dtype == torch.bool:
        return sdpa_attention_forward(module, query, key, value, mask, **kwargs)
    scale = kwargs.get("scaling") or width**-0.5
    keys, values = key.flatten(0, 1).mT, value.flatten(0, 1)
    queries = query.reshape(len(keys), -1, width)  # [rows * key heads, queries that share them, width]
    scores = queries @ keys
    if scores.dtype == torch.bfloat16:
        rounded, scores = scores, scores.float()
        if scores.abs().max() * scale > _COARSE:
            scores += torch.baddbmm(rounded, queries, keys, beta=-1)  # what rounding lost: the sum is in float32
    weights = torch.add(mask[:, 0], scores.view(rows, heads, -1), alpha=scale).softmax(-1)
    return (weights.to(value.dtype).view(scores.shape) @ values).view(rows, 1, heads, width), None


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, sdpa_mask)
