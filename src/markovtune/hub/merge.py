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
    # A server stops where this file says, and a base model's may not list the token that training ended replies with.
    stops = model.generation_config.eos_token_id
    stops = [chat.end_of_turn, *(stops if isinstance(stops, list) else [stops])]
    model.generation_config.eos_token_id = [token for token in dict.fromkeys(stops) if token is not None]
    model.save_pretrained(folder)
    chat.tokenizer.save_pretrained(folder)
    if adapter.tuning:
        shutil.copyfile(adapter.folder / TUNING_FILE, folder / TUNING_FILE)
