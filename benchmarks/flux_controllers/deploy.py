"""Deploys a tree of files with Flux's controllers, or one tree after another, and prints what happened.

    python -m benchmarks.flux_controllers.deploy PROGRAMS [BEFORE:]TREE...

A tree with a Kustomization `flux-system` is bootstrapped from that file. Of another, kubectl applies the loose objects.
What the objects name and no file has is provided, where chartlint cannot know that it is missing: the namespaces, the
GitRepositories, which get the tree itself, and remote charts, which are empty.
"""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.flux_controllers.cluster import CONTROLLERS, FluxCluster, flux_cluster
from benchmarks.flux_controllers.servers import SourceServer
from chartlint.analysis.flux.references import source_of
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.flux.references import is_kustomization
from chartlint.kube.workloads import workloads_in
from chartlint.model.data import map_at, text_at
from chartlint.model.resource import Resource
from chartlint.workspace.loaders.manifests import plain_objects

Files = Mapping[str, str]
_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
_PASSED_ON = ("--feature-gates", "--default-service-account", "--no-cross-namespace-refs", "--no-remote-bases")


@dataclass
class Outcome:
    failures: dict[str, str] = field(default_factory=dict)  # the objects that are not ready, or that kubectl rejects
    deleted: list[str] = field(default_factory=list)  # the PVCs, Namespaces and CRDs that the last change deleted
    errors: str = ""
    base_failures: dict[str, str] = field(default_factory=dict)


def deploy(programs: Path, revisions: Sequence[Files], mirror: str = "") -> Outcome:
    outcome, applied = Outcome(), list[Resource]()
    with (
        TemporaryDirectory() as directory,
        SourceServer(Path(directory)) as server,
        flux_cluster(programs, _flags(revisions[-1])) as cluster,
    ):
        for revision in revisions:
            with_data, files = cluster.objects_with_data(), server.publish(revision, mirror, _remote_charts(revision))
            roots = {obj.origin.file: files[obj.origin.file] for obj in _objects(files) if _is_root(obj)}
            wanted, rejected = _objects(roots) if roots else _loose_objects(files), dict[str, str]()
            if not (roots and applied):
                implied = [*_namespaces(wanted, _objects(files)), *_sources(wanted, server.git_url)]
                rejected = _apply(cluster, [*implied, *(obj.body for obj in wanted)])
                _delete(cluster, [old for old in applied if str(old) not in map(str, wanted)])
            cluster.reconcile()
            applied, failures = wanted, rejected | cluster.failures(server.commit)
            deleted = sorted(title for uid, title in with_data.items() if uid not in cluster.objects_with_data())
            outcome = Outcome(failures, deleted, cluster.errors(), outcome.failures)
    return outcome


def read_tree(directory: Path) -> Files:
    files = (
        file
        for file in sorted(directory.resolve(strict=True).rglob("*"))
        if file.is_file() and ".git" not in file.parts
    )
    return {str(file.relative_to(directory.resolve())): file.read_text() for file in files}


def _objects(files: Files) -> list[Resource]:
    found: list[Resource] = []
    for name, text in files.items():
        with suppress(YamlError):
            found += plain_objects(read_all(text), name) if name.endswith((".yaml", ".yml")) else ()
    return [obj for obj in found if obj.kind and obj.name and obj.group != "kustomize.config.k8s.io"]


def _is_root(obj: Resource) -> bool:
    return is_kustomization(obj) and obj.name == "flux-system"


def _loose_objects(files: Files) -> list[Resource]:
    """Those that are in no chart, and that no Kustomization applies."""
    charts = tuple(name.removesuffix("Chart.yaml") for name in files if name.endswith("/Chart.yaml"))
    objects = _objects({name: text for name, text in files.items() if not name.startswith(charts)})
    paths = (Path(text_at(obj.body, "spec", "path")) for obj in objects if is_kustomization(obj))
    built = tuple(f"{path}/" for path in paths)
    return [obj for obj in objects if not obj.origin.file.startswith(built)]


def _remote_charts(files: Files) -> dict[str, str]:
    """A version of each chart that is asked of a Helm repository or a registry."""
    asked = {}
    for obj in _objects(files):
        chart, source = map_at(obj.body, "spec", "chart", "spec"), source_of(obj)
        if source and source.kind == "HelmRepository":
            asked[text_at(chart, "chart")] = text_at(chart, "version")
        elif obj.kind == "OCIRepository":
            asked[text_at(obj.body, "spec", "url").rpartition("/")[2]] = str(map_at(obj.body, "spec", "ref"))
    versions = {name: _VERSION.search(text.replace(".x", ".0").replace("_", "+")) for name, text in asked.items()}
    return {name: version[0] if version else "1.0.0" for name, version in versions.items() if name}


def _namespaces(applied: Sequence[Resource], everything: Sequence[Resource]) -> Iterator[dict[str, Any]]:
    """A tree that defines a namespace for its applications is expected to define them all."""
    defines_own = any(obj.kind == "Namespace" and obj.name != "flux-system" for obj in everything)
    users = applied if defines_own else everything
    names = {"flux-system", *(obj.namespace for obj in users), *(ref.namespace for ref in map(source_of, users) if ref)}
    for name in sorted(name for name in names if re.fullmatch("[a-z0-9-]+", name)):
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def _sources(objects: Sequence[Resource], git_url: str) -> Iterator[dict[str, Any]]:
    for source in (source for source in map(source_of, objects) if source and source.kind == "GitRepository"):
        if not any((obj.kind, obj.name) == (source.kind, source.name) for obj in objects):
            metadata = {"name": source.name, "namespace": source.namespace or "default"}
            spec = {"url": git_url, "interval": "1m", "ref": {"branch": "main"}}
            yield {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": source.kind, "metadata": metadata, "spec": spec}
    for obj in objects:
        if obj.kind == "GitRepository" and (name := text_at(obj.body, "spec", "secretRef", "name")):
            yield {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": obj.namespace}}


def _apply(cluster: FluxCluster, bodies: Sequence[dict[str, Any]]) -> dict[str, str]:
    manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": bodies})
    for _ in range(2):  # the second time, the CRDs are there
        done = cluster.plane.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=manifests)
        if not done.returncode:
            return {}
    return {"kubectl": done.stderr}


def _delete(cluster: FluxCluster, objects: Sequence[Resource]) -> None:
    for obj in objects:
        cluster.plane.kubectl("delete", "--wait=false", "--filename=-", stdin=json.dumps(obj.body))


def _flags(files: Files) -> dict[str, list[str]]:
    """Those of the tree's own Deployments of the controllers that change what they accept."""
    return {
        workload.resource.name: [
            word for container in workload.containers() for word, _ in container.words() if word.startswith(_PASSED_ON)
        ]
        for workload in workloads_in(_objects(files))
        if workload.resource.name in CONTROLLERS
    }


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for trees in sys.argv[2:]:
        outcome = deploy(Path(sys.argv[1]), [read_tree(Path(tree)) for tree in trees.split(":")], "mirror")
        print(f"{trees}: {'fails' if outcome.failures else 'ready'}")
        print(*(f"  in the base, {title}: {message}\n" for title, message in outcome.base_failures.items()), end="")
        print(*(f"  {title}: {message}\n" for title, message in outcome.failures.items()), end="")
        print(*(f"  deleted: {title}\n" for title in outcome.deleted), end="", flush=True)


if __name__ == "__main__":
    main()
