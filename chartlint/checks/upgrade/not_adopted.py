"""A hook, or a CRD from `crds/`, becomes an ordinary object, and Helm refuses to adopt the live one."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, on_change, outlasts_install
from chartlint.analysis.matching import NOT_OURS
from chartlint.deployers import deployer_of, takes_ownership
from chartlint.model.cluster import Answer
from chartlint.model.data import dig, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule


@rule("upgrade/not-adopted", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
@on_change
def check(change: Change) -> Iterator[Problem]:
    then, now = ((side.name, side.namespace) for side in (change.old, change.new))
    is_renamed = deployer_of(change.new).declaration and then != now
    action = Operation.INSTALL if is_renamed else Operation.UPGRADE
    takes = takes_ownership(change.new, change.cluster, action)
    for key, new in change.after.items() if takes is not Answer.YES else ():
        old = change.before.get(key) if is_renamed or key in change.before else change.counterpart(new, change.old)
        if not old or not (is_renamed or _is_left_unowned(old, change.old)) or key not in change.upgraded:
            continue
        was = {ResourceClass.CRD: "came from crds/", ResourceClass.HOOK: "was a hook"}.get(
            old.role, f"is kept by the release {change.old.name}"
        )
        yield Problem(
            Level.ERROR if takes is Answer.NO else Level.WARNING,
            f"{new} {was}, so the live one lacks this release's marks of ownership and the {action} fails"
            + (" before Flux 2.4" if takes is Answer.UNKNOWN else ""),
            Field(new),
            "Helm has to adopt it",
            related=((Field(old), "as it was deployed"),),
            outcome=NOT_OURS,
            help="first give the live object the label app.kubernetes.io/managed-by=Helm and the annotations "
            "meta.helm.sh/release-name and release-namespace, or upgrade with --take-ownership",
        )


def _is_left_unowned(old: Resource, release: Release) -> bool:
    marks = (
        map_at(old.body, "metadata", "labels").get("app.kubernetes.io/managed-by"),
        *(old.annotations.get(f"meta.helm.sh/release-{part}") for part in ("name", "namespace")),
    )
    expires = dig(old.body, "spec", "ttlSecondsAfterFinished") is not None
    is_skipped = old.hook_events and deployer_of(release).skips_hooks(Operation.INSTALL)
    is_left = old.role is not ResourceClass.ORDINARY and outlasts_install(old) and not (expires or is_skipped)
    return is_left and marks != ("Helm", release.name, release.namespace)
