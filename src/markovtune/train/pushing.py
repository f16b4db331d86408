"""Training's `--push_to_hub`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from markovtune import hub
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.config import PublishConfig, TrainConfig
from markovtune.console import err, printable
from markovtune.records import UserError


@contextmanager
def published(config: TrainConfig) -> Iterator[None]:
    """Checks all that could stop the upload before the body trains, and uploads once it has."""
    start = find_checkpoint(config.model_name_or_path)
    if config.use_peft and (start.base or start).is_local:
        raise UserError(
            "--push_to_hub would upload an adapter whose base is a local folder, which others cannot fetch. "
            "Train without it, then use `markovtune publish` with --merge or --base_model."
        )
    repo = hub.check_repo(config.hub_model_id or Path(config.output_dir).resolve().name)
    yield
    try:
        url = hub.publish(PublishConfig.resolve({"folder": config.output_dir, "repo": repo}))["url"]
    except UserError as error:
        saved = f"The model is saved in {config.output_dir}. The same command again uploads it."
        raise UserError(f"{error}\n{saved}") from None
    err.print(printable(f"Published to {url}."))
