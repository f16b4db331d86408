"""Compiling the parts of a model that repeat, where the run is long enough to repay it."""

import torch
from transformers import GradientCheckpointingLayer

# Training tokens of one rank times the model's parameters. docs/performance.md has where these come from.
_WORTH_COMPILING = 4e16


def repays_compiling(tokens: float, parameters: int, device: torch.device) -> bool:
    return device.type == "cuda" and tokens * parameters >= _WORTH_COMPILING


def compile_layers(model: torch.nn.Module) -> None:
    """Each layer's MLP, norms and projections, which all layers share the code of. Attention's shapes vary too much."""
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            for name, part in layer.named_children():
                for piece in part.children() if "attn" in name else [part]:
                    piece.compile(dynamic=True)
