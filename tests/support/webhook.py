"""The webhook as its chart deploys it. No node runs Pods, so this plays the kubelet for one replica on loopback."""

import base64
import http.client
import json
import os
import re
import ssl
import subprocess
import time
import weakref
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from chartlint.documents.reader import read_one
from tests.support import cli, programs
from tests.support.control_plane import HOST, TIMEOUT, ControlPlane, reserve_port

Body = dict[str, Any]

CHART = Path(__file__).parents[2] / "webhook/chart"
NAME = "chartlint"
CONFIGURATION = f"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{NAME}"
ADMIN = {"username": "admin", "groups": ["system:masters"]}
_PAIR = """
    {{- $ca := genCA "test-ca" 1 }}
    {{- $pair := genSignedCert "test" (list "127.0.0.1") nil 1 $ca }}
    {{ toJson (dict "kind" "Pair" "ca.crt" $ca.Cert "tls.crt" $pair.Cert "tls.key" $pair.Key) }}
"""


def key_pair(directory: Path) -> dict[str, str]:
    """For loopback, from a new CA."""
    chart = cli.write(directory / "pair", cli.chart({"templates/pair.yaml": _PAIR}))
    environment = {"HOME": str(directory), "KUBECONFIG": os.devnull}
    rendered = subprocess.check_output([programs.helm("3"), "template", chart], env=environment, text=True)
    return {name: text for name, text in read_one(rendered).value.items() if name != "kind"}


@cache
def _shared_key_pair() -> dict[str, str]:
    """Generating RSA keys is slow, so all servers start with one pair."""
    with TemporaryDirectory() as directory:
        return key_pair(Path(directory))


def pair_without_key_identifiers(directory: Path) -> dict[str, str]:
    """For loopback, as older EKS and GKE clusters have it."""
    extensions = f"subjectAltName=IP:{HOST}\nauthorityKeyIdentifier=none\nsubjectKeyIdentifier=none\n"
    cli.write(directory, {"extensions": extensions})
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.crt",
        "req -newkey rsa:2048 -nodes -subj /CN=kube-apiserver -keyout tls.key -out tls.csr",
        "x509 -req -in tls.csr -CA ca.crt -CAkey ca.key -set_serial 1 -extfile extensions -out tls.crt",
    ):
        subprocess.run(["openssl", *command.split()], cwd=directory, check=True, capture_output=True)
    return {name: (directory / name).read_text() for name in ("ca.crt", "tls.crt", "tls.key")}


def review_of(new: Body | None, old: Body | None = None, operation: str = "", **more: Any) -> Body:
    operation = operation or ("UPDATE" if old else "CREATE")
    request = {"uid": "1", "operation": operation, "object": new, "oldObject": old, "userInfo": ADMIN}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request | more}


class Server:
    """`chartlint serve` for the length of a `with` block. `directory` stands for the root of its container."""

    def __init__(self, directory: Path, *arguments: str | Path, command: Sequence[str | Path] = cli.COMMAND) -> None:
        self.directory, self.arguments, self._command = directory, list(arguments), command
        self.path = "/validate"
        self.ca = self.write_pair(_shared_key_pair())
        reserved = reserve_port()
        weakref.finalize(self, reserved.close)
        self.port = reserved.getsockname()[1]

    def __enter__(self) -> Self:
        tls = [
            f"--tls-{option}={self.directory}/tls/tls.{suffix}" for option, suffix in (("cert", "crt"), ("key", "key"))
        ]
        command = [*self._command, "serve", *self.arguments, *tls, f"--host={HOST}", f"--port={self.port}"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("KUBERNETES_")}
        with (self.directory / "log").open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=environment | {"MALLOC_ARENA_MAX": "2"})
        try:
            self.wait_until_it_answers("/healthz")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(TIMEOUT)

    def write_pair(self, pair: dict[str, str]) -> str:
        cli.write(self.directory / "tls", pair)
        return pair["ca.crt"]

    def wait_until_it_answers(self, path: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(OSError):
                if self.call(path)[0] == 200:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{path} does not answer\n{self.log[-2000:]}")

    def connect(self) -> http.client.HTTPSConnection:
        context = ssl.create_default_context(cadata=self.ca)
        return http.client.HTTPSConnection(HOST, self.port, timeout=TIMEOUT, context=context)

    def call(self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> tuple[int, str]:
        with closing(self.connect()) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def review(self, review: Body, seconds: int = 10) -> Body:
        status, text = self.call(f"{self.path}?timeout={seconds}s", json.dumps(review).encode())
        assert status == 200, text
        response: Body = json.loads(text)["response"]
        return response

    def metric(self, name: str) -> float:
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.call("/metrics")[1], re.M)
        return float(found[1]) if found else 0

    @property
    def peak_memory(self) -> int:
        """Resident bytes. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text()

    def findings_in(self, namespace: str) -> set[str]:
        """As `level[rule]`. Only the log has notes."""
        entries = map(json.loads, self.log.splitlines())
        return {finding for entry in entries if entry.get("namespace") == namespace for finding in entry["findings"]}


class Webhook(Server):
    """Installs the chart, and runs its container's arguments with its mounted config and its account's token."""

    def __init__(self, plane: ControlPlane, directory: Path, **values: Any) -> None:
        super().__init__(directory)
        self.plane = plane
        file = cli.write(directory, {"values.json": json.dumps({"timeoutSeconds": 30} | values)}) / "values.json"
        self._helm("install", NAME, CHART, "--create-namespace", "--values", file)
        self.path = plane.get(CONFIGURATION)["webhooks"][0]["clientConfig"]["service"]["path"]
        pod = plane.get(f"/apis/apps/v1/namespaces/{NAME}/deployments/{NAME}")["spec"]["template"]["spec"]
        for mounted in (volume["configMap"] for volume in pod["volumes"] if "configMap" in volume):
            data = plane.get(f"/api/v1/namespaces/{NAME}/configmaps/{mounted['name']}")["data"]
            cli.write(directory / "config", {item["path"]: data[item["key"]].encode() for item in mounted["items"]})
        self.arguments = [argument.replace("=/", f"={directory}/") for argument in pod["containers"][0]["args"][1:]]
        self.arguments += ["--kubeconfig", plane.kubeconfig_of(NAME, NAME, directory / "kubeconfig")]

    def __enter__(self) -> Self:
        super().__enter__()
        self.wait_until_it_answers("/readyz")
        self.register(self.ca)
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._helm("uninstall", NAME)

    def register(self, ca: str) -> None:
        """Points the chart's own configuration at loopback, and waits until the API server calls it."""
        configuration = self.plane.get(CONFIGURATION)
        for webhook in configuration["webhooks"]:
            url = f"https://{HOST}:{self.port}{self.path}"
            webhook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(ca.encode()).decode()}
        self.plane.request("PUT", CONFIGURATION, configuration)
        self.plane.wait_for("a call of the webhook", self.is_called)

    def is_called(self) -> bool:
        counter = 'chartlint_reviews_total{subject="other",verdict="skipped"}'
        before = self.metric(counter)
        probe = {"metadata": {"name": "probe", "labels": {"owner": "helm", "status": "pending-install"}}}
        self.plane.request("POST", "/api/v1/namespaces/default/secrets?dryRun=All", probe)
        return self.metric(counter) > before

    def _helm(self, *arguments: str | Path) -> None:
        done = self.plane.helm(programs.helm("3"), *arguments, "--namespace", NAME)
        assert done.returncode == 0, done.stderr


def bind(plane: ControlPlane, namespace: str, name: str = "data") -> None:
    """Marks a PVC as the volume controller would, which does not run here."""
    path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}"
    plane.request("PATCH", f"{path}/status", {"status": {"phase": "Bound"}})
