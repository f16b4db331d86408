"""Ordinary chat data: rows with `messages`, as TRL takes them."""

from markovtune.records import Conversation, Message
from markovtune.tasks.rows import Fields

_ROLES = ("system", "user", "assistant")


def conversation(name: str, row: Fields) -> Conversation:
    turns = row["messages"]
    if not isinstance(turns, list) or not all(
        isinstance(turn, dict) and turn.get("role") in _ROLES and isinstance(turn.get("content"), str) for turn in turns
    ):
        raise row.error(f"`messages` must be a list of objects with a `role` ({', '.join(_ROLES)}) and text `content`")
    roles = [turn["role"] for turn in turns if turn["role"] != "system"]
    if roles[:1] != ["user"] or "assistant" not in roles:
        raise row.error("a conversation must open with the user, and have a reply from the assistant")
    if not all(turn["content"].strip() for turn in turns if turn["role"] != "system"):
        raise row.error("a turn is empty")
    return Conversation(name, tuple(Message(role=turn["role"], content=turn["content"]) for turn in turns))
