"""Keeps one comment of a pull request up to date, through GitHub's REST API."""

import json
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from chartlint import __version__
from chartlint.model.data import dig, list_at, text_at
from chartlint.report.shortening import shortened

LIMIT = 65_536  # GitHub counts characters, and a text has at least as many bytes
_PAGE = 100
_SECONDS = 30


class CommentError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class PullRequest:
    api: str
    repository: str
    number: int
    token: str = field(repr=False)

    def keep_comment(self, key: str, markdown: str, run_url: str) -> None:
        """`key` tells apart the comments of several jobs."""
        marker = f"<!-- {key} -->\n\n"
        body = shortened(marker + markdown, LIMIT, f"Shortened to fit. [The job's summary]({run_url}) has more.")
        issues = f"/repos/{self.repository}/issues"
        if earlier := self._own_comment(marker):
            try:
                if earlier["body"].strip() != body.strip():
                    self._request("PATCH", f"{issues}/comments/{earlier['id']}", {"body": body})
            except CommentError as error:
                if error.status != HTTPStatus.NOT_FOUND:  # otherwise someone has just deleted it
                    raise
            else:
                return
        self._request("POST", f"{issues}/{self.number}/comments", {"body": body})

    def _own_comment(self, marker: str) -> Any:
        """Anyone can write the marker, so the author must fit too."""
        login = self._login()
        for page in count(1):
            path = f"/repos/{self.repository}/issues/{self.number}/comments?per_page={_PAGE}&page={page}"
            comments = list_at(self._request("GET", path))
            for comment in comments:
                is_own = dig(comment, "user", "login") == login if login else dig(comment, "user", "type") == "Bot"
                if is_own and text_at(comment, "body").startswith(marker.strip()):
                    return comment
            if len(comments) < _PAGE:
                break
        return None

    def _login(self) -> str:
        """Empty for the workflow's token and an app's, which belong to no user."""
        try:
            return text_at(self._request("GET", "/user"), "login")
        except CommentError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            return ""

    def _request(self, method: str, path: str, body: object = None) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": f"chartlint/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.api.rstrip("/") + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urlopen(request, timeout=_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            with error:
                raise CommentError(f"GitHub answers {error.code} {error.reason}", error.code) from None
        except (OSError, HTTPException) as error:
            raise CommentError(f"GitHub does not answer: {getattr(error, 'reason', error)}") from None
        except ValueError:  # its text may quote the token
            raise CommentError("the token or GitHub's answer is malformed") from None
