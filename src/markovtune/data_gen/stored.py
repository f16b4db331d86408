"""Reading a data set: trajectories, conversations or demonstrations."""

import hashlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from markovtune.data_gen.chats import conversation
from markovtune.jsonl import Row, read_rows, to_record
from markovtune.records import Completion, Conversation, Trajectory, UserError
from markovtune.tasks.rows import Fields

Record = Trajectory | Conversation


def trajectory_file(name: str) -> Path:
    path = Path(name).expanduser()
    path = next(path.glob("demos.jsonl"), path / "trajectories.jsonl") if path.is_dir() else path
    if not path.exists():
        raise UserError(f"There is no file {path}. Make one with `markovtune generate`.")
    return path


def data_fingerprint(name: str) -> str:
    with trajectory_file(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def to_training_record(row: Row, where: str) -> Record | Completion:
    if "prompt" in row and "messages" not in row:
        text = to_record(Completion, row, where)
        if not (text.prompt and text.completion):
            raise UserError(f"{where}: the prompt or the completion is empty.")
        return text
    if row.get("messages") is None:
        return to_record(Trajectory, row, where)
    chat = to_record(Conversation, {"task": "chat"} | row, where)
    return conversation(chat.task, Fields(where, row))


def read_trajectories(name: str) -> Iterator[Record | Completion]:
    records = (to_training_record(row, where) for where, row in read_rows(trajectory_file(name)))
    if (first := next(records, None)) is None:
        raise UserError(f"{name} holds no trajectories.")
    return chain([first], records)
