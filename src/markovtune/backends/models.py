"""From what the user calls a model to a back end: a hub id, a folder, an adapter, or `name@URL#format`."""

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
from markovtune.backends.types import Backend, Reply, Request
from markovtune.config import CallConfig
from markovtune.config.base import unknown
from markovtune.records import Tuning, UserError

# A server cannot say what its model was tuned to write, so the user does. These are all that change a prompt.
SERVED_FORMATS = {
    "markov": Tuning("markov"),
    "markov_few_shot": Tuning("markov", few_shot=True),
    "aot": Tuning("aot"),
    "aot_rewrite": Tuning("aot", "rewrite"),
    "cot": Tuning("cot"),
    "direct": Tuning("direct"),
    "history": Tuning("history"),
}
_ENDPOINT = re.compile(r"(?P<name>.+?)@(?P<url>https?://[^#]+)(?:#(?P<format>.*))?")


@dataclass(frozen=True)
class ModelSource:
    """A model that has been found but not loaded. An endpoint has no checkpoint."""

    name: str
    checkpoint: Checkpoint | None
    tuning: Tuning | None
    notes: set[str] = field(default_factory=set)

    @property
    def public_name(self) -> str:
        """The name without the host or the folders above it, for what may be published."""
        name, in_folder = without_host(self.name), self.checkpoint and self.checkpoint.is_local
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

                name, url, _ = _endpoint(self.name)
                endpoint = Endpoint(name, url, config)
                backend = _Served(endpoint, self.tuning)
                stack.callback(lambda: self.notes.update(endpoint.notes))
                identity = f"{url} {await stack.enter_async_context(endpoint.connected())}"
            yield stack.enter_context(closing(Cached(backend, identity, cache))) if cache else backend


@dataclass(frozen=True)
class _Served:
    endpoint: Backend
    tuning: Tuning | None

    async def complete(self, request: Request) -> Reply:
        return await self.endpoint.complete(request)


def find_model(name: str) -> ModelSource:
    if "://" in name:
        return ModelSource(name, None, _endpoint(name)[2])
    checkpoint = find_checkpoint(name)
    return ModelSource(name, checkpoint, checkpoint.tuning)


def without_host(name: str) -> str:
    return found["name"] if (found := _ENDPOINT.fullmatch(name)) else name


def served_format(tuning: Tuning) -> str:
    """What to give as `--format` for an endpoint that serves a model so tuned."""
    if tuning.format == "aot" and tuning.contraction == "rewrite":
        return "aot_rewrite"
    return "markov_few_shot" if tuning.few_shot else tuning.format


def _endpoint(name: str) -> tuple[str, str, Tuning | None]:
    found = _ENDPOINT.fullmatch(name)
    if not found:
        raise UserError("An endpoint is written NAME@http://host:port/v1, with the name that the server knows.")
    try:
        url = urlsplit(found["url"])
        url.port  # noqa: B018
    except ValueError as error:
        raise UserError(f"The endpoint's URL is not valid: {error}") from None
    if url.username or url.password or url.query:
        raise UserError("An endpoint's URL is stored with the run, so it may hold no key. Set MARKOVTUNE_API_KEY.")
    if (format := found["format"]) is not None and format not in SERVED_FORMATS:
        raise unknown("format", format, SERVED_FORMATS)
    return found["name"], found["url"], SERVED_FORMATS[format] if format else None
