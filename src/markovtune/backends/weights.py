"""Loading a checkpoint with Transformers, and what its architecture allows."""

import os

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging

from markovtune.backends.chat import Chat
from markovtune.backends.checkpoints import Checkpoint
from markovtune.backends.scratch import architecture, byte_tokenizer
from markovtune.console import err
from markovtune.records import UserError

# Tests compare each of these with its plain path. Nothing else is assumed to honour our masks and positions.
FAST_ARCHITECTURES = frozenset({"gemma", "gpt2", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"})


def takes_fast_path(config: PreTrainedConfig) -> bool:
    """Whether every layer is full attention that follows a given mask and given positions, and nothing else."""
    layers = getattr(config, "layer_types", None)
    full = set(layers) == {"full_attention"} if layers else not getattr(config, "sliding_window", None)
    # These two rescale every position by the longest one in the batch.
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type") not in ("dynamic", "longrope")
    causal = not getattr(config, "use_bidirectional_attention", False)
    return config.model_type in FAST_ARCHITECTURES and full and rope and causal


def context_length(config: PreTrainedConfig) -> int:
    return getattr(config.get_text_config(), "max_position_embeddings", None) or 1 << 30


def own_device() -> torch.device:
    """This rank's GPU, or the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
    return torch.device("cuda", torch.cuda.current_device())


def pick_dtype(name: str, device: torch.device) -> torch.dtype:
    """For `auto`, bfloat16 only where it is native: emulated, it is slower than float32."""
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def load_chat(checkpoint: Checkpoint) -> Chat:
    if checkpoint.base and not checkpoint.has_tokenizer:
        return load_chat(checkpoint.base)
    if checkpoint.untrained and not checkpoint.has_tokenizer:
        return Chat(byte_tokenizer())
    try:
        return Chat(AutoTokenizer.from_pretrained(checkpoint.folder if checkpoint.untrained else checkpoint.name))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load the tokenizer of {checkpoint.name}: {error}") from None


def load_model(checkpoint: Checkpoint, dtype: torch.dtype, trainable: bool = False) -> PreTrainedModel:
    """The model, or for an adapter the `PeftModel` over its base."""
    if not err.is_terminal:
        logging.disable_progress_bar()
    if checkpoint.base:
        from peft import PeftModel

        return PeftModel.from_pretrained(load_model(checkpoint.base, dtype), checkpoint.name, is_trainable=trainable)
    try:
        if checkpoint.untrained:
            return AutoModelForCausalLM.from_config(architecture(checkpoint), dtype=dtype)
        return AutoModelForCausalLM.from_pretrained(checkpoint.name, dtype=dtype)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load {checkpoint.name}: {error}") from None
