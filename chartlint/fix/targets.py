"""An object is moved to another API version only if its clusters are known to serve that version."""

from dataclasses import dataclass, replace
from functools import cached_property

from chartlint.fix.editor import UnfixableError
from chartlint.flux import versions
from chartlint.flux.versions import FluxApi
from chartlint.kube.serving import is_unserved
from chartlint.model.finding import Finding, Report
from chartlint.model.fix import ResolvedFix
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.options import RunOptions
from chartlint.workspace.workspace import open_workspace


@dataclass
class Targets:
    report: Report
    inputs: RunOptions

    def require_served(self, finding: Finding, resolved_fix: ResolvedFix, api_version: str) -> None:
        """Raises `UnfixableError` with the reason."""
        targets = self._targets_of(finding)
        if api := versions.find(api_version, resolved_fix.kind):
            self._require_of_flux(finding, resolved_fix, api, [target.flux for target in targets if target.flux])
            return
        for target in targets:
            if target.assumed:
                raise UnfixableError("the version of Kubernetes is only assumed; set --kube-version")
            if is_unserved(api_version, resolved_fix.kind, target.minor):
                raise UnfixableError(f"{target} does not serve {api_version}")

    def _targets_of(self, finding: Finding) -> list[Target]:
        """The targets that have the finding, and any other that the config or a flag sets for its file."""
        holds_on = [target for target, _ in finding.targets] or [self.report.target]
        named = self.inputs.settings.config.targets([finding.location.file])
        others = (target for target in named if target in self.report.targets and (target.flux or not target.assumed))
        return [*holds_on, *others]

    def _require_of_flux(self, finding: Finding, resolved_fix: ResolvedFix, api: FluxApi, named: list[Version]) -> None:
        for flux in named:
            if not api.is_served(flux.minor):
                raise UnfixableError(f"Flux 2.{flux.minor} does not serve {api.api_version}")
        installed = {flux for _, flux in self.report.flux_of_clusters}
        if named or len(installed) > 1:
            installed = {cluster.target.flux for cluster in self._clusters if _deploys(cluster, finding, resolved_fix)}
        if not named and (not installed or None in installed):
            raise UnfixableError("the version of Flux is unknown; set --flux-version")
        for flux in sorted(filter(None, installed)):
            if flux.major != 2 or not api.is_served(flux.minor):
                own = f"Flux {flux.major}.{flux.minor}"
                raise UnfixableError(f"the repository installs {own}, which does not serve {api.api_version}")

    @cached_property
    def _clusters(self) -> list[FileCluster]:
        """The clusters, built again with the Flux version that their own files install, ignoring any flag."""
        settings = replace(self.inputs.settings, target=replace(self.report.target, flux=None))
        workspace = open_workspace(self.inputs.paths, self.inputs.stdin, settings)
        return list(dict.fromkeys(task.cluster for task in workspace.tasks))


def _deploys(cluster: FileCluster, finding: Finding, resolved_fix: ResolvedFix) -> bool:
    """A cluster whose Flux is too old to give the finding may still get the file."""
    if not finding.clusters or cluster.name in finding.clusters:
        return True
    namesakes = cluster.list(resolved_fix.kind, resolved_fix.name)
    return any(finding.location.file.endswith(resource.origin.file) for resource in namesakes)
