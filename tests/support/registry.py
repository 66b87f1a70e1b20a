"""The real OCI registry (Debian's docker-registry) on loopback, behind a password or a token service."""

import base64
import json
import re
import shutil
import ssl
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from tests.support.chart_servers import BASIC, USER, Call, Certificate, Reply, run

_BCRYPT_OF_PASSWORD = "$2b$04$leEvPxTYDQjsuP4uy24jvu0Wddalg8u/1JpUlqPnSzDTW0zIkmyeS"
_START_SECONDS = 60


@contextmanager
def registry(directory: Path, auth: dict[str, Any], tls: Certificate | None) -> Iterator[str]:
    """Gives its host and port."""
    program = shutil.which("docker-registry")
    assert program, "these tests need the registry: apt-get install docker-registry"
    http: dict[str, Any] = {"addr": "127.0.0.1:0"}
    if tls:
        http["tls"] = {"certificate": str(tls.file), "key": str(tls.key)}
    storage = {"filesystem": {"rootdirectory": str(directory / "storage")}}
    config, log = directory / "registry.json", directory / "registry.log"
    config.write_text(json.dumps({"version": "0.1", "storage": storage, "http": http, "auth": auth}))
    with log.open("w") as output, subprocess.Popen([program, "serve", config], stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not (listening := re.search(r"listening on (127\.0\.0\.1:\d+)\D", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield listening[1]
        finally:
            process.kill()


def password_auth(directory: Path) -> dict[str, Any]:
    (directory / "htpasswd").write_text(f"{USER}:{_BCRYPT_OF_PASSWORD}\n")
    return {"htpasswd": {"realm": "charts", "path": str(directory / "htpasswd")}}


class TokenService:
    """Grants the user everything, and anybody the right to pull what lies under `public/`."""

    def __init__(self, directory: Path) -> None:
        self._signer = Certificate(directory / "signer.crt", directory / "signer.key")
        run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=signer"),
            *("-out", self._signer.file, "-keyout", self._signer.key),
        )

    def auth(self, realm: str) -> dict[str, Any]:
        bundle = str(self._signer.file)
        return {"token": {"realm": realm, "service": "charts", "issuer": "signer", "rootcertbundle": bundle}}

    def __call__(self, call: Call) -> Reply:
        login = call.headers.get("Authorization")
        if login not in (None, BASIC):
            return Reply(401)
        scopes = [scope.split(":") for scope in parse_qs(urlsplit(call.target).query).get("scope", [])]
        access = [
            {"type": kind, "name": name, "actions": actions.split(",") if login else ["pull"]}
            for kind, name, actions in scopes
            if login or name.startswith("public/")
        ]
        claims = {"iss": "signer", "aud": "charts", "exp": int(time.time()) + 600, "access": access}
        return Reply(body=json.dumps({"token": self._signed(claims)}).encode())

    def _signed(self, claims: dict[str, Any]) -> str:
        chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(self._signer.file.read_text())).decode()]
        text = b".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "x5c": chain}, claims))
        signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", self._signer.key], input=text)
        return (text + b"." + _encoded(signature)).decode()


def _encoded(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
