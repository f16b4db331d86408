"""An adapter and its base as one model."""

import shutil
from pathlib import Path

import torch

from markovtune.backends.checkpoints import TUNING_FILE, Checkpoint
from markovtune.backends.weights import load_chat, load_model


def save_merged(adapter: Checkpoint, dtype: str, folder: Path) -> None:
    """The sum is taken in float32, so the weights are rounded once at most."""
    chat = load_chat(adapter)
    model = load_model(adapter, torch.float32).merge_and_unload().to(getattr(torch, dtype))
    model.generation_config.eos_token_id = chat.stops(model.generation_config)  # a server stops where this says
    model.save_pretrained(folder)
    chat.tokenizer.save_pretrained(folder)
    if adapter.tuning:
        shutil.copyfile(adapter.folder / TUNING_FILE, folder / TUNING_FILE)
