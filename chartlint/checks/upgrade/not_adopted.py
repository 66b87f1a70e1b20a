"""A hook, or a CRD from `crds/`, becomes an ordinary object, and Helm does not adopt the live one."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule, exists_after_install
from chartlint.analysis.change_conditions import expires
from chartlint.analysis.existing import is_owned_by
from chartlint.analysis.matching import OWNERSHIP_ERROR, with_identity
from chartlint.deployers import deployer_of, takes_ownership
from chartlint.model.cluster import Answer
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait

_ORIGINS = {ResourceClass.CRD: "came from crds/", ResourceClass.HOOK: "was a hook"}


@change_rule("upgrade/not-adopted", modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(change: Change) -> Iterator[Problem]:
    then, now = ((side.name, side.namespace) for side in (change.old, change.new))
    is_renamed = deployer_of(change.new).declaration and then != now
    operation = Operation.INSTALL if is_renamed else Operation.UPGRADE
    if (adopts := takes_ownership(change.new, change.cluster, operation)) is Answer.YES:
        return
    for key, new in change.after.items():
        old = change.before.get(key)
        if not (old or is_renamed):
            old = with_identity(key, change.old, change.cluster)
        if not old or not (is_renamed or _is_left_unowned(old, change.old)) or key not in change.upgraded:
            continue
        current = change.cluster.current(key.kind, key.namespace, key.name)
        if current.exists is Answer.NO or (current.resource and is_owned_by(current.resource, change.new)):
            continue
        origin = _ORIGINS.get(old.role, f"is kept by the release {change.old.name}")
        yield Problem(
            Level.ERROR,
            f"{new} {origin}, so the live object lacks this release's ownership metadata and the {operation} fails",
            Field(new),
            "Helm has to adopt it",
            related=((Field(old), "as it was deployed"),),
            outcome=OWNERSHIP_ERROR,
            help="first give the live object the label app.kubernetes.io/managed-by=Helm and the annotations "
            "meta.helm.sh/release-name and release-namespace, or upgrade with --take-ownership",
            conditions=("before Flux 2.4",) if adopts is Answer.UNKNOWN else (),
        )


def _is_left_unowned(old: Resource, release: Release) -> bool:
    is_skipped = old.hook_events and deployer_of(release).skips_hooks(Operation.INSTALL)
    is_left = old.role is not ResourceClass.ORDINARY and exists_after_install(old) and not (expires(old) or is_skipped)
    return is_left and not is_owned_by(old, release)
