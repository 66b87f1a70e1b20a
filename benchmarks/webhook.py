"""Loads the webhook over loopback, as its chart deploys it, with a real API server behind it.

    python -m benchmarks.webhook [--reviews N] [throughput] [gate] [burst] [scale]

The load comes from this process, on the same cores as the webhook, etcd and kube-apiserver.
"""

import argparse
import json
import selectors
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import Any

from chartlint.system.parallel import cores
from tests.support import rbac
from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import install_flux
from tests.support.flux_examples import flux_object
from tests.support.records import apps, record_of
from tests.support.webhook import Body, Webhook, review_of

_PARTS = ("throughput", "gate", "burst", "scale")
_CONNECTIONS, _ROUNDS, _GATE_RUNS = 8, 5, 10
_BURST, _BURSTS = 20, 3
_HELM_RELEASES, _ROLE_BINDINGS, _NAMESPACES = 3000, 5000, 100
_TIMEOUT_SECONDS = 5  # the chart's default


@dataclass
class Tenant:
    """An account that administers one namespace. Reviews go straight to the webhook, as its requests."""

    webhook: Webhook
    namespace: str
    _numbers: Iterator[int] = field(default_factory=count)

    @classmethod
    def create(cls, webhook: Webhook) -> "Tenant":
        plane = webhook.plane
        namespace = plane.new_namespace()
        account = rbac.thing("v1", "ServiceAccount", "deployer", namespace)
        binding = rbac.binding("deployer", namespace, "ClusterRole/cluster-admin", rbac.account(namespace, "deployer"))
        rbac.apply(plane, [account, _named(flux_object("HelmRepository"), namespace, "web"), binding])
        return cls(webhook, namespace)

    def helm_release(self) -> Body:
        number = next(self._numbers)
        body = flux_object("HelmRelease", serviceAccountName="deployer", values={"image": {"tag": str(number)}})
        return _named(body, self.namespace, f"web-{number}")

    def request(self, body: Body) -> bytes:
        user = {"username": f"system:serviceaccount:{self.namespace}:deployer"}
        return json.dumps(review_of(body, namespace=self.namespace, userInfo=user)).encode()

    def install(self, objects: int, settings: int = 0) -> bytes:
        return self.request(record_of(apps(objects, 1, settings), self.namespace, "new"))

    def upgrade(self, objects: int, settings: int = 0) -> bytes:
        """It changes every Deployment and ConfigMap of a revision that is stored in the cluster."""
        name = f"app-{next(self._numbers)}"
        rbac.apply(self.webhook.plane, [record_of(apps(objects, 1, settings), self.namespace, name, status="deployed")])
        return self.request(record_of(apps(objects, 2, settings), self.namespace, name, revision=2))

    def send(self, request: bytes) -> Body:
        _, text = self.webhook.call(f"{self.webhook.path}?timeout={_TIMEOUT_SECONDS}s", request)
        response: Body = json.loads(text)["response"]
        return response

    def times(self, requests: Iterator[bytes], connections: int = 1) -> Iterator[float]:
        """The milliseconds of each review, with one in flight on each connection. Each must pass in silence."""
        with ExitStack() as stack, selectors.DefaultSelector() as waiting:

            def send(connection: Any) -> None:
                if request := next(requests, None):
                    start = time.perf_counter()
                    connection.request("POST", f"{self.webhook.path}?timeout=30s", request)
                    waiting.register(connection.sock, selectors.EVENT_READ, (connection, start))

            for _ in range(connections):
                connection = stack.enter_context(closing(self.webhook.connect()))
                connection.connect()
                send(connection)
            while waiting.get_map():
                for key, _ in waiting.select():
                    waiting.unregister(key.fileobj)
                    connection, start = key.data
                    answer = json.load(connection.getresponse()).get("response", {})
                    if not answer.get("allowed") or answer.get("warnings"):
                        sys.exit(f"error: a valid object got {answer}")
                    yield (time.perf_counter() - start) * 1000
                    send(connection)

    def creates(self) -> Iterator[bytes]:
        while True:
            yield self.request(self.helm_release())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reviews", type=int, default=50_000, metavar="N", help="for `throughput`")
    parser.add_argument("parts", nargs="*", help="[default: all]")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(_PARTS):
        parser.error(f"there is no part {min(unknown)}")
    parts: dict[str, Callable[[Tenant], None]] = {
        "throughput": lambda tenant: _throughput(tenant, arguments.reviews // _ROUNDS),
        "gate": _gate,
        "burst": _burst,
        "scale": _scale,
    }
    with tempfile.TemporaryDirectory() as directory, ControlPlane() as plane:
        install_flux(plane, 7)
        with Webhook(plane, Path(directory), mode="enforce", rights={"readReleases": True}) as webhook:
            tenant = Tenant.create(webhook)
            print(f"{cores()} cores")
            for name in _PARTS:
                if name in (arguments.parts or _PARTS):
                    print(f"\n## {name}\n", flush=True)
                    parts[name](tenant)


def _throughput(tenant: Tenant, reviews: int) -> None:
    _head("reviews so far", "a second", "median", "p99", "memory")
    for number in range(1, _ROUNDS + 1):
        start = time.perf_counter()
        times = sorted(tenant.times(islice(tenant.creates(), reviews), _CONNECTIONS))
        rate = reviews / (time.perf_counter() - start)
        quantiles = (f"{times[int(share * (reviews - 1))]:.1f} ms" for share in (0.5, 0.99))
        _row(f"{number * reviews:,}", f"{rate:.0f}", *quantiles, _memory(tenant))


def _gate(tenant: Tenant) -> None:
    _head("objects", "operation", "median", "slowest", "CPU")
    for objects in (100, 1000, 4000):
        for operation, request in (("install", tenant.install(objects)), ("upgrade", tenant.upgrade(objects))):
            start = _cpu(tenant)
            times = list(tenant.times(iter([request] * _GATE_RUNS)))
            figures = (statistics.median(times), max(times), (_cpu(tenant) - start) / _GATE_RUNS)
            _row(f"{objects:,}", operation, *(f"{figure:.0f} ms" for figure in figures))


def _burst(tenant: Tenant) -> None:
    """Upgrades of 4 MB, all at once, while HelmReleases are reviewed one after another."""
    _head(
        "each release", "checked", "out of time", "small reviews", "median", "slowest", "CPU afterwards", "peak memory"
    )
    shapes = {"1,000 objects": (1000, 380), "17,000 objects": (17_000, 0), "40 objects": (40, 10_000)}
    for title, shape in shapes.items():
        request, small = tenant.upgrade(*shape), list[float]()
        outcomes: Counter[bool] = Counter()
        for _ in range(_BURSTS):
            with ThreadPoolExecutor(_BURST) as pool:
                answers = [pool.submit(tenant.send, request) for _ in range(_BURST)]
                for milliseconds in tenant.times(tenant.creates()):
                    small.append(milliseconds)
                    if all(answer.done() for answer in answers):
                        break
                    time.sleep(0.05)
            outcomes.update("ran out" in str(answer.result()) for answer in answers)
        start = _cpu(tenant)
        time.sleep(5)
        times = (f"{figure:.0f} ms" for figure in (statistics.median(small), max(small), _cpu(tenant) - start))
        _row(title, outcomes[False], outcomes[True], len(small), *times, f"{tenant.webhook.peak_memory >> 20} MiB")


def _scale(tenant: Tenant) -> None:
    plane, upgrade = tenant.webhook.plane, tenant.upgrade(100)

    def after_changes(requests: Iterator[bytes]) -> Iterator[bytes]:
        """A cluster does not stand still, so an index that is rebuilt at each change would show."""
        for number, request in enumerate(requests):
            for path in changing:
                plane.request("PATCH", path, {"metadata": {"labels": {"change": str(number)}}})
            yield request

    def medians() -> list[float]:
        reviews = (islice(tenant.creates(), 300), iter([upgrade] * 50))
        return [statistics.median(tenant.times(after_changes(requests))) for requests in reviews]

    bodies = _crowd(plane, tenant)
    changing = [rbac.path_of(plane, body) for body in (bodies[0], bodies[-1])]
    rbac.apply(plane, [bodies[0], bodies[-1]])
    empty = medians()
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda body: plane.request("POST", rbac.path_of(plane, body).rpartition("/")[0], body), bodies[1:-1]
            )
        )
    rbac.settle(plane)
    _head("review", "empty cluster", "full cluster", "ratio")
    for title, before, after in zip(("a HelmRelease", "an upgrade of 100 objects"), empty, medians(), strict=True):
        _row(title, f"{before:.1f} ms", f"{after:.1f} ms", f"{after / before:.2f}")
    print(f"\nMemory: {_memory(tenant)}")


def _crowd(plane: ControlPlane, tenant: Tenant) -> list[Body]:
    """Half are in the tenant's own namespace."""
    others = [plane.new_namespace() for _ in range(_NAMESPACES)]

    def home(number: int) -> str:
        return tenant.namespace if number % 2 else others[number // 2 % _NAMESPACES]

    bodies = [_named(flux_object("HelmRelease"), home(number), f"other-{number}") for number in range(_HELM_RELEASES)]
    bodies += (_named(flux_object("HelmRepository"), namespace, "web") for namespace in others)
    for number in range(_ROLE_BINDINGS):
        name, namespace = f"other-{number}", home(number)
        bodies.append(rbac.binding(name, namespace, "ClusterRole/view", rbac.account(namespace, name)))
    return bodies


def _named(body: Body, namespace: str, name: str) -> Body:
    return body | {"metadata": {"name": name, "namespace": namespace}}


def _cpu(tenant: Tenant) -> float:
    return tenant.webhook.metric("process_cpu_seconds_total") * 1000


def _memory(tenant: Tenant) -> str:
    return f"{tenant.webhook.metric('process_resident_memory_bytes') / 2**20:.0f} MiB"


def _head(*titles: str) -> None:
    _row(*titles)
    print("|---" * len(titles) + "|")


def _row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
