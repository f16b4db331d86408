"""Running a Transformers model on one row of tokens, with the caller saying what each token attends to."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_NAME = "markovtune"
_COARSE = 32  # with scores this large, bfloat16 would lose what tells the best keys apart

# From a layer's number, its scaled queries [tokens, key heads, queries to each, width], its keys and values
# [tokens, key heads, width] and the dropout, to outputs shaped like the queries.
Attend = Callable[[int, torch.Tensor, torch.Tensor, torch.Tensor, float], torch.Tensor]


def logits_at(
    model: torch.nn.Module, ids: torch.Tensor, positions: torch.Tensor, wanted: torch.Tensor, attend: Attend
) -> torch.Tensor:
    """The logits [wanted, vocabulary] after the tokens at the places `wanted`.

    The model may be wrapped. Called in the usual way afterwards, it uses SDPA.
    """
    inner = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
    if inner.config._attn_implementation != _NAME:
        inner.set_attn_implementation(_NAME)
    return model(
        input_ids=ids[None],
        position_ids=positions[None],
        attention_mask=ids.new_zeros((1, 1, 1, 1), dtype=torch.bool),  # given one in four dimensions, it builds none
        logits_to_keep=wanted,
        use_cache=False,
        attend=attend,
    ).logits[0]


def additive(visible: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min)


def by_products(like: torch.Tensor) -> bool:
    """In bfloat16 on a CPU, two matrix products are three times as fast as the fused kernel."""
    return like.is_cpu and like.dtype == torch.bfloat16


def attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, dropout: float = 0
) -> torch.Tensor:
    """Of queries [rows, tokens, key heads, queries to each, width] over keys and values [rows, key heads, keys, width].

    The mask is additive, [rows, 1, 1, tokens, keys].
    """
    query = query.movedim(1, 3)
    group, tokens = query.shape[2:4]
    if by_products(query):
        folded, keys = query.flatten(2, 3).flatten(0, 1), key.flatten(0, 1).mT
        scores = (folded @ keys).view(*query.shape[:4], -1) + mask
        best = scores.detach().amax(-1, keepdim=True)
        if best.abs().max() > _COARSE:  # again, less the best. The product is rounded only after that sum.
            scores = torch.baddbmm((mask - best).view(*folded.shape[:2], -1), folded, keys)
        weights = functional.dropout(scores.softmax(-1), dropout) if dropout else scores.softmax(-1)
        output = weights.view(*folded.shape[:2], -1) @ value.flatten(0, 1)
    elif tokens == 1:  # the queries that share keys stand in for tokens, so that no key is copied
        output = _fused(query[:, :, :, 0], key, value, mask[:, 0], dropout)
    else:
        keys, values = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
        output = _fused(query.flatten(1, 2), keys, values, mask[:, 0], dropout)
    return output.reshape(query.shape).movedim(3, 1)


def _fused(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, dropout: float
) -> torch.Tensor:
    # Not cuDNN's kernel, which is planned anew for each shape. Here nearly every pass has new ones.
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return functional.scaled_dot_product_attention(query, key, value, mask, dropout, scale=1.0)


def _layer(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    attend: Attend | None = None,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    if attend is None:
        return sdpa_attention_forward(module, query, key, value, mask, **kwargs)
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    scaled = query.unflatten(1, (key.shape[1], -1)) * (kwargs.get("scaling") or query.shape[-1] ** -0.5)
    return attend(module.layer_idx, scaled, key, value, kwargs.get("dropout", 0.0)).flatten(1, 2)[None], None


AttentionInterface.register(_NAME, _layer)
AttentionMaskInterface.register(_NAME, sdpa_mask)
