"""All the clusters that a repository describes, and what of them a run has to judge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import BOOTSTRAP_NAME, is_helm_release, is_legacy_release, title_of
from chartlint.flux.versions import helm_inside
from chartlint.kustomize.tree import SCANNED
from chartlint.model.semver import Version
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.cluster import FileCluster, Fleet, Task
from chartlint.workspace.flux.batch import Batch
from chartlint.workspace.flux.builds import Builds
from chartlint.workspace.flux.entries import EntryPoint, bootstrapped, entry_point
from chartlint.workspace.flux.files import Files
from chartlint.workspace.flux.flux_version import flux_version
from chartlint.workspace.flux.objects import Placed
from chartlint.workspace.flux.operator import instances
from chartlint.workspace.flux.release import FluxRelease
from chartlint.workspace.flux.rootless import zones
from chartlint.workspace.flux.selection import Selection
from chartlint.workspace.flux.sources import Trees
from chartlint.workspace.flux.walk import Assembly, Node, Walker
from chartlint.workspace.tools import Tools

_OBJECT = re.compile(r"^kind: (?!Kustomization|Component)", re.M)
_FLUX_OBJECT = re.compile(r"""apiVersion"?: *["']?\w+\.toolkit\.fluxcd\.io/""")


def assemble(files: Files, tools: Tools) -> Fleet:
    return _Assembler(files, tools).run(files.use_flux)


@dataclass
class _Assembler:
    files: Files
    tools: Tools
    fleet: Fleet = field(default_factory=Fleet)

    @cached_property
    def walker(self) -> Walker:
        flux = self.tools.settings.target.flux
        return Walker(
            Trees(self.files), Builds(self.tools.builder, flux.minor if flux else None), self.tools.settings.jobs
        )

    def run(self, uses_flux: bool) -> Fleet:
        reached: set[str] = set()
        for entry, assembly in self._walked(self._entry_points() if uses_flux else []):
            implied = frozenset(node for node in assembly.nodes if node.batch is entry.implied)
            selection = Selection(self.files, assembly, self.files.selects(entry.folder))
            self._add(entry.folder, (entry.folder,), assembly, implied, selection, entry.flux)
            self.fleet.has_entry_point = True
            reached |= assembly.files | entry.root.files()
        for zone in () if self.fleet.has_entry_point else zones(self.walker, uses_flux=uses_flux):
            selection = Selection(self.files, zone.assembly, self.files.selects("."))
            self._add(zone.name, zone.folders, zone.assembly, zone.background, selection)
            reached |= zone.assembly.files
        self._note_unreached(reached)
        return self.fleet

    def _walked(self, entries: list[EntryPoint]) -> list[tuple[EntryPoint, Assembly]]:
        """What looks like a root may be a Kustomization that happens to lie in its own folder, and so is no cluster."""
        walked = [
            (each, self.walker.walk([Node(each.implied)] if each.implied else [], each.root, each.home))
            for each in entries
        ]
        inner = [each for each in entries if any(other is not each and its.applies(each.root) for other, its in walked)]
        return [each for each in walked if each[0] not in inner] or walked[:1]

    def _entry_points(self) -> list[EntryPoint]:
        """Given the folders of some clusters and nothing else, those alone."""
        trees, builds = self.walker.trees, self.walker.builds
        operated = {each.folder: each for one in instances(self.files) if (each := one.entry_point(self.files, builds))}
        candidates = {folder: root for folder, root in bootstrapped(trees).items() if folder not in operated}
        folders = sorted({*operated, *candidates})
        # Of any other candidate it takes all the rest to tell whether it is a root.
        sure = {*operated, *(each for each, (root, _) in candidates.items() if root.resource.name == BOOTSTRAP_NAME)}
        if set(self.files.selected) <= sure:
            folders = [folder for folder in folders if self.files.selects(folder)]
        found = (operated.get(each) or entry_point(each, *candidates[each], trees, builds) for each in folders)
        return list(filter(None, found))

    def _add(
        self,
        name: str,
        folders: tuple[str, ...],
        assembly: Assembly,
        unjudged: frozenset[Node],
        selection: Selection,
        flux: Version | None = None,
    ) -> None:
        target = self.tools.settings.target
        flux = target.flux or flux or flux_version(self.files, assembly.files, assembly.sources("").index)
        target = replace(target, flux=flux, helm=target.helm or (flux and helm_inside(flux)))
        releases = dict(_helm_releases(assembly))
        applied_by = {
            each.resource: node.kustomization.resource
            for node in assembly.nodes
            if node.kustomization
            for each in node.batch.objects
        }
        clusters, crds, apis = {}, self.tools.crds, self.tools.settings.config.apis
        for destination in dict.fromkeys(
            ["", *(node.destination for node in assembly.nodes), *(to for to, _ in releases)]
        ):
            batches = [node.batch for node in assembly.nodes if node.destination == destination]
            is_closed = (
                bool(assembly.home) and not (destination or self.files.left_out) and all(map(_shows_all, batches))
            )
            title = f"{name} through {destination}".strip() if destination else name
            clusters[destination] = FileCluster(
                target,
                title,
                (*batches, *crds),
                (),
                is_closed,
                self.files.use_flux,
                apis,
                folders,
                applied_by=applied_by,
            )
        self.fleet.clusters += clusters.values()

        for node in assembly.nodes:
            if node not in unjudged and (batch := selection.of_batch(node)):
                self.fleet.tasks.append(Task(clusters[node.destination], batch, node.doubt))
        for (destination, _), (node, placed) in releases.items():
            cluster = clusters[destination]
            release = FluxRelease(placed, assembly.sources(node.destination), self.tools, target, cluster.custom)
            cluster.helm_releases = (*cluster.helm_releases, release)
            self.fleet.installed.update(filter(None, [release.chart.local_path]))
            if node not in unjudged and selection.touches_release(node, release):
                paused = f"once {release.subject} is resumed" if release.spec.is_suspended else ""
                self.fleet.tasks.append(Task(cluster, release, node.doubt or paused))

    def _note_unreached(self, reached: set[str]) -> None:
        """They are not deployed, so they get no finding; but nobody should think that they were checked."""
        files, unchecked = self.files, []
        for file in (file for file in files.manifests if file not in reached and files.selects(file)):
            text = files.source(file).text
            is_misnamed = not file.endswith(SCANNED) and _FLUX_OBJECT.search(text)
            if is_misnamed or files.root / file in files.area.named or _OBJECT.search(text):
                remedy = "end its name in .yaml, or list it in a kustomization.yaml" if is_misnamed else ""
                unchecked.append(
                    Unchecked(files.shown(file), "no Kustomization applies it", remedy, kind=UncheckedKind.NOT_DEPLOYED)
                )
        if unchecked:
            self.fleet.tasks.append(Task(self.fleet.clusters[0], Batch("", unchecked=tuple(unchecked))))


def _helm_releases(assembly: Assembly) -> Iterator[tuple[tuple[str, str], tuple[Node, Placed]]]:
    """By destination and name: one that two Kustomizations apply is still one."""
    for node in assembly.nodes:
        for placed in node.batch.objects:
            resource = placed.resource
            if is_helm_release(resource) or is_legacy_release(resource):
                key = f"{resource.group} {title_of(resource)} {node.doubt}"
                yield (kube_config_of(resource) or node.destination, key), (node, placed)


def _shows_all(batch: Batch) -> bool:
    return batch.is_whole and not batch.may_hold("ResourceSet")
