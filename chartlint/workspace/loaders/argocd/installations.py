"""Groups the roots of a repository by the Argo CD that they belong to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from chartlint.argocd.application import IN_CLUSTER, Destination
from chartlint.flux.variables import entries_of
from chartlint.model.data import dig
from chartlint.workspace.loaders.argocd.roots import Root
from chartlint.workspace.loaders.argocd.walk import Node, Walker
from chartlint.workspace.loaders.branches import branches_of, label_of
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject


@dataclass(frozen=True)
class Installation:
    name: str  # empty for the only one, and for the roots that no path assigns to one
    nodes: dict[Destination, list[Node]]
    gaps: list[ManifestSet]
    projects: dict[str, SourceObject]
    has_one_root: bool  # one file leads to all its Applications, so they are known to be deployed together

    def project_of(self, node: Node) -> SourceObject | None:
        """One in another namespace belongs to another Argo CD, unless it admits Applications from elsewhere."""
        application = node.source.application
        if not (project := self.projects.get(application.project)):
            return None
        is_elsewhere = len({project.resource.namespace, application.resource.namespace} - {""}) > 1
        return None if is_elsewhere and not dig(project.resource.body, "spec", "sourceNamespaces") else project


def installations_of(roots: Mapping[str, Root], walker: Walker) -> Iterator[Installation]:
    """Roots that define the same Application belong to different ones."""
    branches = branches_of({file: root.contents.titles for file, root in roots.items()})
    by_label: dict[tuple[str, ...], list[Root]] = {}
    for file, root in roots.items():
        by_label.setdefault(label_of(file, branches), []).append(root)
    registered = (*walker.secrets, *(secret for root in roots.values() for secret in root.contents.secrets))
    secrets = [{key: entry.text for key, entry in entries_of(obj.resource).items()} for obj in registered]
    listing = walker.files.scan_root.listing
    has_global_projects = any("globalProjects" in listing.text(file) for file in listing.yaml_files)
    for label, own in by_label.items():
        nodes: dict[Destination, list[Node]] = {}
        for node in (node for root in own for node in root.contents.nodes):
            nodes.setdefault(_registered(node.source.application.destination, secrets), []).append(node)
        certain = [root for root in own if not root.condition]
        trusted = certain if any(root.contents.nodes for root in certain) else own
        projects = [project for root in trusted for project in root.contents.projects]
        # Among several installations, nothing says which of them gets a project that is applied by hand.
        if label or not branches:
            projects += (project for root in trusted for project in root.contents.loose_projects)
        gaps = [gap for root in own for gap in root.contents.gaps]
        known = {} if has_global_projects else _complete(projects, secrets)
        sizes = [len(root.contents.nodes) for root in own if root.contents.nodes]
        yield Installation("/".join(label), nodes, gaps, known, len(sizes) == 1 and sizes[0] > 1)


def _complete(projects: Iterable[SourceObject], secrets: Sequence[Mapping[str, str]]) -> dict[str, SourceObject]:
    """Those that say all that they permit. A Secret that is scoped to a project adds its repository or cluster."""
    by_name: dict[str, list[SourceObject]] = {}
    for project in projects:
        by_name.setdefault(project.resource.name, []).append(project)
    widened = {secret.get("project") for secret in secrets}
    return {
        name: first
        for name, (first, *others) in by_name.items()
        if name not in widened
        and all(other.resource.body.get("spec") == first.resource.body.get("spec") for other in others)
    }


def _registered(destination: Destination, secrets: Sequence[Mapping[str, str]]) -> Destination:
    """With both its name and its server, if a Secret in the repository gives them."""
    for secret in secrets:
        known = Destination(secret.get("name", ""), secret.get("server", ""))
        if all(known) and set(known) & set(destination):
            return IN_CLUSTER if known.server == IN_CLUSTER.server else known
    return destination
