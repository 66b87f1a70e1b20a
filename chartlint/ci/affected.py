"""From the files of a change to the paths that a run has to cover.

A run on a path already covers the releases that use that file. This module adds the charts that depend on a changed
chart, and the unchanged files that the change affects.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from chartlint.config.config import Config
from chartlint.deployers import declared_by
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError, decode
from chartlint.helm.resolver import ChartDirectory
from chartlint.model.data import dig, leaves, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.resource import Origin, Resource
from chartlint.workspace.base.revision import copy_of
from chartlint.workspace.discovery import ScanRoot, find_scan_roots
from chartlint.workspace.files import Files
from chartlint.workspace.git import commit_of, git
from chartlint.workspace.repository import root_of, walk
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import RunOptions, open_workspace

_GLOBAL_FILE_PREFIXES = (".chartlint", ".sourceignore")  # these files affect every release
# An edit within one of these reaches only the releases that it is a part of.
_PARTS_OF_A_RELEASE = {"HelmRelease", "HelmChart", "HelmRepository", "OCIRepository"}
_PERMISSIONS = {"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}


class _ObjectKey(NamedTuple):
    cluster: str
    kind: str
    namespace: str
    name: str


def affected(inputs: RunOptions) -> RunOptions:
    """`inputs.paths` are the changed files. Those that were deleted may be among them."""
    changed = [Path(os.path.realpath(path)) for path in inputs.paths]
    roots = set(map(root_of, {path if path.is_dir() else path.parent for path in changed}))
    if len(roots) != 1 or not (root := roots.pop()):
        raise ChartlintError("--changed takes files of one git repository")
    settings = replace(inputs.settings, changed=True)
    config_files = _files_of(settings.config)
    if any(path.name.startswith(_GLOBAL_FILE_PREFIXES) or path in config_files for path in changed):
        return replace(inputs, paths=(root,), settings=settings)

    (scan_root,) = find_scan_roots(changed, settings.supplied, changed=True)[1]
    files = Files(scan_root, root)
    touched = set(scan_root.selected_charts)
    directories = set(scan_root.charts)
    outside = [files.name_of(path) for path in changed if directories.isdisjoint((path, *path.parents))]
    gone = _deleted(root, changed)
    paths = {*changed, *_with_dependents(scan_root, touched, gone)}
    base = commit_of(root, inputs.ref, online=True) if inputs.ref else ""
    if base and any(_may_reach_further(files, base, file) for file in outside):
        names = {files.name_of(path) for path in gone}
        paths.update(root / file for file in _reached(root, inputs.ref, settings, names))
    return replace(inputs, paths=tuple(sorted(paths)), settings=settings)


def _files_of(config: Config) -> set[Path]:
    """The config file, and the CRD, snapshot and rule files that it names."""
    rules = (Path(rule.origin.rpartition(":")[0]) for rule in config.custom_rules)
    return {Path(os.path.realpath(file)) for file in (config.file, *config.crds, *config.snapshots, *rules) if file}


def _deleted(root: Path, changed: list[Path]) -> set[Path]:
    """The deleted files, and the charts and directories that were deleted with them."""
    missing = [path for path in changed if not path.exists()]
    directories = {directory for path in missing for directory in path.parents if root in directory.parents}
    emptied = (directory for directory in directories if not (directory.is_dir() and any(walk(directory))))
    return {*missing, *emptied, *(path.parent for path in missing if path.name == "Chart.yaml")}


def _with_dependents(scan_root: ScanRoot, charts: set[Path], gone: set[Path]) -> set[Path]:
    """A dependency matches by its `file://` path, or any chart of that name in the repository."""
    if not (charts or gone):
        return charts
    outlines = ChartDirectory(scan_root.boundary, scan_root.charts).outlines
    reached, fresh = set(charts), charts | gone
    while fresh:
        offered = [outlines[path] for path in fresh if path in outlines]
        fresh = {
            path
            for path, chart in outlines.items()
            if path not in reached
            for dependency in chart.dependencies
            if any(dependency.admits(chart.name, chart.version) for chart in offered)
            or any(path.name == dependency.name for path in gone)
            or Path(os.path.normpath(path / dependency.repository.removeprefix("file://"))) in fresh
        }
        reached |= fresh
    return reached


def _may_reach_further(files: Files, base: str, file: str) -> bool:
    """False for the most common changes. That saves two more builds of the repository."""
    if not file.endswith((".yaml", ".yml", ".json", "Kustomization")):
        name = posixpath.basename(file)  # a generator's input, or nothing that a cluster gets
        return any(name in files.source(manifest).text for manifest in files.manifests)
    old_content = git(files.root, "cat-file", "blob", f"{base}:{file}", online=True).stdout  # empty for a new file
    try:
        then, now = _objects_in(old_content), _objects_in(files.read(file))
    except YamlError:
        return True
    return not (then and then == now and all(key.kind in _PARTS_OF_A_RELEASE for key in now))


def _objects_in(data: bytes) -> set[_ObjectKey]:
    bodies = (document.value for document in read_all(decode(data)) if document.value is not None)
    return {_key_of("", Resource(body if isinstance(body, dict) else {}, Origin(""))) for body in bodies}


def _reached(root: Path, ref: str, settings: Settings, deleted: set[str]) -> Iterator[str]:
    """The files of the objects whose build has changed, and of the objects that depend on them."""
    then, now = (_built(directory, settings) for directory in (copy_of(root, ref), root))
    differing = [
        (key, resource)
        for one, other in ((then, now), (now, then))
        for key, resource in one.items()
        if key not in other or other[key].body != resource.body
    ]
    yield from (resource.origin.file for _, resource in differing)
    missed = deleted | {key.name for key, _ in differing if key not in now}
    has_other_permissions = any(key.kind in _PERMISSIONS for key, _ in differing)
    redefined = {text_at(resource.body, "spec", "names", "kind") for _, resource in differing} - {""}
    for resource in now.values():
        is_installed_by_account = declared_by(resource) and dig(resource.body, "spec", "serviceAccountName")
        if (
            (has_other_permissions and is_installed_by_account)
            or resource.kind in redefined
            or _names(resource, missed)
        ):
            yield resource.origin.file


def _built(root: Path, settings: Settings) -> dict[_ObjectKey, Resource]:
    """No chart is rendered for this."""
    return {
        _key_of(cluster.name, resource): resource
        for cluster in open_workspace([root], None, settings).clusters
        for manifests in cluster.manifests
        for resource in cluster.build(manifests).release.resources
    }


def _key_of(cluster: str, resource: Resource) -> _ObjectKey:
    return _ObjectKey(cluster, resource.kind, resource.namespace, resource.name)


def _names(resource: Resource, wanted: set[str]) -> bool:
    """Whether the resource refers to any of `wanted`, by name or by path."""
    if not wanted or resource.kind == "CustomResourceDefinition":
        return False
    texts: Iterable[str] = (
        value for path, value in leaves(resource.body) if isinstance(value, str) and path != ("metadata", "name")
    )
    return any(posixpath.normpath(text) in wanted for text in texts)
