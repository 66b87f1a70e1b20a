"""A hook Job that is left behind when it fails, and then blocks every later attempt."""

from collections.abc import Iterator

from chartlint.analysis.change import delete_policies
from chartlint.analysis.change_conditions import expires
from chartlint.analysis.hook_timing import hooks_not_deleted_first
from chartlint.analysis.matching import in_variant
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, RenderOverrides, Requirement
from chartlint.model.rule import Problem, rule

_POLICY = ("metadata", "annotations", "helm.sh/hook-delete-policy")


@rule("upgrade/failed-hook-stays", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for hook in hooks_not_deleted_first(release, cluster):
        if hook.kind != "Job" or delete_policies(hook) != {"hook-succeeded"} or expires(hook):
            continue
        if in_variant(hook, release.variant(RenderOverrides(revision=2))):
            yield Problem(
                Level.NOTE,
                f"the hook {hook} stays if it fails, and on Helm 3 every upgrade then fails until someone deletes it",
                Field(hook, _POLICY),
                outcome=f'jobs.batch "{hook.name}" already exists',
                help="add before-hook-creation to its delete policies",
            )
