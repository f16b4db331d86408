"""Cards and uploads."""

from markovtune.hub.command import publish
from markovtune.hub.repos import check_repo

__all__ = ["check_repo", "publish"]
