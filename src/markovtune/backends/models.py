"""From what the user calls a model to a back end: a hub id, a folder, an adapter, or `name@URL`."""

import gc
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from markovtune.backends.cache import Cached
from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.backends.types import Backend
from markovtune.config import CallConfig
from markovtune.records import Tuning, UserError


@dataclass(frozen=True)
class ModelSource:
    """A model that has been found but not loaded. An endpoint has no checkpoint."""

    name: str
    checkpoint: Checkpoint | None
    notes: set[str] = field(default_factory=set)

    @property
    def tuning(self) -> Tuning | None:
        return self.checkpoint.tuning if self.checkpoint else None

    @property
    def public_name(self) -> str:
        """The name without the host or the folders above it, for what may be published."""
        name = self.name if self.checkpoint else re.split(r"@(?=https?://)", self.name)[0]
        in_folder = self.checkpoint and self.checkpoint.name == str(self.checkpoint.folder)
        return Path(name).resolve().name if in_folder or name.startswith(("/", ".", "~")) else name

    @property
    def fingerprint(self) -> str:
        return self.checkpoint.fingerprint if self.checkpoint else self.name

    @asynccontextmanager
    async def open(self, config: CallConfig, cache: Path | None = None) -> AsyncIterator[Backend]:
        async with AsyncExitStack() as stack:
            backend: Backend
            if self.checkpoint:
                from markovtune.backends.local import LocalBackend

                gc.collect()  # the last model's memory
                backend = local = LocalBackend.load(self.checkpoint, config.dtype, config.concurrency)
                stack.callback(local.close)
                identity = f"{self.fingerprint} {local.dtype} {version('markovtune')}"
            else:
                from markovtune.backends.endpoint import Endpoint

                name, url = re.split(r"@(?=https?://)", self.name, maxsplit=1)
                backend = endpoint = Endpoint(name, url, config)
                stack.callback(lambda: self.notes.update(endpoint.notes))
                identity = f"{url} {await stack.enter_async_context(endpoint.connected())}"
            yield stack.enter_context(closing(Cached(backend, identity, cache))) if cache else backend


def find_model(name: str) -> ModelSource:
    if "://" not in name:
        return ModelSource(name, find_checkpoint(name))
    found = re.fullmatch(r"(.+?)@(https?://.+)", name)
    if not found:
        raise UserError("An endpoint is written NAME@http://host:port/v1, with the name that the server knows.")
    try:
        url = urlsplit(found[2])
        url.port  # noqa: B018
    except ValueError as error:
        raise UserError(f"The endpoint's URL is not valid: {error}") from None
    if url.username or url.password or url.query:
        raise UserError("An endpoint's URL is stored with the run, so it may hold no key. Set MARKOVTUNE_API_KEY.")
    return ModelSource(name, None)
