"""Replies kept on disk, so that no call is paid for twice."""

import hashlib
import json
import sqlite3
from dataclasses import astuple, replace
from pathlib import Path

from markovtune.backends.types import Backend, Reply, Request
from markovtune.records import UserError


class Cached:
    """`identity` stands for the weights, not their path. A request's seed makes each sample a draw of its own."""

    def __init__(self, backend: Backend, identity: str, path: Path) -> None:
        self.tuning = backend.tuning
        self._backend, self._identity, self._path = backend, identity, path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
        # The journal still guards against a killed process. Only a power cut can now damage the file.
        self._execute("PRAGMA synchronous = OFF")
        self._execute("PRAGMA journal_mode = TRUNCATE")
        self._execute("CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply TEXT)")

    async def complete(self, request: Request) -> Reply:
        asked = request if request.temperature else replace(request, seed=0)
        key = hashlib.sha256(json.dumps([self._identity, *astuple(asked)]).encode()).digest()
        if found := self._execute("SELECT reply FROM replies WHERE key = ?", key).fetchone():
            return Reply(*json.loads(found[0]))
        reply = await self._backend.complete(request)
        self._execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", key, json.dumps(astuple(reply)))
        return reply

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.DatabaseError as error:
            raise UserError(f"Cannot use the call cache {self._path}: {error}. It is safe to delete.") from None
