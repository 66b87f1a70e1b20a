"""Follows Flux Kustomizations from some roots to all that they apply."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chartlint.deployers.flux_kustomization import is_skipped
from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import is_kustomization, reference_at
from chartlint.flux.variables import Variables, variable_holders
from chartlint.kustomize.tree import Absence, FileTree
from chartlint.model.data import dig, text_at
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Resource, title_of
from chartlint.model.secrets import redact
from chartlint.model.semver import Version
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.workspace.files import Files
from chartlint.workspace.input import InputKind
from chartlint.workspace.loaders.flux.artifact import Artifacts
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.sources import Ref, RootSource, Sources, in_source, path_of
from chartlint.workspace.loaders.objects import ManifestSet, ObjectIndex, SourceObject, try_build

_MOST_PASSES = 6
_MOST_KUSTOMIZATIONS = 10_000


@dataclass(frozen=True, eq=False)
class KustomizationNode:
    """A manifest set, and the Kustomization that applies it."""

    manifest_set: ManifestSet
    kustomization: SourceObject | None = None
    parent: "KustomizationNode | None" = None
    destination: str = ""  # the kubeconfig of the cluster that it goes to, if that is another
    condition: str = ""  # why it may never be applied as it is here


class _WalkInputs(NamedTuple):
    tree: FileTree | None
    variables: Variables
    other_ref: Ref | None  # the ref that its source follows, if that is why there is no tree


@dataclass
class ClusterContents:
    """Everything that a set of root Kustomizations applies."""

    artifacts: Artifacts
    root_source: RootSource | None
    nodes: list[KustomizationNode] = field(default_factory=list)
    _indexes: dict[str, ObjectIndex] = field(default_factory=dict)

    def add(self, node: KustomizationNode) -> None:
        self.nodes.append(node)
        self.sources(node.destination).index.add(node.manifest_set.objects)

    def sources(self, destination: str) -> Sources:
        return Sources(self.artifacts, self._indexes.setdefault(destination, ObjectIndex()), self.root_source)

    def applies(self, kustomization: SourceObject) -> bool:
        """Whether one with that name and path is applied by another Kustomization here."""
        children = (node.kustomization for node in self.nodes if node.parent and node.parent.kustomization)
        return any(child and _name_and_path(child) == _name_and_path(kustomization) for child in children)

    @property
    def has_all_inputs(self) -> bool:
        """Whether each Kustomization's source and variables are among the objects, so that its path is certain."""
        for node in self.nodes:
            if node.kustomization:
                resource = node.kustomization.resource
                index = self.sources(node.parent.destination if node.parent else "").index
                if not all(map(index.find, (reference_at(resource, "spec", "sourceRef"), *variable_holders(resource)))):
                    return False
        return True

    @property
    def files(self) -> set[str]:
        return {file for node in self.nodes for file in node.manifest_set.files}


@dataclass(frozen=True)
class FoundCluster:
    name: str
    directories: tuple[str, ...]  # the paths by which the config can refer to it
    contents: ClusterContents
    background: frozenset[KustomizationNode] = frozenset()  # implied, or checked with another cluster
    condition: str = ""  # why it may not exist as it was found
    root: SourceObject | None = None  # only if the files declare it
    flux: Version | None = None
    is_sample: bool = False  # it may not be deployed, so it is not evidence about other files


@dataclass(frozen=True)
class Walker:
    artifacts: Artifacts
    builds: Builds
    jobs: int
    only_outlines: bool = False  # builds only what may lead to more Kustomizations
    _manifest_sets: dict[tuple[SourceObject, _WalkInputs], ManifestSet] = field(default_factory=dict)

    @property
    def files(self) -> Files:
        return self.builds.files

    def walk(
        self,
        top_level: Sequence[KustomizationNode],
        roots: Sequence[SourceObject] = (),
        root_source: RootSource | None = None,
    ) -> ClusterContents:
        """`top_level` is applied by unknown means; `roots` are Kustomizations that are in the cluster from the start.

        Variables and sources may come from any Kustomization, in any order, so the walk repeats until they are stable.
        """
        known = ClusterContents(self.artifacts, root_source)
        roots = [self._settled(root, known.sources("")) for root in roots]
        for _ in range(_MOST_PASSES):
            contents, used = self._pass(top_level, roots, known)
            if all(
                inputs == _inputs(obj, contents.sources(destination)) for (obj, destination), inputs in used.items()
            ):
                break
            known = contents
        return contents

    def walk_if_selected(
        self, top_level: Sequence[KustomizationNode], root: SourceObject, root_source: RootSource, directory: str
    ) -> ClusterContents:
        """A cluster that uses none of the run's paths gets no task, so it is enough to know which files it reads."""
        files = self.files
        # Only a built HelmRelease shows which chart it installs, and an Application may add to the cluster.
        if not (files.selects(directory) or files.scan_root.selected_charts or files.use_argocd):
            outline = replace(self, only_outlines=True, _manifest_sets={}).walk(top_level, [root], root_source)
            if outline.has_all_inputs and not any(map(files.selects, outline.files | root.files)):
                return outline
        return self.walk(top_level, [root], root_source)

    def _settled(self, root: SourceObject, sources: Sources) -> SourceObject:
        """A root that applies itself substitutes its own variables, and Flux then uses the result."""
        for _ in range(_MOST_PASSES):
            if "${" not in str(written := _substitute_of(root)):
                break
            applied = self._node(root, None, _inputs(root, sources)).manifest_set.objects
            counterpart = next((obj for obj in applied if title_of(obj.resource) == title_of(root.resource)), root)
            if _substitute_of(counterpart) == written:
                break
            root = counterpart
        return root

    def _pass(
        self, top_level: Sequence[KustomizationNode], roots: Sequence[SourceObject], earlier: ClusterContents
    ) -> tuple[ClusterContents, dict[tuple[SourceObject, str], _WalkInputs]]:
        contents = ClusterContents(self.artifacts, earlier.root_source)
        known = ClusterContents(self.artifacts, earlier.root_source)
        for node in earlier.nodes:
            known.add(node)
        used: dict[tuple[SourceObject, str], _WalkInputs] = {}
        seen: set[tuple[str, str]] = set()
        nodes = list(top_level)
        waiting: list[tuple[SourceObject, KustomizationNode | None]] = [(root, None) for root in roots]
        with ThreadPoolExecutor(self.jobs) as pool:
            while nodes or waiting:
                for node in nodes:
                    contents.add(node)
                    known.add(node)
                    waiting += [(obj, node) for obj in node.manifest_set.objects if is_kustomization(obj.resource)]
                wave = []
                for kustomization, parent in waiting:
                    destination = parent.destination if parent else ""
                    identity = (destination, title_of(kustomization.resource))
                    if identity not in seen and len(seen) < _MOST_KUSTOMIZATIONS:
                        seen.add(identity)
                        used[kustomization, destination] = _inputs(kustomization, known.sources(destination))
                        wave.append((kustomization, parent, used[kustomization, destination]))
                nodes, waiting = list(pool.map(lambda job: self._node(*job), wave)), []
        return contents, used

    def _node(
        self, kustomization: SourceObject, parent: KustomizationNode | None, inputs: _WalkInputs
    ) -> KustomizationNode:
        resource, key = kustomization.resource, (kustomization, inputs)
        if key not in self._manifest_sets:
            built = try_build(title_of(resource), self._manifest_set, kustomization, inputs)
            self._manifest_sets[key] = replace(built, declaration=kustomization, store=self.files)
        condition = condition_if_paused(resource) or (parent.condition if parent else "")
        destination = kube_config_of(resource) or (parent.destination if parent else "")
        return KustomizationNode(self._manifest_sets[key], kustomization, parent, destination, condition)

    def _manifest_set(self, kustomization: SourceObject, inputs: _WalkInputs) -> ManifestSet:
        resource, tree = kustomization.resource, inputs.tree
        title, written = title_of(resource), text_at(resource.body, "spec", "path")
        directory, shown = in_source(written), redact(written, kustomization.secrets)
        kind, remedy = UncheckedKind.EXTERNAL, ""
        if is_unknown(written):
            reason, kind = "its path holds a variable that the repository does not set", UncheckedKind.UNKNOWN
        elif inputs.other_ref:
            reason = f"its source follows the {inputs.other_ref}, not the work tree, so what it applies is unknown"
        elif not tree:
            reason = "its source is not this repository, so what it applies is unknown"
            remedy = "pass a checkout of it with --source URL=DIR"
        elif entry := _missing_sparse_path(tree):
            message = f"{title} gets no source: sparseCheckout names {entry}, which is not in the repository"
            return _unbuildable(kustomization, "sourceRef", message)
        elif tree.is_directory(directory):
            outline = self.builds.outline(kustomization, tree, directory) if self.only_outlines else None
            return outline or self.builds.applied(kustomization, tree, directory, inputs.variables)
        else:
            absence = tree.absence(directory)
            cause = "is a file, not a directory" if directory in tree.files else absence.reason
            if absence.is_certain:
                return _unbuildable(kustomization, "path", f"{title} cannot be built: its path {shown} {cause}")
            reason = f"its path {shown} {cause} here"
        return ManifestSet(title, unchecked=(Unchecked(title, reason, remedy, kind=kind),), is_complete=False)


def _missing_sparse_path(tree: FileTree) -> str | None:
    """source-controller produces no artifact then. A path that is only ignored does exist."""
    absent = (path for path in (tree.git.sparse if tree.git else ()) if not tree.is_directory(path))
    return next((path for path in absent if path not in tree.files and tree.absence(path) == Absence()), None)


def _unbuildable(kustomization: SourceObject, key: str, message: str) -> ManifestSet:
    error = BuildError(BuildErrorKind.MISSING_PATH, message, (kustomization.span(("spec", key)).location,))
    title = title_of(kustomization.resource)
    return ManifestSet(title, errors=(error,), is_complete=False, kind=InputKind.KUSTOMIZATION)


def condition_if_paused(declaration: Resource) -> str:
    """For a Kustomization or a HelmRelease that Flux leaves alone for now."""
    if dig(declaration.body, "spec", "suspend") is True:
        return f"once {title_of(declaration)} is resumed"
    return (
        f"once {title_of(declaration)} is applied: its annotation has Flux skip it" if is_skipped(declaration) else ""
    )


def _inputs(kustomization: SourceObject, sources: Sources) -> _WalkInputs:
    resource = kustomization.resource
    source = reference_at(resource, "spec", "sourceRef")
    tree = sources.tree(source, text_at(resource.body, "spec", "path"))
    variables = Variables.of(resource, sources.index.resource)
    # A secret value stays secret when it is passed on, in `substitute` or in a ConfigMap.
    givers = [kustomization, *sources.index.find_all(variable_holders(resource))]
    variables = replace(variables, secrets=variables.secrets.union(*(giver.secrets for giver in givers)))
    return _WalkInputs(tree, variables, None if tree else sources.other_ref(source))


def _substitute_of(kustomization: SourceObject) -> object:
    return dig(kustomization.resource.body, "spec", "postBuild", "substitute")


def _name_and_path(kustomization: SourceObject) -> tuple[str, str]:
    return kustomization.resource.name, path_of(kustomization.resource)
