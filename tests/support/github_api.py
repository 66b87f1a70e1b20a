"""A stand-in on loopback for the issue comments of GitHub's REST API, as its documentation describes them."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

REPOSITORY, NUMBER, TOKEN = "octo/platform", 7, "a-token-for-tests"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
_FORBIDDEN = 403, {"message": "Resource not accessible by integration"}


@dataclass
class GitHub:
    user: dict[str, str] = field(default_factory=lambda: BOT)  # whose token it is
    may_write: bool = True
    comments: list[dict[str, Any]] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)

    def __enter__(self) -> Self:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                status, document = answer(self.command, self.path, self.headers.get("Authorization", ""), body)
                self.send_response(status)
                self.send_header("Content-Type", "application/json; charset=utf-8")
                self.end_headers()
                self.wfile.write(json.dumps(document).encode())

            do_POST = do_PATCH = do_GET  # noqa: N815 - the names are http.server's

            def log_message(self, *_: object) -> None:
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self) -> dict[str, str]:
        """What a runner sets."""
        run = {"GITHUB_WORKFLOW": "chartlint", "GITHUB_JOB": "chartlint", "GITHUB_RUN_ID": "1"}
        return run | {"GITHUB_API_URL": self.url, "GITHUB_SERVER_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY}

    def add(self, body: str, user: dict[str, str]) -> dict[str, Any]:
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user})
        return self.comments[-1]

    def _answer(self, method: str, url: str, authorization: str, body: dict[str, str]) -> tuple[int, Any]:
        parts = urlsplit(url)
        path, query = parts.path.removeprefix(f"/repos/{REPOSITORY}/issues/"), parse_qs(parts.query)
        if authorization != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if path == "/user":
            return _FORBIDDEN if self.user["type"] == "Bot" else (200, self.user)
        if (method, path) == ("GET", f"{NUMBER}/comments"):
            size, page = min(int(query.get("per_page", ["30"])[0]), 100), int(query.get("page", ["1"])[0])
            return 200, self.comments[size * (page - 1) : size * page]
        if not self.may_write:
            return _FORBIDDEN
        if not 0 < len(body.get("body", "")) <= 65_536:
            return 422, {"message": "Validation Failed"}
        self.writes.append(method)
        if (method, path) == ("POST", f"{NUMBER}/comments"):
            return 201, self.add(body["body"], self.user)
        if method == "PATCH" and (found := re.fullmatch(r"comments/(\d+)", path)):
            self.comments[int(found[1]) - 1]["body"] = body["body"]
            return 200, self.comments[int(found[1]) - 1]
        return 404, {"message": "Not Found"}
