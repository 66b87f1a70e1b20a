"""Spoils sound objects one field at a time, and compares chartlint's verdict with a real API server's.

    python -m benchmarks.rejections KUBERNETES_VERSION [--all]

Of the objects that chartlint refuses, the server is asked about one for each field and complaint. With --all it is
asked about every object, and what only the server refuses is listed too.

Exit 1 if chartlint refuses what the server accepts, or predicts other words than the server's.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_all
from chartlint.kube import apis
from chartlint.kube.decoding import decode
from chartlint.kube.validation.objects import is_deferred, rejections, server_error
from chartlint.model.data import KeyPath, children, dotted
from tests.support.control_plane import ApiError, ControlPlane

_GONE = object()
_TEXTS = [
    "",
    "Bad_Name",
    "a b",
    "1",
    "1a",
    "a.b",
    "a" * 16,
    "a" * 53,
    "a" * 64,
    "a" * 254,
    "../a",
    "/a",
    "a%",
    "a-",
    "192.0.2.1",
]
_NUMBERS = [0, -1, 2, 101, 70000, 2**31, 1.5]
# Values that are sound in themselves, and clash with their neighbours.
_RIVALS: dict[str | int, list[Any]] = {
    "type": ["ClusterIP", "NodePort", "ExternalName", "Recreate", "Pods", "kubernetes.io/dockerconfigjson"],
    "operator": ["In", "NotIn", "Exists", "DoesNotExist", "Equal"],
    "restartPolicy": ["Always", "Never"],
    "kind": ["Role", "User", "ServiceAccount"],
    "clusterIP": ["None"],
    "externalTrafficPolicy": ["Local"],
    "schedule": [
        "0 0 * * 7",
        "60 * * * *",
        "* * * * * *",
        "TZ=UTC 0 0 * * *",
        "@every 1h",
        "0 0 ? * MON-FRI",
        "0 0 L * *",
        "0 22-2 * * *",
    ],
    "annotations": [{"kubernetes.io/ingress.class": "other"}, {"a": "a" * 2**18}],
    "app.conf": ["a" * (2**20 + 1)],
    "tls.key": ["a" * 2**20],
    "cpu": ["1.0001", "1000.1m", "1GB", "m", " 1", "1e3", "1E", "1K", ".5", "5.", "+1", "1 Mi"],
    "logo": ["AAA", "AA==\n", "AA=A", "A===", "AA AA", "AA-_"],
    "fieldPath": ["metadata.labels['a']", "metadata.labels", "status.podIP", "spec.host"],
    "readinessProbe": [{"exec": {"command": ["true"]}}],
    "exec": [{"command": ["true"]}],
    "secretRef": [{"name": "a"}],
    "configMapKeyRef": [{"name": "a", "key": "a"}],
    "resource": [{"kind": "A", "name": "a"}],
    "activeDeadlineSeconds": [30],
    "progressDeadlineSeconds": [5, 6],
    "maxUnavailable": ["", "100%", "101%"],
    "minAvailable": ["100%", "101%"],
    "selector": [{"matchLabels": {"a": "b"}}],
    "podSelector": [{}],
    "averageValue": [1],
    "storage": ["0"],
    "path": ["/a//b", "/a/..", "/a/..b"],
    "loadBalancerSourceRanges": [[" 192.0.2.0/24 "]],
    "url": ["https://example.com"],
}


@dataclass(frozen=True)
class Spoilt:
    body: dict[str, Any]
    path: KeyPath
    value: Any

    def __str__(self) -> str:
        change = "removed" if self.value is _GONE else json.dumps(self.value)[:70]
        return f"{self.body['apiVersion']} {self.body['kind']} {dotted(self.path)}: {change}"


def sound_objects(minor: int) -> list[dict[str, Any]]:
    served = {(api.api_version, api.kind) for api in apis.served(minor)}
    bodies = (document.value for document in read_all(Path(__file__).with_name("sound-objects.yaml").read_text()))
    return [body for body in bodies if (body["apiVersion"], body["kind"]) in served]


def spoilt_objects(minor: int) -> Iterator[Spoilt]:
    for body in sound_objects(minor):
        for path, old in _fields(body, ()):
            if path not in (("apiVersion",), ("kind",), ("metadata",)):
                yield from (Spoilt(with_value(body, path, new), path, new) for new in _changes(path, old) if new != old)


def conflicting_objects() -> Iterator[Spoilt]:
    """Each has fields that are valid on their own, and not together."""
    (document,) = read_all(Path(__file__).with_name("conflicting-fields.yaml").read_text())
    for parts in document.value:
        pod = {"containers": [{"name": "a", "image": "a", **parts.get("container", {})}], **parts.get("pod", {})}
        if "object" in parts:
            body = parts["object"]
        elif "service" in parts:
            body = {"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 80}], **parts["service"]}}
        elif "job" in parts:
            spec = {"template": {"spec": {"restartPolicy": "Never", **pod}}, **parts["job"]}
            body = {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}
        else:
            template = {"metadata": {"labels": {"app": "a"}}, "spec": pod}
            spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
            body = {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}
        yield Spoilt({**body, "metadata": {"name": "a"}}, (), parts)


def predictions(body: dict[str, Any], minor: int) -> list[str]:
    """Words of the error that a plain `create` gets, for each fault. Those for a wrong type are left open."""
    decoded = decode(body, minor)
    if decoded.mistyped:
        return [""]
    return [
        server_error(decoded, rejection) for rejection in rejections(decoded) if not is_deferred(decoded, rejection)
    ]


def sample(minor: int) -> Iterator[Spoilt]:
    """One in which chartlint finds a fault, for each kind, field and complaint."""
    seen: set[tuple[str, ...]] = set()
    for spoilt_object in spoilt_objects(minor):
        decoded = decode(spoilt_object.body, minor)
        errors = {
            (spoilt_object.body["kind"], *(step for step in fault.path if isinstance(step, str)), fault.outcome)
            for fault in rejections(decoded)
        }
        errors |= {
            (decode_error.type if "/" not in decode_error.type else decode_error.type[0], str(decode_error.value))
            for decode_error in decoded.mistyped
        }
        if not errors <= seen:
            seen |= errors
            yield spoilt_object


def answer(plane: ControlPlane, namespace: str, body: dict[str, Any]) -> str:
    """The server's refusal of a dry run, or nothing."""
    api = apis.find(body["apiVersion"], body["kind"])
    assert api
    root = f"/apis/{api.api_version}" if "/" in api.api_version else "/api/v1"
    try:
        plane.request("POST", f"{root}{f'/namespaces/{namespace}' * api.namespaced}/{api.plural}?dryRun=All", body)
    except ApiError as error:
        return str(json.loads(str(error).partition(": ")[2])["message"])
    return ""


def compare(plane: ControlPlane, minor: int, objects: Iterable[Spoilt]) -> Counter[str]:
    namespace, count = plane.new_namespace(), Counter[str]()
    for spoilt in objects:
        predicted, rejection = predictions(spoilt.body, minor), answer(plane, namespace, spoilt.body)
        if not predicted:
            verdict = "missed" if rejection else "both accept"
        elif not rejection:
            verdict = "FALSE ERROR"
        else:
            verdict = "caught" if all(is_in(words, rejection) for words in predicted) else "OTHER WORDS"
        count[verdict] += 1
        if verdict not in ("caught", "both accept"):
            print(f"{verdict} {spoilt}\n    chartlint: {predicted}\n    server: {rejection[:300]}", flush=True)
    return count


def is_in(words: str, error: str) -> bool:
    """`…` stands for any text."""
    return bool(re.search(".*".join(map(re.escape, words.split("…"))), error, re.S))


def _fields(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    for step, child in children(value):
        yield (*path, step), child
        yield from _fields(child, (*path, step))


def _changes(path: KeyPath, old: Any) -> list[Any]:
    changes = [_GONE, None, *_RIVALS.get(path[-1], [])]
    if isinstance(old, dict):
        return [*changes, {}, [], "a", old | {"not a key": next(iter(old.values()), "a")}]
    if isinstance(old, list):
        return [*changes, [], {}, [*old, *old[:1]] if old else ["/a"]]
    if isinstance(old, bool):
        return [*changes, not old, "true"]
    if isinstance(old, str):
        return [*changes, *_TEXTS, 1, True]
    return [*changes, *_NUMBERS, "1", "0%", {}]


def with_value(value: Any, path: KeyPath, new: Any) -> Any:
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = with_value(value[path[0]], path[1:], new)
    if copy[path[0]] is _GONE:
        del copy[path[0]]
    return copy


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("version", help="of kubernetes-server on conda-forge, such as 1.34.3")
    parser.add_argument("--all", action="store_true", help="ask the server about every object")
    arguments = parser.parse_args()
    with ControlPlane(arguments.version) as plane:
        minor = int(arguments.version.split(".")[1])
        objects = spoilt_objects(minor) if arguments.all else sample(minor)
        count = compare(plane, minor, (*objects, *conflicting_objects()))
    print(", ".join(f"{number} {verdict}" for verdict, number in sorted(count.items())))
    return int(any(verdict.isupper() for verdict in count))


if __name__ == "__main__":
    sys.exit(main())
