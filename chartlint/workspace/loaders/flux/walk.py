"""Follows Flux Kustomizations from some roots to all that they apply."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import is_kustomization, reference_at, title_of
from chartlint.flux.variables import Variables, variable_holders
from chartlint.kustomize.tree import Tree
from chartlint.model.data import dig, text_at
from chartlint.model.release import Cause, Fault
from chartlint.model.secrets import redact
from chartlint.model.semver import Version
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.workspace.input import Sort
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.manifest_set import Batch, guarded
from chartlint.workspace.loaders.flux.objects import Index, Placed
from chartlint.workspace.loaders.flux.sources import Home, Sources, Trees, in_source, path_of
from chartlint.workspace.loaders.flux.work_tree import Ref

_MOST_PASSES = 6
_MOST_KUSTOMIZATIONS = 10_000


@dataclass(frozen=True, eq=False)
class Node:
    """A batch, and how it comes to be applied."""

    batch: Batch
    kustomization: Placed | None = None
    parent: "Node | None" = None
    destination: str = ""  # the kubeconfig of the cluster that it goes to, if that is another
    doubt: str = ""  # why it may never be applied as it is here


class _Inputs(NamedTuple):
    tree: Tree | None
    variables: Variables
    other_ref: Ref | None  # that its source follows, where that is why there is no tree


@dataclass
class Assembly:
    """All that some roots lead to."""

    trees: Trees
    home: Home | None
    nodes: list[Node] = field(default_factory=list)
    _indexes: dict[str, Index] = field(default_factory=dict)

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        self.sources(node.destination).index.add(node.batch.objects)

    def sources(self, destination: str) -> Sources:
        return Sources(self.trees, self._indexes.setdefault(destination, Index()), self.home)

    def applies(self, kustomization: Placed) -> bool:
        """Whether one with that name and path is applied by another Kustomization here."""
        children = (node.kustomization for node in self.nodes if node.parent and node.parent.kustomization)
        return any(child and _course(child) == _course(kustomization) for child in children)

    @property
    def files(self) -> set[str]:
        return {file for node in self.nodes for file in node.batch.files}


@dataclass(frozen=True)
class FoundCluster:
    name: str
    folders: tuple[str, ...]  # that set it apart from the other clusters
    assembly: Assembly
    background: frozenset[Node] = frozenset()  # what is in no file, or is checked with another cluster
    doubt: str = ""  # why it may not exist as it was found
    root: Placed | None = None  # only if the files declare it
    flux: Version | None = None
    is_sample: bool = False  # it holds what may not be deployed, and so says nothing of the rest


@dataclass(frozen=True)
class Walker:
    trees: Trees
    builds: Builds
    jobs: int
    _batches: dict[tuple[Placed, _Inputs], Batch] = field(default_factory=dict)

    def walk(self, seeds: Sequence[Node], roots: Sequence[Placed] = (), home: Home | None = None) -> Assembly:
        """`seeds` are applied by unknown means; `roots` are Kustomizations that are in the cluster from the start.

        Variables and sources may come from any Kustomization, in any order, so it goes round until they are settled.
        """
        known = Assembly(self.trees, home)
        roots = [self._settled(root, known.sources("")) for root in roots]
        for _ in range(_MOST_PASSES):
            assembly, used = self._pass(seeds, roots, known)
            if all(inputs == _inputs(each, assembly.sources(place)) for (each, place), inputs in used.items()):
                break
            known = assembly
        return assembly

    def _settled(self, root: Placed, sources: Sources) -> Placed:
        """A root that applies itself fills in its own `substitute`, and goes by the result from then on."""
        for _ in range(_MOST_PASSES):
            if "${" not in str(written := _substitute_of(root)):
                break
            applied = self._node(root, None, _inputs(root, sources)).batch.objects
            twin = next((each for each in applied if title_of(each.resource) == title_of(root.resource)), root)
            if _substitute_of(twin) == written:
                break
            root = twin
        return root

    def _pass(
        self, seeds: Sequence[Node], roots: Sequence[Placed], earlier: Assembly
    ) -> tuple[Assembly, dict[tuple[Placed, str], _Inputs]]:
        assembly, known = Assembly(self.trees, earlier.home), Assembly(self.trees, earlier.home)
        for node in earlier.nodes:
            known.add(node)
        used: dict[tuple[Placed, str], _Inputs] = {}
        seen: set[tuple[str, str]] = set()
        nodes = list(seeds)
        waiting: list[tuple[Placed, Node | None]] = [(root, None) for root in roots]
        with ThreadPoolExecutor(self.jobs) as pool:
            while nodes or waiting:
                for node in nodes:
                    assembly.add(node)
                    known.add(node)
                    waiting += [(each, node) for each in node.batch.objects if is_kustomization(each.resource)]
                wave = []
                for kustomization, parent in waiting:
                    place = parent.destination if parent else ""
                    identity = (place, title_of(kustomization.resource))
                    if identity not in seen and len(seen) < _MOST_KUSTOMIZATIONS:
                        seen.add(identity)
                        used[kustomization, place] = _inputs(kustomization, known.sources(place))
                        wave.append((kustomization, parent, used[kustomization, place]))
                nodes, waiting = list(pool.map(lambda job: self._node(*job), wave)), []
        return assembly, used

    def _node(self, kustomization: Placed, parent: Node | None, inputs: _Inputs) -> Node:
        resource, key = kustomization.resource, (kustomization, inputs)
        if key not in self._batches:
            self._batches[key] = guarded(title_of(resource), lambda: self._batch(kustomization, inputs))
        is_suspended = dig(resource.body, "spec", "suspend") is True
        doubt = f"once {title_of(resource)} is resumed" if is_suspended else parent.doubt if parent else ""
        destination = kube_config_of(resource) or (parent.destination if parent else "")
        return Node(self._batches[key], kustomization, parent, destination, doubt)

    def _batch(self, kustomization: Placed, inputs: _Inputs) -> Batch:
        resource, tree = kustomization.resource, inputs.tree
        title, written = title_of(resource), text_at(resource.body, "spec", "path")
        folder, shown = in_source(written), redact(written, kustomization.secrets)
        kind = UncheckedKind.EXTERNAL
        if is_unknown(written):
            reason, kind = "its path holds a variable that no file sets", UncheckedKind.UNKNOWN
        elif inputs.other_ref:
            reason = f"its source follows the {inputs.other_ref}, not the work tree, so what it applies is unknown"
        elif not tree:
            reason = "its source is not this repository, so what it applies is unknown"
        elif tree.is_folder(folder):
            return self.builds.applied(kustomization, tree, folder, inputs.variables)
        else:
            absence = tree.absence(folder)
            cause = "is a file, not a folder" if folder in tree.files else absence.reason
            if absence.is_certain:
                message = f"{title} cannot be built: its path {shown} {cause}"
                fault = Fault(Cause.MISSING_PATH, message, (kustomization.spot(("spec", "path")).place,))
                return Batch(title, faults=(fault,), is_whole=False, sort=Sort.KUSTOMIZATION)
            reason = f"its path {shown} {cause} here"
        return Batch(title, unchecked=(Unchecked(title, reason, kind=kind),), is_whole=False)


def _inputs(kustomization: Placed, sources: Sources) -> _Inputs:
    resource = kustomization.resource
    source = reference_at(resource, "spec", "sourceRef")
    tree = sources.tree(source, text_at(resource.body, "spec", "path"))
    variables = Variables.of(resource, sources.index.resource)
    # A secret stays one when it is handed down, in `substitute` or in a ConfigMap.
    givers = [kustomization, *sources.index.find_all(variable_holders(resource))]
    variables = replace(variables, secrets=variables.secrets.union(*(giver.secrets for giver in givers)))
    return _Inputs(tree, variables, None if tree else sources.other_ref(source))


def _substitute_of(kustomization: Placed) -> object:
    return dig(kustomization.resource.body, "spec", "postBuild", "substitute")


def _course(kustomization: Placed) -> tuple[str, str]:
    return kustomization.resource.name, path_of(kustomization.resource)
