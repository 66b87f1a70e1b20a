"""Requests to one repository of an OCI registry, logging in when and as the registry asks."""

import contextlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from chartlint.helm.errors import NetworkError
from chartlint.helm.remote import web
from chartlint.helm.remote.addresses import MIRROR_REMEDY, Url, is_loopback
from chartlint.helm.remote.helm_home import Login, basic, registry_login
from chartlint.model.data import text_at

_TOKEN_LIMIT = 2**20
_PARAMETER = re.compile(r'\b(\w+)=(?:"([^"]*)"|([^\s,]*))')
_TOKEN = re.compile(r"[!-~]+")


@dataclass(repr=False)
class RegistrySession:
    url: Url  # of the registry
    repository: str
    client: web.Client
    has_used_login: bool = False
    _authorization: str = ""

    def get(self, url: Url, limit: int, accept: str = "*/*") -> web.HttpResponse:
        request = web.HttpRequest(url, limit, headers={"Accept": accept})
        if url.origin != self.url.origin:
            return self.client.send(request)
        answer = self.client.send(replace(request, authorization=self._authorization))
        # A challenge from a host that the registry redirects to is not the registry's.
        if answer.status == 401 and answer.url.origin == self.url.origin:
            self._authorization = self._answer_challenge(answer.headers.get("WWW-Authenticate", ""))
            if self._authorization:
                return self.client.send(replace(request, authorization=self._authorization))
        return answer

    def body_of(self, answer: web.HttpResponse) -> bytes:
        host = self.url.authority
        remedy = f"check the chart's address, and log in with `helm registry login {host}`"
        return web.body_of(answer, host, remedy)

    def json_of(self, answer: web.HttpResponse, *keys: str) -> Any:
        """The response as a map with one of `keys`. Anything else is a network error, such as a proxy's error page."""
        with contextlib.suppress(ValueError, RecursionError):
            document = json.loads(self.body_of(answer))
            if isinstance(document, dict) and any(key in document for key in keys):
                return document
        raise NetworkError(f"{self.url.authority} does not answer as a registry does", MIRROR_REMEDY)

    @cached_property
    def _login(self) -> Login | None:
        # The checked files can ask for plain HTTP. Never send a password unencrypted because of that.
        return registry_login(self.url.authority) if self.url.scheme == "https" or is_loopback(self.url.host) else None

    def _answer_challenge(self, challenge: str) -> str:
        parameters = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(challenge)}
        if not challenge.lower().startswith("bearer "):
            self.has_used_login |= bool(self._login)
            return basic(self._login.username, self._login.password) if self._login else ""
        realm = self.url.join(parameters.get("realm", ""))
        is_private = realm.scheme == "https" or (is_loopback(realm.host) and is_loopback(self.url.host))
        login = self._login if is_private else None
        answer = self._ask_for_token(realm, parameters, login)
        if login and answer.status in (400, 401, 403):  # an expired login must not hide a public chart
            answer = self._ask_for_token(realm, parameters, None)
        elif login:
            self.has_used_login = True
        granted = self.json_of(answer, "token", "access_token")
        token = text_at(granted, "token") or text_at(granted, "access_token")
        return f"Bearer {token}" if _TOKEN.fullmatch(token) else ""

    def _ask_for_token(self, realm: Url, challenge: dict[str, str], login: Login | None) -> web.HttpResponse:
        scopes = challenge.get("scope", "").split() or [f"repository:{self.repository}:pull"]
        fields = {"service": challenge.get("service", ""), "scope": " ".join(scopes)}
        if login and login.refresh_token:
            fields |= {"grant_type": "refresh_token", "refresh_token": login.refresh_token, "client_id": "chartlint"}
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            request = web.HttpRequest(realm, _TOKEN_LIMIT, headers=headers, form=urlencode(fields).encode())
        else:
            query = urlencode({**fields, "scope": scopes}, doseq=True)
            url = replace(realm, query=f"{realm.query}&{query}".lstrip("&"))
            request = web.HttpRequest(url, _TOKEN_LIMIT, basic(login.username, login.password) if login else "")
        return self.client.send(request)
