"""The clusters that helmfiles deploy to.

Each helmfile that no other includes is one cluster, as is a helmfile.d. A kubeContext or an environment splits it.
"""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chartlint.kustomize.tree import directory_of, join, matching
from chartlint.model.data import dig, has, list_at
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.cluster import ClusterSet, FileCluster, Task
from chartlint.workspace.deployed.status import NAME_IT
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.helmfile.release import PIPE_IT, HelmfileRelease, declaration_of
from chartlint.workspace.loaders.helmfile.state import Entry, State, UnfollowedError
from chartlint.workspace.loaders.objects import DerivedObject, ManifestSet
from chartlint.workspace.tools import Tools

_DEFAULT = "default"
_UNLESS_PREPARED = "unless its prepare hook changes that"


@dataclass(frozen=True, eq=False)
class _Declared:
    state: State
    entry: Entry
    source_object: DerivedObject
    condition: str  # why the helmfile that includes its own may leave it out
    has_other_values: bool  # that helmfile passes state values


class _Placement(NamedTuple):
    declared: _Declared
    context: str
    condition: str  # why it may not be installed
    is_installed: bool = True  # with `installed: false`, helmfile uninstalls it


@dataclass
class HelmfileLoader:
    files: Files
    tools: Tools
    helmfiles: Sequence[str]
    cluster_set: ClusterSet = field(default_factory=ClusterSet)
    _states: dict[str, State | UnfollowedError] = field(default_factory=dict)
    _unchecked: list[Unchecked] = field(default_factory=list)

    def load(self) -> ClusterSet:
        included = {part for file in self.helmfiles for part in self._included_by(file) if part != file}
        roots: dict[str, list[str]] = {}
        for file in (file for file in self.helmfiles if file not in included):
            is_in_directory = directory_of(file).rpartition("/")[2] == "helmfile.d"
            roots.setdefault(directory_of(file) if is_in_directory else file, []).append(file)
        for root, members in roots.items():
            status = self.files.scan_root.evidence.about_location(self.files.root / members[0])
            if status.is_checked:
                self._add(root, members, status.condition)
            else:
                self._skip(members[0], self.files.shown(root), status.reason, NAME_IT, UncheckedKind.NOT_DEPLOYED)
        self.cluster_set.read |= {*self.helmfiles, *included}
        if self._unchecked:
            unchecked = ManifestSet("", unchecked=tuple(dict.fromkeys(self._unchecked)))
            self.cluster_set.tasks.append(Task(FileCluster(self.tools.settings.target), unchecked))
        return self.cluster_set

    def _state(self, file: str) -> State | UnfollowedError:
        if file not in self._states:
            try:
                self._states[file] = State.read(file, self.files)
            except UnfollowedError as error:
                self._states[file] = error
        return self._states[file]

    def _included_by(self, file: str) -> Iterator[str]:
        if isinstance(state := self._state(file), State):
            yield from (node.file for node in state.merged.nodes)
            yield from (child for node in state.items("helmfiles") for child in self._children(state, node.value))
        elif "bases:" in (text := self.files.source(file).text):
            # Alone, a base would lack its settings, and its paths would start in the wrong directory.
            yield from (other for other in self.helmfiles if _relative(other, file) in text)

    def _children(self, state: State, written: object) -> list[str]:
        path = written if isinstance(written, str) else dig(written, "path")
        return matching(self.files.tree, join(state.directory, path)) if isinstance(path, str) else []

    def _declared_in(
        self, file: str, seen: set[str], condition: str = "", *, has_other_values: bool = False
    ) -> Iterator[_Declared]:
        seen.add(file)
        if not isinstance(state := self._state(file), State):
            self._skip(file, self.files.shown(file), str(state), PIPE_IT)
            return
        for node in state.items("helmfiles"):
            if not (children := self._children(state, node.value)):
                reason = "it includes a helmfile that is not in the repository"
                self._skip(file, str(node.span(()).location), reason, PIPE_IT, UncheckedKind.EXTERNAL)
            selected = f"if the selectors in {self.files.shown(file)} choose it" if (node / "selectors").value else ""
            has_values = has_other_values or bool((node / "values").value)
            for child in (child for child in children if child not in seen):
                yield from self._declared_in(child, seen, condition or selected, has_other_values=has_values)
        for node in state.items("releases"):
            try:
                entry = state.entry(node)
            except UnfollowedError as error:
                self._skip(file, str(node.span(()).location), str(error), PIPE_IT)
            else:
                yield _Declared(state, entry, declaration_of(state, entry), condition, has_other_values)

    def _add(self, root: str, members: list[str], condition: str) -> None:
        seen: set[str] = set()
        declared = [found for file in members for found in self._declared_in(file, seen)]
        environments = dict.fromkeys(name for found in declared for name in found.state.environments)
        by_outcome: dict[tuple[_Placement, ...], str] = {}  # environments that install the same are checked once
        for environment in environments or [_DEFAULT]:
            placements = (_placement(found, environment) for found in declared)
            by_outcome.setdefault(tuple(filter(None, placements)), environment)
        clusters: dict[str, list[_Placement]] = {}
        for outcome, environment in by_outcome.items():
            for placement in outcome:
                # Releases under an open condition may exclude each other, so they do not share a cluster.
                words = [root, f"-e {environment}" if len(by_outcome) > 1 else ""]
                words += [placement.context and f"through {placement.context}", placement.condition]
                clusters.setdefault(" ".join(filter(None, words)), []).append(placement)
        target = self.tools.settings.target
        contexts = {placement.context for outcome in by_outcome for placement in outcome if placement.is_installed}
        if target.snapshot and (len(by_outcome) > 1 or len(contexts) > 1):
            reason = "it deploys to several clusters, so it was checked without the snapshot"
            self._skip(members[0], self.files.shown(root), reason)
            target = replace(target, snapshot=None)
        for name, placed in clusters.items():
            self._add_cluster(name, root, target, placed, condition)
        installed = {placement.declared for outcome in by_outcome for placement in outcome if placement.is_installed}
        for found in (found for found in declared if found not in installed):
            subject = f"{found.source_object.resource} in {self.files.shown(found.state.file)}"
            self._skip(found.state.file, subject, "it is disabled", kind=UncheckedKind.NOT_DEPLOYED)

    def _add_cluster(self, name: str, root: str, target: Target, placements: list[_Placement], condition: str) -> None:
        settings = self.tools.settings
        installed = [placement for placement in placements if placement.is_installed]
        declarations = ManifestSet(name, tuple(placement.declared.source_object for placement in installed))
        uninstalled = tuple(placement.declared.source_object for placement in placements if not placement.is_installed)
        cluster = FileCluster(
            target,
            name=name,
            manifests=(declarations, *self.tools.crds),
            unlisted=(ManifestSet(name, uninstalled),),
            is_destination=not (condition or placements[0].condition),
            apis=settings.config.apis,
            facts=settings.config.facts,
            directories=(root,),
        )
        self.cluster_set.clusters.append(cluster)
        for declared, _, own_condition, _ in installed:
            release = HelmfileRelease(
                source_object=declared.source_object,
                files=self.files,
                tools=self.tools,
                target=cluster.target,
                custom=cluster.custom,
                state=declared.state,
                entry=declared.entry,
            )
            cluster.declared_releases = (*cluster.declared_releases, release)
            self.cluster_set.read |= {origin.file for origin in release.values.origins}
            if release.chart.local_path and not condition:
                self.cluster_set.installed.add(release.chart.local_path)
            is_selected = any(map(self.files.selects, (root, *declared.source_object.files)))
            if is_selected or release.is_affected_by(self.files.selected):
                is_prepared = any("prepare" in list_at(hook.value, "events") for hook in release.hooks)
                reasons = (condition, own_condition, _UNLESS_PREPARED if is_prepared else "")
                self.cluster_set.tasks.append(Task(cluster, release, next(filter(None, reasons), "")))

    def _skip(
        self, file: str, subject: str, reason: str, remedy: str = "", kind: UncheckedKind = UncheckedKind.UNSUPPORTED
    ) -> None:
        if self.files.selects(file):
            self._unchecked.append(Unchecked(subject, reason, remedy, kind=kind))


def _placement(declared: _Declared, environment: str) -> _Placement | None:
    """None if helmfile leaves the release alone in that environment."""
    state, entry = declared.state, declared.entry
    installed, switch = entry.get("installed"), entry.text("condition")
    is_undefined = state.environments and environment not in (*state.environments, _DEFAULT)
    if is_undefined or switch.lower() == "false":
        return None
    condition = declared.condition
    is_computed = entry.text("installedTemplate") or entry.text("conditionTemplate") or "{{" in entry.text("installed")
    if is_computed:
        condition = f"if {declared.source_object.resource.name} is installed"
    elif switch.lower() not in ("", "true"):
        values, path = None if declared.has_other_values else state.values(environment), tuple(switch.split("."))
        if values is None or not has(values, path[:-1]):
            condition = f"if {switch} is true"
        elif dig(values, *path) is not True:
            return None
    givers = (state.merged, entry, state.defaults, state.environment(environment))
    context = next(filter(None, (layers.text("kubeContext") for layers in givers)), "")
    return _Placement(declared, context, condition, is_installed=not (installed and installed.value is False))


def _relative(file: str, other: str) -> str:
    return posixpath.relpath(f"/{file}", f"/{directory_of(other)}")
