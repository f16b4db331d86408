"""Linear layers made ready to generate: LoRA folded into their weights, and on a CPU laid out as oneDNN reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn import Linear, Module, Parameter

from markovtune.backends.weights import pick_dtype, takes_fast_path


def fold(model: Any, replaced: dict[str, Module] | None = None) -> None:
    """After this the model can only generate. The layers that it had are added to `replaced`, unchanged."""
    native = model.device.type == "cpu" and model.dtype == pick_dtype("auto", model.device) == torch.bfloat16
    prepack = native and takes_fast_path(model.config)  # other architectures may read a layer's weight themselves
    generator = torch.Generator(model.device).manual_seed(0)
    for name in list(_foldable(model)):
        layer = model.get_submodule(name)
        with torch.no_grad():
            plain = layer if type(layer) is Linear else _merged(layer, generator)
        model.set_submodule(name, _Prepacked(plain) if prepack else plain)
        if replaced is not None:
            replaced[name] = layer


@contextmanager
def folded(model: Any) -> Iterator[None]:
    """For a model that is being trained. It holds a second copy of the linear weights meanwhile."""
    replaced: dict[str, Module] = {}
    try:
        fold(model, replaced)
        yield
    finally:
        for name, layer in replaced.items():
            model.set_submodule(name, layer)


def round_at_random(exact: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """To bfloat16, without bias. Rounding to the nearest would take every small update back to the base weight."""
    bits = torch.empty_like(exact, dtype=torch.int32).random_(1 << 16, generator=generator)
    return bits.add_(exact.view(torch.int32)).bitwise_and_(-1 << 16).view(torch.float32).bfloat16()


def _foldable(module: Module, prefix: str = "") -> Iterator[str]:
    """Linear layers, bare or under plain LoRA. Any other adapter is left to PEFT."""
    for name, child in module.named_children():
        if type(child) is Linear:
            yield prefix + name
        elif not type(child).__module__.startswith("peft."):
            yield from _foldable(child, f"{prefix}{name}.")
        elif _is_plain_lora(child):
            yield prefix + name


def _is_plain_lora(layer: Any) -> bool:
    from peft.tuners import lora

    plain = type(layer) is lora.Linear and type(layer.base_layer) is Linear
    return plain and not layer.lora_variant and not any(layer.lora_bias.values())


def _merged(layer: Any, generator: torch.Generator) -> Linear:
    base = layer.base_layer
    weight = base.weight.to(torch.float32, copy=True)  # the base weight may be tied to the embeddings
    with torch.autocast(weight.device.type, enabled=False):
        for name in set(layer.active_adapters) & set(layer.lora_A):
            up, down = layer.lora_B[name].weight.float(), layer.lora_A[name].weight.float()
            weight.addmm_(up, down, alpha=layer.scaling[name])
    weight = round_at_random(weight, generator) if base.weight.dtype == torch.bfloat16 else weight.to(base.weight.dtype)
    merged = Linear(base.in_features, base.out_features, bias=False, device="meta")
    merged.weight, merged.bias = Parameter(weight, requires_grad=False), base.bias
    return merged


class _Prepacked(Module):
    """oneDNN would otherwise rearrange the weight on every call. These are the operators that torch.compile emits."""

    def __init__(self, linear: Linear) -> None:
        super().__init__()
        self._weight, self._bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach()), linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.bfloat16(), self._weight, self._bias, "none", [], "")
