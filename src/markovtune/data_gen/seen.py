"""Telling whether a problem has been met before."""

import hashlib
import sqlite3

from markovtune.records import State


def text_key(*texts: str) -> int:
    """The same for texts that differ only in letter case and white space."""
    plain = "\0".join("".join(text.lower().split()) for text in texts)
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=8).digest(), signed=True)


def state_key(*states: State) -> int:
    return text_key(*(text for at in states for text in (at.question, at.spec, *(p.text for p in at.passages))))


class Seen:
    """A set that spills to a temporary file, so memory does not grow with the data."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE seen (key PRIMARY KEY) WITHOUT ROWID")

    def add(self, key: int | str) -> bool:
        """Whether it is new."""
        return bool(self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount)

    def __contains__(self, key: int | str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM seen WHERE key = ?", (key,)).fetchone())

    def close(self) -> None:
        self._database.close()
