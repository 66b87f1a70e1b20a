"""A repository in which no file says where a cluster starts.

The roots are then the Flux Kustomizations that no other one builds, the kustomizations that nothing includes, and the
loose manifests. All of them are one cluster, unless two define the same thing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from chartlint.documents.fragment import fragments_of
from chartlint.flux.references import is_helm_release, is_kustomization, is_legacy_release, title_of
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, folder_of, lies_in
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.release import Cause
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.flux.batch import Batch, guarded
from chartlint.workspace.flux.entries import closure, written_kustomizations
from chartlint.workspace.flux.files import Files
from chartlint.workspace.flux.objects import LooseObject
from chartlint.workspace.flux.post_build import decrypted, without_variables
from chartlint.workspace.flux.sources import in_source
from chartlint.workspace.flux.walk import Assembly, Node, Walker
from chartlint.workspace.manifests import ManifestFile

_UNAPPLIED = "if it is deployed: no Flux Kustomization here applies it"


@dataclass(frozen=True)
class Zone:
    name: str
    assembly: Assembly
    background: frozenset[Node]  # seeds that another zone judges
    folders: tuple[str, ...]  # that set it apart from the other zones


def zones(walker: Walker, *, uses_flux: bool) -> Iterator[Zone]:
    files = walker.trees.files
    roots = _roots(files)
    claimed = _claimed(walker)
    leading = {
        file: _seed(file, walker, uses_flux)
        for file, reads in roots.items()
        if file not in claimed and any("kustomize.toolkit.fluxcd.io" in files.source(each).text for each in reads)
    }
    leading = {file: seed for file, seed in leading.items() if any(is_kustomization(x.resource) for x in seed.objects)}
    applied = {file for _, seeds in _split(leading) for file in walker.walk(list(map(Node, seeds))).files}
    applies_any = bool(applied - {file for seed in leading.values() for file in seed.files})
    rest = {file: _seed(file, walker, uses_flux) for file in roots if file not in applied}
    # Sources, CRDs and roles beside the Kustomizations are often applied by hand. Releases there are retired ones.
    beside = [seed for seed in rest.values() if applies_any and not seed.may_hold("HelmRelease")]
    left_over = [Node(seed, doubt=_UNAPPLIED) for seed in beside]
    doubts = {seed: files.area.doubt_about(files.root / file) for file, seed in (leading | rest).items()}
    judged: set[Batch] = set()
    for name, seeds in _split(leading if applies_any else leading | rest):
        own = [file for file, seed in (leading | rest).items() if seed in seeds]
        assembly = walker.walk([*left_over, *(Node(seed, doubt=doubts[seed]) for seed in seeds)])
        folders = _folders_named(name, [file for file in own if file in leading]) or _folders_named(name, own)
        yield Zone(name, assembly, frozenset(node for node in assembly.nodes if node.batch in judged), folders)
        judged.update(seeds, beside)


def _folders_named(zone: str, files: Sequence[str]) -> tuple[str, ...]:
    name = f"/{zone.rpartition('/')[2]}/"
    return tuple(sorted({file[: at + len(name) - 2] for file in files if (at := f"/{file}".rfind(name)) >= 0}))


def _roots(files: Files) -> dict[str, set[str]]:
    """Each kustomization that no other includes and each file that none reads, with all that it reads."""
    tree = files.tree
    kustomizations = [file for file in files.manifests if _is_kustomization(file, files)]
    closures = {file: closure(tree, folder_of(file), None) for file in kustomizations}
    included = {each for file, reads in closures.items() for each in reads if each != file}
    tops = {file: reads for file, reads in closures.items() if file not in included and not _is_component(file, files)}
    return tops | {file: {file} for file in files.manifests if file not in included and file not in closures}


def _is_kustomization(file: str, files: Files) -> bool:
    """A Flux Kustomization is sometimes saved under the same name."""
    if file.rpartition("/")[2] not in KUSTOMIZATION_NAMES or files.tree.kustomization_in(folder_of(file)) != file:
        return False
    return not any("fluxcd.io/" in text_at(each.value, "apiVersion") for each in files.source(file).documents)


def _is_component(file: str, files: Files) -> bool:
    return any(dig(each.value, "kind") == "Component" for each in files.source(file).documents)


def _claimed(walker: Walker) -> set[str]:
    """What the Flux Kustomizations would build, as far as their own files tell."""
    tree, claimed = walker.trees.artifact(), set()
    for written in written_kustomizations(walker.trees.files):
        folder = in_source(text_at(written.resource.body, "spec", "path"))
        if folder != "." and tree.is_folder(folder):
            claimed |= closure(tree, folder, Edits.of(map_at(written.resource.body, "spec"))) - {written.file}
    return claimed


def _seed(file: str, walker: Walker, uses_flux: bool) -> Batch:
    files = walker.trees.files

    def make() -> Batch:
        if not _is_kustomization(file, files):
            return _loose(file, files)
        return walker.builds.plain(files.tree, folder_of(file)) if uses_flux else _outside_flux(file, walker)

    return guarded(files.shown(file), make)


def _outside_flux(file: str, walker: Walker) -> Batch:
    """Nothing says how, or whether, such a kustomization is built: with plugins, perhaps, or after a script."""
    files = walker.trees.files
    try:
        batch = walker.builds.plain(files.tree, folder_of(file))
    except ChartlintError as error:
        unchecked = Unchecked(files.shown(file), str(error), kind=UncheckedKind.PROGRAM)
        return Batch(files.shown(file), unchecked=(unchecked,), files=frozenset([file]))
    failures = [Unchecked(str(fault.sites[0]), fault.message) for fault in batch.faults if fault.cause is Cause.BUILD]
    faults = tuple(fault for fault in batch.faults if fault.cause is not Cause.BUILD)
    return replace(batch, faults=faults, unchecked=(*batch.unchecked, *failures))


def _loose(file: str, files: Files) -> Batch:
    built = ManifestFile(files.shown(file), files.root / file, files.root, named=file in files.selected).build()
    fragments = fragments_of(files.source(file)) if built.release.resources else []
    objects = tuple(
        LooseObject(replace(each, body=decrypted(without_variables(each.body))), file, fragments[each.origin.document])
        for each in built.release.resources
    )
    return Batch(files.shown(file), objects, built.release.faults, built.unchecked, frozenset([file]))


def _split(seeds: dict[str, Batch]) -> list[tuple[str, list[Batch]]]:
    """Seeds that define one thing twice are for different clusters, named by where their paths part."""
    definers: dict[str, list[str]] = {}
    for file, seed in seeds.items():
        for resource in (each.resource for each in seed.objects):
            if is_kustomization(resource) or is_helm_release(resource) or is_legacy_release(resource):
                definers.setdefault(title_of(resource), []).append(file)
    branches = {branch for group in definers.values() for branch in _branches(sorted(set(group)))}
    labels = {
        file: tuple(branch.rpartition("/")[2] for branch in sorted(branches, key=len) if lies_in(file, branch))
        for file in seeds
    }
    leaves = [a for a in set(labels.values()) if not any(b != a == b[: len(a)] for b in labels.values())]
    return [
        ("/".join(leaf), [seeds[file] for file, label in labels.items() if label == leaf[: len(label)]])
        for leaf in sorted(leaves) or [()]
    ]


def _branches(files: Sequence[str], depth: int = 1) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for file in files if len(files) > 1 else ():
        groups.setdefault("/".join(file.split("/")[:depth]), []).append(file)
    for branch, group in groups.items():
        yield from [branch] if len(groups) > 1 else []
        yield from _branches(group, depth + 1)
