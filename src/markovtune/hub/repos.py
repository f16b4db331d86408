"""A repo on the hub: checking that it may be written, and writing it in one commit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import httpx, validate_repo_id  # type: ignore[attr-defined]

from markovtune.hub.files import is_listed
from markovtune.records import UserError


def check_name(repo: str) -> None:
    try:
        validate_repo_id(repo)
    except HFValidationError as error:
        raise UserError(f"That is no name for a repo. {error}") from None


def check_repo(repo: str, public: bool = False, repo_type: str = "model") -> str:
    """Raise now what would stop an upload later, and return the repo's full name. Nothing is written."""
    check_name(repo)
    if not get_token():
        raise UserError("Publishing needs a token with write access. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi()
    with _explained(f"Cannot publish to {repo}"):
        user = api.whoami()
        if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
            raise UserError("Your hub token can only read. Log in with one that has write access.")
        repo = repo if "/" in repo else f"{user['name']}/{repo}"
        try:
            _check_visibility(repo, api.repo_info(repo, repo_type=repo_type).private, public)
        except RepositoryNotFoundError:
            return repo
    return repo


def upload(repo: str, repo_type: str, files: Mapping[str, Path], public: bool) -> tuple[str, bool]:
    """Returns the repo's URL, and whether it is private. An existing repo keeps its visibility."""
    api = HfApi()
    with _explained(f"The upload to {repo} failed"):
        url = api.create_repo(repo, private=not public, repo_type=repo_type, exist_ok=True)
        # Asking for a private repo does nothing to one that exists, and it may have been made since the check.
        private = bool(api.repo_info(repo, repo_type=repo_type).private)
        _check_visibility(repo, private, public)
        # An earlier upload's adapter or shards would be loaded in place of these weights.
        there = api.list_repo_files(repo, repo_type=repo_type)
        stale = [CommitOperationDelete(name) for name in there if is_listed(name) and name not in files]
        added = [CommitOperationAdd(name, path) for name, path in files.items()]
        api.create_commit(repo, [*stale, *added], commit_message="Publish with markovtune", repo_type=repo_type)
    return str(url), private


def _check_visibility(repo: str, private: bool | None, public: bool) -> None:
    if not private and not public:
        raise UserError(f"{repo} exists and is public. Choose another name, or use `markovtune publish --public`.")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except httpx.TransportError as error:
        raise UserError(f"{what}: the hub does not answer ({error}).") from None
    except (OSError, ValueError, RuntimeError, httpx.HTTPError) as error:  # the client's errors share no base class
        raise UserError(f"{what}: {' '.join(str(error).split())}") from None
