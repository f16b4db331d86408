"""Finding a model or an adapter, in a folder or on the hub, without loading its weights."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markovtune.config.base import RECIPES
from markovtune.jsonl import read_json, to_record
from markovtune.records import Tuning, UserError

TUNING_FILE = "markovtune.json"
_IDENTITY = ("*.safetensors", "*model*.bin", "*config.json", "tokenizer*", "*.jinja", TUNING_FILE)


@dataclass(frozen=True)
class Checkpoint:
    """`name` is what Transformers loads: a hub id or an absolute path. An adapter has a `base`.

    One that is `untrained` is only a config file.
    """

    name: str
    folder: Path
    tuning: Tuning | None
    base: Checkpoint | None
    has_tokenizer: bool
    untrained: bool = False

    @property
    def is_local(self) -> bool:
        """Whether its name is a path on this machine, and not a hub id."""
        return self.untrained or self.name == str(self.folder)

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the weights do, and not when they move."""
        digest = hashlib.sha256(self.base.fingerprint.encode() if self.base else b"")
        if self.untrained:
            digest.update(Path(self.name).read_bytes())
        elif not self.is_local:
            digest.update(self.folder.name.encode())  # the hub's cache names a snapshot by its commit
        else:
            for path in sorted({path for pattern in _IDENTITY for path in self.folder.glob(pattern)}):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def find_checkpoint(name: str) -> Checkpoint:
    local = Path(name).expanduser()
    shipped = {path.stem: path for path in RECIPES.glob("*.json")}
    if (local.is_file() and local.suffix.lower() == ".json") or (name in shipped and not local.exists()):
        file = local.absolute() if local.exists() else shipped[name]
        read_json(file)  # Transformers would not say where a fault is
        return Checkpoint(str(file), file.parent, None, None, (file.parent / "tokenizer_config.json").exists(), True)
    if local.is_dir():
        name = str(local.resolve())
    elif local.exists() or name.count("/") > 1 or name.startswith((".", "/", "~")):
        raise UserError(f"There is no model folder {name}.")
    adapter = model_file(name, "adapter_config.json")
    config = adapter or model_file(name, "config.json")
    if config is None:
        raise UserError(f"{name} is no model: it has no config.json or adapter_config.json. Did its training finish?")
    base = None
    if adapter:
        base_name = read_json(adapter).get("base_model_name_or_path")
        if not base_name or base_name == name:
            raise UserError(f"{adapter} does not name the adapter's base model.")
        base = find_checkpoint(base_name)
    tuning = None
    if record := model_file(name, TUNING_FILE):
        tuning = to_record(Tuning, read_json(record), str(record))
    return Checkpoint(name, config.parent, tuning, base, model_file(name, "tokenizer_config.json") is not None)


def model_file(name: str, file: str) -> Path | None:
    """One file of a model in a folder or on the hub, if it has it."""
    if Path(name).is_dir():
        return path if (path := Path(name, file)).exists() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, RepositoryNotFoundError

    try:
        return Path(hf_hub_download(name, file))
    except EntryNotFoundError:  # not in the repository, or offline and not in the cache
        return None
    except RepositoryNotFoundError:
        raise UserError(
            f"{name} is not a folder here, and the hub does not show it. If it is private or gated, `hf auth login`."
        ) from None
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"{name} is not a folder here, and the hub did not give it: {cause}") from None
