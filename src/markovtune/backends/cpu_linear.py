"""Linear layers for bfloat16 inference on a CPU. oneDNN would otherwise rearrange each weight on every call."""

import torch


class _Prepacked(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        # The two operators that torch.compile emits for frozen weights.
        self._weight, self._bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach()), linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")


def prepack(model: torch.nn.Module) -> None:
    """Replace the model's linear layers, after which it can only generate. An adapter's own small ones stay."""
    for name in [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]:
        if "lora_" not in name:
            model.set_submodule(name, _Prepacked(model.get_submodule(name)))
