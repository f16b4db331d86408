"""The files that may be uploaded. Only these names go, so no optimiser state, log or key can."""

import json
import re
from pathlib import Path
from typing import Any

from markovtune.backends.checkpoints import TUNING_FILE
from markovtune.jsonl import read_json
from markovtune.records import UserError

ADAPTER = re.compile(r"adapter_config\.json|adapter_model\.safetensors")
MODEL = re.compile(r"(generation_)?config\.json|model(-\d+-of-\d+)?\.safetensors|model\.safetensors\.index\.json")
DATA = re.compile(r"trajectories\.jsonl|demos\.jsonl")
_BESIDE_WEIGHTS = frozenset(
    {
        *("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "special_tokens_map.json"),
        *("added_tokens.json", "vocab.json", "merges.txt", "chat_template.jinja", TUNING_FILE),
    }
)
# Where a library noted how it was loaded.
_PRIVATE_KEY = re.compile(r".*(name_or_path|_file|_dir)|token|use_auth_token")


def is_listed(name: str) -> bool:
    return name in _BESIDE_WEIGHTS or any(pattern.fullmatch(name) for pattern in (ADAPTER, MODEL, DATA))


def model_files(folder: Path, scratch: Path, adapter_base: str | None) -> dict[str, Path]:
    """A whole model, or an adapter that is to name `adapter_base`. Cleaned copies of the configs go in `scratch`."""
    weights = ADAPTER if adapter_base else MODEL
    files = {
        path.name: path
        for path in sorted(folder.iterdir())
        if weights.fullmatch(path.name) or path.name in _BESIDE_WEIGHTS
    }
    if not any(name.endswith(".safetensors") for name in files):
        raise UserError(f"{folder} has no weights in the safetensors format.")
    for name in (name for name in files if name.endswith("config.json")):
        settings = _cleaned(read_json(files[name]))
        if name == "adapter_config.json":
            settings["base_model_name_or_path"] = adapter_base
        files[name] = scratch / name
        files[name].write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    return files


def _cleaned(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {k: _cleaned(v) for k, v in value.items() if not (isinstance(v, str) and _PRIVATE_KEY.fullmatch(k))}
