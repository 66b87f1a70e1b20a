"""A chart's `kubeVersion` does not allow the target."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.deployers import deployer_of
from chartlint.deployers.features import helm_has
from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule
from chartlint.model.semver import Range, Version, parse_range

_PATCHES = range(40)  # more than any minor has had
_ADD_SUFFIX = "end each version in the range with -0, as in >=1.25.0-0: a vendor's suffix counts as a pre-release"


@rule("skew/kube-version", needs={Requirement.CHART}, modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    written, target = as_text(release.metadata.get("kubeVersion")), cluster.target
    if not written:
        return
    if has_no_suffix := deployer_of(release).renders_as_template:
        target = replace(target, kubernetes=Version(*target.kubernetes.numbers))

    def problem(level: Level, result: str, advice: str, version: str = target.git_version) -> Problem:
        outcome = f"chart requires kubeVersion: {written} which is incompatible with Kubernetes {version}"
        message = f"the chart's kubeVersion {written} {result}"
        return Problem(level, message, ChartField(("kubeVersion",)), outcome=outcome, help=advice)

    wanted, version = parse_range(written), target.kubernetes
    if not wanted:
        yield problem(Level.ERROR, "is not a valid range, so it rejects every cluster", "write it like >=1.25.0-0")
        return
    # One result for each Helm that may deploy. An older Helm allows a pre-release only if every term has one.
    modes = [helm_has("prerelease-per-term", target.helm)] if target.helm else [True, False]
    allowed = {wanted.admits(version, prerelease_per_term=mode) for mode in modes}
    advice = _ADD_SUFFIX if version.prerelease and wanted.admits(replace(version, prerelease="")) else ""
    other_patches = [] if target.patch_known else [replace(version, patch=patch) for patch in _PATCHES]
    if allowed == {True, False}:
        yield problem(Level.WARNING, f"rejects {target.git_version} on Helm before 3.19", _ADD_SUFFIX)
    elif allowed == {False} and any(map(wanted.admits, other_patches)):
        yield problem(Level.WARNING, f"rejects some patch releases of {target}", "give --kube-version the patch too")
    elif allowed == {False}:
        shown = target.git_version if target.patch_known else target
        rejection = problem(Level.ERROR, f"rejects {shown}", advice or "widen the range if the chart works there")
        yield allowing_for_older(rejection, target, partial(_rejects_minor, wanted))
    elif not (version.prerelease or has_no_suffix) and _rejects_vendors(wanted, version):
        yield problem(Level.NOTE, "rejects every EKS and GKE cluster", _ADD_SUFFIX, f"v{version}-eks-49c6de4")


def _rejects_minor(wanted: Range, minor: int) -> bool:
    return not any(wanted.admits(Version(1, minor, patch)) for patch in _PATCHES)


def _rejects_vendors(wanted: Range, version: Version) -> bool:
    late = replace(version, patch=_PATCHES[-1])
    return wanted.admits(late) and not wanted.admits(replace(late, prerelease="eks"))
