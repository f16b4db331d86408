"""A stand-in for the Hugging Face Hub on loopback, with the routes that the real client uses to upload and fetch."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from servers import Loopback

TOKEN, READ_TOKEN = "hf_writes_secretly", "hf_only_reads"


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=dict)
    commits: int = 0

    @property
    def sha(self):
        return hashlib.sha1(repr([self.commits, *self.files]).encode()).hexdigest()


class Hub(Loopback):
    """`repos` are keyed as in URLs: `owner/name`, or `datasets/owner/name`. The one user is `ann`."""

    def __init__(self):
        super().__init__(_Handler)
        self.repos, self.blobs, self.writes, self.refusal = {}, {}, [], None

    def add(self, name, folder=None, private=False):
        self.repos[name] = Repo(private, {path.name: path.read_bytes() for path in folder.iterdir()} if folder else {})
        return self.repos[name]

    def python(self, home, *arguments, token=TOKEN):
        """Run Python with this as its hub and `home` as its cache. The client reads both when it is imported."""
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))}
        environment |= {"HF_ENDPOINT": self.url, "HF_HOME": str(home), "HF_TOKEN": token}
        environment |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.command in ("POST", "PUT"):
            hub.writes.append(path)
        if path == "/api/whoami-v2":
            role = {TOKEN: "write", READ_TOKEN: "read"}.get(self.token)
            return self._send(200 if role else 401, {"name": "ann", "auth": {"accessToken": {"role": role}}})
        if path == "/api/validate-yaml":
            return self._send(200, {})
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        if path.startswith("/blobs/"):
            hub.blobs[hashlib.sha256(body).hexdigest()] = body
            return self._send(200, {})
        if path.endswith(".git/info/lfs/objects/batch"):
            actions = {"actions": {"upload": {"href": f"{hub.url}/blobs/new"}}}
            return self._send(200, {"objects": [item | actions for item in json.loads(body)["objects"]]})
        found = re.fullmatch(r"(?:/api(?:/models)?)?/((?:datasets/)?[^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", path)
        repo = hub.repos.get(found[1]) if found else None
        if not repo or (repo.private and self.token not in (TOKEN, READ_TOKEN)):
            return self._send(404, {}, {"X-Error-Code": "RepoNotFound"})
        return getattr(self, f"_{found[2] or 'revision'}")(repo, found[1], found[3], body)

    do_GET = do_HEAD = do_POST = do_PUT = _serve

    def _create(self, asked):
        name = f"{'datasets/' * (asked.get('type') == 'dataset')}{asked['organization']}/{asked['name']}"
        if asked["organization"] != "ann":
            return self._send(403, {}, {"X-Error-Message": "You may not create repos under this namespace"})
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(name, Repo(asked.get("visibility") == "private"))
        return self._send(status, {"url": f"{self.server.url}/{name}"})

    def _revision(self, repo, name, path, body):
        siblings = [{"rfilename": file} for file in repo.files]
        self._send(200, {"id": name, "private": repo.private, "sha": repo.sha, "siblings": siblings})

    def _tree(self, repo, name, path, body):
        files = [
            {"type": "file", "path": file, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for file, data in repo.files.items()
        ]
        self._send(*((404, {}, {"X-Error-Code": "EntryNotFound"}) if path else (200, files)))

    def _resolve(self, repo, name, path, body):
        headers = {"X-Repo-Commit": repo.sha}
        if path not in repo.files:
            return self._send(404, {}, headers | {"X-Error-Code": "EntryNotFound"})
        return self._send(200, repo.files[path], headers | {"ETag": hashlib.sha1(repo.files[path]).hexdigest()})

    def _preupload(self, repo, name, path, body):
        paths = [file["path"] for file in json.loads(body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self._send(200, {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]})

    def _commit(self, repo, name, path, body):
        if self.server.refusal:
            return self._send(403, {}, {"X-Error-Message": self.server.refusal})
        for line in map(json.loads, body.splitlines()):
            value = line["value"]
            if line["key"] == "deletedFile":
                del repo.files[value["path"]]
            elif line["key"] == "lfsFile":
                repo.files[value["path"]] = self.server.blobs[value["oid"]]
            elif line["key"] == "file":
                repo.files[value["path"]] = base64.b64decode(value["content"])
        repo.commits += 1
        return self._send(200, {"commitUrl": f"{self.server.url}/{name}/commit/{repo.sha}", "commitOid": repo.sha})

    def _send(self, status, reply, headers=None):
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *_):
        pass
