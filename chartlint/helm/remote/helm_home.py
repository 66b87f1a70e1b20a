"""What the user's own helm has on this machine: its repositories, its registry logins and its cache."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError, decode
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.addresses import Url
from chartlint.model.data import as_text, dig, list_at, text_at


@dataclass(frozen=True)
class Tls:
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    verify: bool = True


@dataclass(frozen=True, repr=False)
class Added:
    """A repository as `helm repo add` stored it."""

    name: str = ""
    url: str = ""
    user: tuple[str, str] | None = None
    tls: Tls = Tls()
    pass_credentials: bool = False


def added_as(name: str) -> Added | None:
    return next((repository for repository in _repositories() if repository.name == name), None)


def added_at(url: Url) -> Added:
    """As in Helm the whole URL must match, since one host may serve many owners."""
    matching = [repository for repository in _repositories() if _is_at(repository, url)]
    return max(matching, key=lambda added: bool(added.user), default=Added())


def repository_urls() -> list[str]:
    return [added.url for added in _repositories()]


def registry_config() -> Path:
    return _setting("HELM_REGISTRY_CONFIG") or _config_home() / "registry" / "config.json"


def repository_cache() -> Path:
    return _setting("HELM_REPOSITORY_CACHE") or _cache_home() / "repository"


def content_cache() -> Path:
    return _setting("HELM_CONTENT_CACHE") or _cache_home() / "content"


def docker_config() -> Path:
    return (_setting("DOCKER_CONFIG") or _home() / ".docker") / "config.json"


def read_settings(path: Path) -> Any:
    """Read a YAML or JSON file. None if it is missing or broken, since public charts need no login."""
    try:
        return read_one(decode(path.read_bytes())).value
    except (OSError, YamlError):
        return None


def _repositories() -> list[Added]:
    settings = read_settings(_setting("HELM_REPOSITORY_CONFIG") or _config_home() / "repositories.yaml")
    return [_added(entry) for entry in list_at(settings, "repositories")]


def _added(entry: Any) -> Added:
    name, url, username, password = (as_text(dig(entry, key)) for key in ("name", "url", "username", "password"))
    ca_file, cert_file, key_file = (text_at(entry, key) for key in ("caFile", "certFile", "keyFile"))
    tls = Tls(ca_file, cert_file, key_file, verify=dig(entry, "insecure_skip_tls_verify") is not True)
    user = (username, password) if username or password else None
    return Added(name, url, user, tls, dig(entry, "pass_credentials_all") is True)


def _is_at(added: Added, url: Url) -> bool:
    try:
        return str(Url.parse(added.url)).rstrip("/") == str(url).rstrip("/")
    except CannotRenderError:
        return False


def _config_home() -> Path:
    usual = _home() / ("Library/Preferences" if sys.platform == "darwin" else ".config")
    return _setting("HELM_CONFIG_HOME") or (_setting("XDG_CONFIG_HOME") or usual) / "helm"


def _cache_home() -> Path:
    usual = _home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return _setting("HELM_CACHE_HOME") or (_setting("XDG_CACHE_HOME") or usual) / "helm"


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:
        return Path(os.devnull)


def _setting(variable: str) -> Path | None:
    # A relative path would let the repository under check supply the settings, and so name a credential helper.
    path = Path(os.environ.get(variable, ""))
    return path if path.is_absolute() else None
