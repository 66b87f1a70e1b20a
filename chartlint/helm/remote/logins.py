"""The user's login to an OCI registry, from `helm registry login` or `docker login`."""

import base64
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chartlint.helm.remote.helm_home import docker_config, read_settings, registry_config
from chartlint.model.data import map_at, text_at

DOCKER_HUB = ("registry-1.docker.io", "docker.io", "index.docker.io")
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_HELPER_SECONDS = 20


@dataclass(frozen=True, repr=False)
class Login:
    username: str = ""
    password: str = ""
    refresh_token: str = ""


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode(errors="replace")).decode()


def registry_login(authority: str) -> Login | None:
    """Helm's own file comes first, as it does for Helm."""
    return _from_config(registry_config(), authority) or _from_config(docker_config(), authority)


def registries_with_login() -> list[str]:
    configs = [read_settings(path) for path in (registry_config(), docker_config())]
    return [
        _authority_in(key) for config in configs for part in ("auths", "credHelpers") for key in map_at(config, part)
    ]


def _from_config(path: Path, authority: str) -> Login | None:
    config = read_settings(path)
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
    program = shutil.which(f"docker-credential-{helper}")
    if not program or not Path(program).is_absolute():  # a relative path could be in the checked repository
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
