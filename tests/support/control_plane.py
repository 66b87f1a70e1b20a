"""A real Kubernetes control plane on loopback, to hold chartlint's predictions against what happens."""

import http.client
import json
import os
import secrets
import select
import signal
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from tests.support import programs

HOST = "127.0.0.1"
TIMEOUT = 120
CONTROLLERS = "clusterrole-aggregation,garbagecollector,job,namespace,serviceaccount,pvc-protection,pv-protection"


class ApiError(Exception):
    """The API server refused a request."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"{status}: {body}")
        self.status = status


class ControlPlane:
    """etcd, kube-apiserver with RBAC, and a few controllers, for the length of a `with` block.

    No node runs, so Pods stay Pending. Requests are made as a member of system:masters.
    """

    version: str
    kubeconfig: Path

    def __init__(
        self,
        kubernetes: str = programs.KUBERNETES,
        controllers: str = CONTROLLERS,
        pair: dict[str, str] | None = None,
        flags: Sequence[str] = (),
    ) -> None:
        """`pair` has `tls.crt`, `tls.key` and `ca.crt`, for an API server that is not to generate its own."""
        self._pair, self._flags = pair, flags
        self._controllers = controllers
        self._kubernetes = kubernetes
        self._idle: list[http.client.HTTPSConnection] = []
        self._token = secrets.token_hex(16)
        self._servers: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._directory = Path(stack.enter_context(TemporaryDirectory(prefix="control-plane-")))
            self._certificate = self._directory / "certs" / "apiserver.crt"
            # Bound but never listening: a port that is ours and refuses every connection.
            self._dead_end = stack.enter_context(reserve_port()).getsockname()[1]
            # The servers join this shell's process group. It kills them when its input closes, so they end with
            # this process even if that is killed.
            watchdog = ["/bin/sh", "-c", "read _; kill -9 0"]
            self._group = stack.enter_context(subprocess.Popen(watchdog, stdin=subprocess.PIPE, process_group=0)).pid
            stack.callback(self._stop)
            self._start(*(stack.enter_context(reserve_port()).getsockname()[1] for _ in range(3)))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def get(self, path: str) -> dict[str, Any]:
        return self.request("GET", path)

    def request(self, method: str, path: str, body: object = None, user: str = "") -> dict[str, Any]:
        """The server's answer, or an `ApiError`. The body of a PATCH is a JSON merge patch; `user` is impersonated."""
        answer: dict[str, Any] = json.loads(self._send(method, path, body, user))
        return answer

    def apply(self, path: str, body: object, *, dry_run: bool = False) -> dict[str, Any]:
        """Server-side apply, as kustomize-controller does it."""
        path += "?fieldManager=test&force=true" + "&dryRun=All" * dry_run
        answer: dict[str, Any] = json.loads(self._send("PATCH", path, body, patch="apply-patch+yaml"))
        return answer

    def new_namespace(self) -> str:
        """A fresh namespace that already admits Pods."""
        created = self.request("POST", "/api/v1/namespaces", {"metadata": {"generateName": "test-"}})
        name: str = created["metadata"]["name"]
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        self.wait_for("the default ServiceAccount", lambda: self.get(account))
        return name

    def kubeconfig_of(self, namespace: str, account: str, file: Path) -> Path:
        """With a real token of that ServiceAccount."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        token = self.request("POST", path, {"spec": {}})["status"]["token"]
        config = json.loads(self.kubeconfig.read_text().replace(self._token, token))
        config["contexts"][0]["context"]["namespace"] = namespace
        file.write_text(json.dumps(config))
        return file

    def kubectl(self, *args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return self.helm(programs.program(programs.KUBECTL), *args, stdin=stdin)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The API server takes connections and answers none."""
        self._servers["kube-apiserver"].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._servers["kube-apiserver"].send_signal(signal.SIGCONT)

    @contextmanager
    def away(self) -> Iterator[None]:
        """The API server is killed, and started anew at the end."""
        server = self._servers.pop("kube-apiserver")
        server.kill()
        server.wait()
        try:
            yield
        finally:
            assert isinstance(server.args, list)
            self._spawn(*server.args)
            self.wait_for("the API server", lambda: self._send("GET", "/readyz"))

    def helm(
        self, binary: Path, *args: str | Path, cwd: Path | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Run helm against this cluster, with none of the user's settings. The caller judges the exit code."""
        return subprocess.run(
            [binary, *args],
            cwd=cwd,
            env=self._environment() | {"KUBECONFIG": str(self.kubeconfig)},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )

    def run_controller(self, program: Path, *args: str) -> Path:
        """Starts a program that manages this cluster, and ends with it. Gives its log."""
        self._spawn(program, *args)
        return self._log(program.name)

    def wait_for(self, what: str, probe: Callable[[], object]) -> None:
        """Poll until `probe` gives something true. A request that fails counts as not yet."""
        deadline = time.monotonic() + TIMEOUT
        failure = None
        while time.monotonic() < deadline and all(server.poll() is None for server in self._servers.values()):
            try:
                if probe():
                    return
            except (ApiError, OSError) as error:
                failure = error
            time.sleep(0.05)
        logs = "\n".join(
            f"--- {name} (exit code {server.poll()})\n{self._log(name).read_text(errors='replace')[-2000:]}"
            for name, server in self._servers.items()
        )
        raise RuntimeError(f"gave up waiting for {what}\n{logs}") from failure

    def _start(self, api_port: int, etcd_port: int, peer_port: int) -> None:
        etcd = programs.etcd()
        api_server = programs.kubernetes("kube-apiserver", self._kubernetes)
        controller_manager = programs.kubernetes("kube-controller-manager", self._kubernetes)
        self._port = api_port
        etcd_url, peer_url = (f"http://{HOST}:{port}" for port in (etcd_port, peer_port))
        url = f"https://{HOST}:{self._port}"
        self._write_credentials(url)

        self._spawn(
            etcd,
            "--data-dir=etcd",
            "--unsafe-no-fsync",  # the data is thrown away
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )
        self._spawn(
            api_server,
            f"--etcd-servers={etcd_url}",
            "--cert-dir=certs",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self._port}",
            "--service-cluster-ip-range=10.96.0.0/16",
            # Aggregator routing makes the server reach a Service through its endpoints. There are none, so a
            # chart's webhook or APIService never makes it dial a cluster IP, which would leave this machine.
            "--enable-aggregator-routing",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--token-auth-file=tokens.csv",
            "--allow-privileged",
            # The server generates its TLS key before it reads these, so that key can sign tokens too.
            "--service-account-key-file=certs/apiserver.key",
            "--service-account-signing-key-file=certs/apiserver.key",
            f"--service-account-issuer={url}",
            *self._flags,
        )
        self.wait_for("the API server", lambda: self._send("GET", "/readyz"))
        self.version = self.get("/version")["gitVersion"]

        self._spawn(
            controller_manager,
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--controllers={self._controllers}",
        )
        self.wait_for("the aggregated roles", self._roles_are_aggregated)

    def _roles_are_aggregated(self) -> bool:
        # Rules flow from view through edit to admin, so admin is the last to be whole.
        view, edit, admin = (
            self.get(f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}").get("rules") or []
            for name in ("view", "edit", "admin")
        )
        return bool(view) and all(rule in admin for rule in view + edit)

    def _write_credentials(self, url: str) -> None:
        (self._directory / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        if self._pair:
            self._certificate.parent.mkdir()
            self._certificate.write_text(self._pair["tls.crt"] + self._pair["ca.crt"])
            self._certificate.with_suffix(".key").write_text(self._pair["tls.key"])
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(self._certificate)}}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }
        self.kubeconfig = self._directory / "kubeconfig"
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(json.dumps(config))

    def _environment(self) -> dict[str, str]:
        # Go sends all but loopback through the proxy, which stops a webhook that is given by URL. Services are
        # left to aggregator routing, so that they fail as they do in a real cluster.
        proxy = f"http://{HOST}:{self._dead_end}"
        proxies = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": ".svc"}
        # A Flux controller that starts deletes the temporary files of any other.
        own = dict.fromkeys(("HOME", "TMPDIR"), str(self._directory))
        return {**own, "GOGC": "300", **proxies}  # fewer collections save CPU time

    def _spawn(self, program: Path, *args: str) -> None:
        with self._log(program.name).open("w") as log:
            self._servers[program.name] = subprocess.Popen(
                [program, *args],
                cwd=self._directory,
                # etcd 3.4 refuses to start on Arm without this, and ignores it elsewhere.
                env=self._environment() | {"ETCD_UNSUPPORTED_ARCH": "arm64", "KUBECONFIG": str(self.kubeconfig)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._group,
            )

    def _stop(self) -> None:
        for connection in self._idle:
            connection.close()
        os.killpg(self._group, signal.SIGKILL)
        for server in self._servers.values():
            server.wait()

    def _log(self, name: str) -> Path:
        return self._directory / f"{name}.log"

    def _send(
        self, method: str, path: str, body: object = None, user: str = "", patch: str = "merge-patch+json"
    ) -> str:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": f"application/{patch}" if method == "PATCH" else "application/json",
            **({"Impersonate-User": user} if user else {}),
        }
        with self._connection() as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 400:
            raise ApiError(response.status, text)
        return text

    @contextmanager
    def _connection(self) -> Iterator[http.client.HTTPSConnection]:
        """Connections are reused, because a TLS handshake costs more than most requests."""
        try:
            connection = self._idle.pop()
        except IndexError:
            context = ssl.create_default_context(cafile=self._certificate)
            # Python 3.13's strict checks reject the certificate that older API servers generate.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            connection = http.client.HTTPSConnection(HOST, self._port, timeout=TIMEOUT, context=context)
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # the server has closed it, so the next request connects again
        yield connection
        self._idle.append(connection)


def reserve_port() -> socket.socket:
    """While this socket is open, the kernel gives its port to nobody else. A server can still listen on it."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind((HOST, 0))
    return reserved
