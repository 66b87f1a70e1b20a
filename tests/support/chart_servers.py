"""Chart repositories on loopback, filled by the real helm."""

import base64
import json
import os
import ssl
import subprocess
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.query import ChartQuery, NoSuchVersionError, Package

USER, PASSWORD = "reader", "s3cret-word"
BASIC = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def write_chart(directory: Path, name: str, version: str, more: str = "") -> Path:
    (directory / "templates").mkdir(parents=True, exist_ok=True)
    (directory / "Chart.yaml").write_text(f"apiVersion: v2\nname: {name}\nversion: {version}\n{more}")
    (directory / "templates" / "map.yaml").write_text(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\n"
        "data:\n  version: {{ quote .Chart.Version }}\n"
    )
    return directory


def package(directory: Path, name: str, version: str) -> Path:
    source = write_chart(directory.with_name(f"{directory.name}-source"), name, version)
    run("helm", "package", source, "--destination", directory)
    return directory / f"{name}-{version}.tgz"


class Certificate(NamedTuple):
    """Self-signed for loopback, so it is its own CA."""

    file: Path
    key: Path

    @classmethod
    def make(cls, directory: Path, name: str) -> Self:
        made = cls(directory / f"{name}.crt", directory / f"{name}.key")
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
            *("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-out", made.file, "-keyout", made.key),
        )
        return made


class Call(NamedTuple):
    target: str
    headers: Mapping[str, str]
    body: bytes

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.target).path)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


def files_of(directory: Path, authorization: str = "") -> Callable[[Call], Reply]:
    def answer(call: Call) -> Reply:
        if authorization and call.headers.get("Authorization") != authorization:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="charts"'})
        file = directory / call.path.lstrip("/")
        return Reply(body=file.read_bytes()) if file.is_file() else Reply(404)

    return answer


class Server(ThreadingHTTPServer):
    """Answers with `answer`, which a test may replace, and keeps the calls that it got."""

    def __init__(
        self, answer: Callable[[Call], Reply], tls: Certificate | None = None, client: Certificate | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.calls: list[Call] = []
        self.authority = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.file, tls.key)
            if client:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client.file)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def paths(self) -> list[str]:
        return [call.path for call in self.calls]

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        call = Call(self.path, dict(self.headers), self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.calls.append(call)
        reply = self.server.answer(call)
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    def do_POST(self) -> None:
        self.do_GET()

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass


def without_user_settings(patch: pytest.MonkeyPatch, home: Path) -> None:
    """No login, proxy or CA of the developer's own."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
            patch.delenv(name)
    patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    patch.setenv("DOCKER_CONFIG", str(home / "docker"))


def write_docker_config(**config: object) -> None:
    directory = Path(os.environ["DOCKER_CONFIG"])
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.json").write_text(json.dumps(config, indent="\t"))


def fetch(wanted: ChartQuery, *, offline: bool = False) -> Package:
    """As a run of its own."""
    return Downloader(offline, use_cache=True).fetch(wanted)


def rejection(wanted: ChartQuery, *, offline: bool = False) -> str:
    with pytest.raises(CannotRenderError) as raised:
        fetch(wanted, offline=offline)
    assert not isinstance(raised.value, NoSuchVersionError)
    assert PASSWORD not in f"{raised.value} {raised.value.remedy}"
    return str(raised.value)
