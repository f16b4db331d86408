"""`markovtune publish`: check all that can be checked, gather the files, and upload them."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.config import PublishConfig
from markovtune.hub.data_card import data_card, data_file
from markovtune.hub.files import model_files
from markovtune.hub.model_card import model_card
from markovtune.hub.repos import check_name, check_repo, upload
from markovtune.records import UserError
from markovtune.runs import DATA_COMMANDS, Run, read_run


def publish(config: PublishConfig) -> dict[str, Any]:
    """`url` is None after a dry run."""
    work = _find_work(config)
    repo_type = "dataset" if isinstance(work, Run) else "model"
    repo = config.repo if config.dry_run else check_repo(config.repo, config.public, repo_type)
    card = data_card(work, repo, config.license) if isinstance(work, Run) else model_card(work, repo, config)
    with TemporaryDirectory(prefix="markovtune-") as temporary:
        folder = Path(config.output_dir or temporary).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        files = {data_file(work).name: data_file(work)} if isinstance(work, Run) else _gather(work, folder, config)
        files["README.md"] = folder / "README.md"
        files["README.md"].write_text(card, encoding="utf-8")
        for name, path in files.items():
            if config.output_dir and path != folder / name:
                shutil.copyfile(path, folder / name)
        url, private = (None, not config.public) if config.dry_run else upload(repo, repo_type, files, config.public)
        sizes = {name: path.stat().st_size for name, path in sorted(files.items())}
    return {"repo": repo, "url": url, "private": private, "card": card, "files": sizes}


def _find_work(config: PublishConfig) -> Run | Checkpoint:
    """The run that holds a data set, or the model. Settings that do not suit it are refused."""
    for name in filter(None, (config.repo, config.base_model)):
        check_name(name)
    folder, kept = Path(config.folder).expanduser(), Path(config.output_dir or "").expanduser()
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}.")
    if config.output_dir and kept.exists() and (not kept.is_dir() or any(kept.iterdir())):
        raise UserError(f"--output_dir {kept} is not empty. Name a new folder.")
    if config.dtype != "float32" and not config.merge:
        raise UserError("--dtype is the precision of merged weights, so it needs --merge.")
    run = read_run(folder)
    if run and run.command in DATA_COMMANDS:
        if config.merge or config.evals or config.base_model:
            raise UserError(f"{folder} is a data set, and --merge, --evals and --base_model are for models.")
        data_file(run)
        return run
    if inside := sorted({path.parent for path in folder.glob("*/markovtune.json")} if not _has_model(folder) else ()):
        raise UserError(f"{folder} is no model or data set. These in it are: {', '.join(map(str, inside))}.")
    checkpoint = find_checkpoint(str(folder.resolve()))
    if config.merge and not checkpoint.base:
        raise UserError(f"{folder} is a whole model, with no adapter to merge. Drop --merge.")
    if checkpoint.base and checkpoint.base.is_local and not (config.merge or config.base_model):
        raise UserError(
            f"The adapter's base is the folder {checkpoint.base.name}, which others cannot fetch. "
            "Give its hub id with --base_model, or upload the two as one with --merge."
        )
    return checkpoint


def _has_model(folder: Path) -> bool:
    return any(folder.glob("*config.json"))


def _gather(checkpoint: Checkpoint, folder: Path, config: PublishConfig) -> dict[str, Path]:
    if config.merge:
        from markovtune.hub.merge import save_merged

        save_merged(checkpoint, config.dtype, folder)
        return model_files(folder, folder, None)
    base = (config.base_model or checkpoint.base.name) if checkpoint.base else None
    return model_files(checkpoint.folder, folder, base)
