"""Loads the webhook over loopback, as its chart deploys it, with a real API server behind it.

    python -m benchmarks.webhook [--reviews N]

The load comes from this process, on the same cores as the webhook, etcd and kube-apiserver.
"""

import argparse
import json
import selectors
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from chartlint.system.parallel import cores
from tests.support import cli, programs, rbac
from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import install_flux
from tests.support.flux_examples import flux_object
from tests.support.webhook import Webhook, review_of

_CONNECTIONS, _ROUNDS, _GATE_RUNS = 8, 5, 20
_APP = """{{- range $number := until 25 }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: app-{{ $number }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app-{{ $number }}}
data: {revision: "{{ $.Release.Revision }}"}
---
apiVersion: v1
kind: Service
metadata: {name: app-{{ $number }}}
spec: {clusterIP: None, selector: {app: app-{{ $number }}}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-{{ $number }}}
spec:
  selector: {matchLabels: {app: app-{{ $number }}}}
  template:
    metadata: {labels: {app: app-{{ $number }}}}
    spec:
      serviceAccountName: app-{{ $number }}
      containers:
        - name: app
          image: registry.example.com/app:{{ $.Release.Revision }}
          envFrom: [{configMapRef: {name: app-{{ $number }}}}]
          ports: [{containerPort: 80}]
          resources: {requests: {cpu: 100m, memory: 64Mi}}
{{- end }}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reviews", type=int, default=50_000, metavar="N")
    count = parser.parse_args().reviews // _ROUNDS
    with tempfile.TemporaryDirectory() as folder, ControlPlane() as plane:
        install_flux(plane, 7)
        namespace = _tenant(plane)
        with Webhook(plane, Path(folder), mode="enforce", rights={"readReleases": True}) as webhook:
            print(f"{cores()} cores, {_CONNECTIONS} connections\n")
            print("| reviews so far | a second | median | p99 | slowest | memory |\n|---|---|---|---|---|---|")
            for number in range(_ROUNDS):
                start = time.perf_counter()
                times = sorted(_load(webhook, _creates(namespace, range(number * count, (number + 1) * count))))
                cells = [f"{(number + 1) * count:,}", f"{count / (time.perf_counter() - start):.0f}"]
                cells += [f"{times[int(share * (count - 1))] * 1000:.1f} ms" for share in (0.5, 0.99, 1)]
                print(f"| {' | '.join(cells)} | {_mebibytes(webhook)} MiB |", flush=True)
            times = _gate(webhook, namespace, Path(folder))
            print(f"\nThe gate on 100 objects: install {times[0]:.0f} ms; {_GATE_RUNS} upgrades: ", end="")
            print(f"median {statistics.median(times[1:]):.0f} ms, slowest {max(times[1:]):.0f} ms")
            print(f"Memory at the end: {_mebibytes(webhook)} MiB")


def _tenant(plane: ControlPlane) -> str:
    namespace = plane.new_namespace()
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer", "namespace": namespace}}
    source = flux_object("HelmRepository") | {"metadata": {"name": "web", "namespace": namespace}}
    for each in (account, source):
        plane.apply(rbac.path_of(plane, each), each)
    rbac.apply(plane, [rbac.binding("deployer", namespace, "ClusterRole/admin", rbac.account(namespace, "deployer"))])
    return namespace


def _creates(namespace: str, numbers: Iterable[int]) -> Iterator[bytes]:
    for number in numbers:
        body = flux_object("HelmRelease", serviceAccountName="deployer", values={"image": {"tag": str(number)}})
        body["metadata"] = {"name": f"web-{number}", "namespace": namespace}
        yield json.dumps(review_of(body, namespace=namespace)).encode()


def _load(webhook: Webhook, bodies: Iterator[bytes]) -> Iterator[float]:
    """The seconds of each review, with one in flight on each connection."""
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:

        def send(connection: Any) -> None:
            if body := next(bodies, None):
                start = time.perf_counter()
                connection.request("POST", "/validate?timeout=5s", body)
                waiting.register(connection.sock, selectors.EVENT_READ, (connection, start))

        for _ in range(_CONNECTIONS):
            send(stack.enter_context(closing(webhook.connect())))
        while waiting.get_map():
            for key, _ in waiting.select():
                waiting.unregister(key.fileobj)
                connection, start = key.data
                answer = json.load(connection.getresponse()).get("response", {})
                if not answer.get("allowed") or answer.get("warnings"):
                    sys.exit(f"error: a sound HelmRelease got {answer}")
                yield time.perf_counter() - start
                send(connection)


def _gate(webhook: Webhook, namespace: str, folder: Path) -> list[float]:
    """Milliseconds by the webhook's log, of real installs and upgrades as the tenant."""
    chart = cli.write(folder / "app", cli.chart({"templates/app.yaml": _APP}))
    user = f"--kube-as-user=system:serviceaccount:{namespace}:deployer"
    for _ in range(1 + _GATE_RUNS):
        done = webhook.plane.helm(programs.helm("3"), "upgrade", "--install", "app", chart, "-n", namespace, user)
        if done.returncode or "chartlint" in done.stderr:
            sys.exit(f"error: a sound release got {done.stderr}")
    entries = (json.loads(line) for line in webhook.log.splitlines() if "sh.helm.release.v1.app." in line)
    return [each["milliseconds"] for each in entries]


def _mebibytes(webhook: Webhook) -> int:
    return round(webhook.metric("process_resident_memory_bytes") / 2**20)


if __name__ == "__main__":
    main()
