"""The user's own Helm settings: repositories, registry logins (Docker's too) and the cache."""

import base64
import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError, decode
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.addresses import Url
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.system.directories import path_in
from chartlint.system.programs import on_path

DOCKER_HUB = ("registry-1.docker.io", "docker.io", "index.docker.io")
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_HELPER_SECONDS = 20


@dataclass(frozen=True)
class Tls:
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    verify: bool = True

    def without_client_certificate(self) -> "Tls":
        return replace(self, cert_file="", key_file="")


@dataclass(frozen=True, repr=False)
class SavedRepository:
    """A repository as `helm repo add` stored it."""

    name: str = ""
    url: str = ""
    user: tuple[str, str] | None = None
    tls: Tls = Tls()
    pass_credentials: bool = False


def repository_named(name: str) -> SavedRepository | None:
    return next((repository for repository in saved_repositories() if repository.name == name), None)


def repository_at(url: Url) -> SavedRepository:
    """As in Helm the whole URL must match, since one host may serve many owners."""
    matching = [repository for repository in saved_repositories() if _is_at(repository, url)]
    return max(matching, key=lambda saved: bool(saved.user), default=SavedRepository())


def repository_cache() -> Path:
    return path_in("HELM_REPOSITORY_CACHE") or _cache_home() / "repository"


def content_cache() -> Path:
    return path_in("HELM_CONTENT_CACHE") or _cache_home() / "content"


def _login_files() -> list[Path]:
    """Helm's own file comes first, as it does for Helm."""
    helm = path_in("HELM_REGISTRY_CONFIG") or _config_home() / "registry" / "config.json"
    return [helm, (path_in("DOCKER_CONFIG") or _home() / ".docker") / "config.json"]


def _read_settings(path: Path) -> Any:
    """Read a YAML or JSON file. None if it is missing or broken, since public charts need no login."""
    try:
        return read_one(decode(path.read_bytes())).value
    except (OSError, YamlError):
        return None


def saved_repositories() -> list[SavedRepository]:
    settings = _read_settings(path_in("HELM_REPOSITORY_CONFIG") or _config_home() / "repositories.yaml")
    return [_saved_repository(entry) for entry in list_at(settings, "repositories")]


def _saved_repository(entry: Any) -> SavedRepository:
    name, url, username, password = (as_text(dig(entry, key)) for key in ("name", "url", "username", "password"))
    ca_file, cert_file, key_file = (text_at(entry, key) for key in ("caFile", "certFile", "keyFile"))
    tls = Tls(ca_file, cert_file, key_file, verify=dig(entry, "insecure_skip_tls_verify") is not True)
    user = (username, password) if username or password else None
    return SavedRepository(name, url, user, tls, dig(entry, "pass_credentials_all") is True)


def _is_at(saved: SavedRepository, url: Url) -> bool:
    try:
        return str(Url.parse(saved.url)).rstrip("/") == str(url).rstrip("/")
    except CannotRenderError:
        return False


def _config_home() -> Path:
    usual = _home() / ("Library/Preferences" if sys.platform == "darwin" else ".config")
    return path_in("HELM_CONFIG_HOME") or (path_in("XDG_CONFIG_HOME") or usual) / "helm"


def _cache_home() -> Path:
    usual = _home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return path_in("HELM_CACHE_HOME") or (path_in("XDG_CACHE_HOME") or usual) / "helm"


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:
        return Path(os.devnull)


@dataclass(frozen=True, repr=False)
class Login:
    username: str = ""
    password: str = ""
    refresh_token: str = ""


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode(errors="replace")).decode()


def registry_login(authority: str) -> Login | None:
    return next(filter(None, (_from_config(path, authority) for path in _login_files())), None)


def registries_with_login() -> list[str]:
    configs = [_read_settings(path) for path in _login_files()]
    return [
        _authority_in(key) for config in configs for part in ("auths", "credHelpers") for key in map_at(config, part)
    ]


def _from_config(path: Path, authority: str) -> Login | None:
    config = _read_settings(path)
    helper = _entry_for(map_at(config, "credHelpers"), authority) or text_at(config, "credsStore")
    if helper and (login := _from_helper(helper, _DOCKER_HUB_KEY if authority in DOCKER_HUB else authority)):
        return login
    entry = _entry_for(map_at(config, "auths"), authority)
    try:
        username, _, password = base64.b64decode(text_at(entry, "auth")).decode().partition(":")
    except ValueError:
        return None
    login = Login(
        username or text_at(entry, "username"), password or text_at(entry, "password"), text_at(entry, "identitytoken")
    )
    return login if login != Login() else None


def _entry_for(entries: dict[str, Any], authority: str) -> Any:
    names = DOCKER_HUB if authority in DOCKER_HUB else (authority,)
    fitting = (entry for key, entry in entries.items() if _authority_in(key) in names)
    return entries.get(authority) or next(fitting, None)


def _authority_in(key: str) -> str:
    """Keys are hosts, or in older files URLs."""
    return key.rpartition("://")[2].partition("/")[0]


def _from_helper(helper: Any, server: str) -> Login | None:
    program = on_path(f"docker-credential-{helper}")
    if not program or not program.is_absolute():  # a relative path could be in the checked repository
        return None
    try:
        done = subprocess.run(
            [program, "get"], input=server.encode(), capture_output=True, timeout=_HELPER_SECONDS, check=True
        )
        answer = json.loads(done.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    username, secret = text_at(answer, "Username"), text_at(answer, "Secret")
    if not secret:
        return None
    return Login(refresh_token=secret) if username == "<token>" else Login(username, secret)
