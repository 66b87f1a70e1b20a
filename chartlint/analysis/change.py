"""A release before and after a change."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, wraps

from chartlint.analysis.matching import Identity, identity, manifest_of
from chartlint.analysis.resource_policy import survives_uninstall
from chartlint.analysis.templates import is_named_by_revision, is_named_by_time
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import Deployer, Retarget
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, dotted, leaves, text_at
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import unknowns_in

GIVE_UPGRADE_VALUES = "give the values that it asks for at an upgrade, such as its current passwords"


@dataclass(frozen=True)
class Change:
    """What it tells holds both in a plain render and in one as an upgrade, which may look at the live objects."""

    old: Release
    new: Release
    cluster: Cluster

    @cached_property
    def before(self) -> dict[Identity, Resource]:
        """Of a release that Flux replaces, only what outlives the uninstall is there to be changed."""
        objects = manifest_of(self.old, self.cluster)
        is_replaced = retarget(self.old, self.new, self.cluster)
        return {key: resource for key, resource in objects.items() if not is_replaced or survives_uninstall(resource)}

    @cached_property
    def after(self) -> dict[Identity, Resource]:
        return manifest_of(self.new, self.cluster)

    @cached_property
    def upgraded(self) -> dict[Identity, Resource]:
        """`after`, as the upgrade renders it. That takes a render, so ask only to confirm a finding."""
        if self.as_upgrade:
            return manifest_of(self.as_upgrade, self.cluster)
        return {key: resource for key, resource in self.after.items() if not is_named_by_revision(self.new, resource)}

    @cached_property
    def as_upgrade(self) -> Release | None:
        return self.new.variant(as_upgrade_of(self.old))

    def patched(self) -> Iterator[tuple[Identity, Resource, Resource]]:
        for key, new in self.after.items():
            if key in self.before and self.before[key].body != new.body and not is_named_by_time(self.new, new):
                yield key, self.before[key], new

    def dropped(self, matters: Callable[[Resource], object]) -> Iterator[Resource]:
        """The old objects that matter and that the upgrade takes out of the manifest."""
        if retarget(self.old, self.new, self.cluster):
            return
        for key, old in self.before.items():
            is_gone = key not in self.after and key.kind not in self._kinds_with_unknown_names
            if is_gone and not unknowns_in(list(key)) and matters(old) and key not in self.upgraded:
                yield old

    @cached_property
    def _kinds_with_unknown_names(self) -> set[str]:
        """A name that only the cluster knows may be that of an old object."""
        return {key.kind for key in self.after if unknowns_in(list(key))}

    def counterpart(self, resource: Resource, within: Release) -> Resource | None:
        """The object of the same identity on that side of the change, be it a hook or a file of `crds/`."""
        wanted = identity(resource, self.old if within is self.new else self.new, self.cluster)
        named = (other for other in within.resources if other.name == resource.name)
        return next((other for other in named if identity(other, within, self.cluster) == wanted), None)

    def successor(self, old: Resource) -> Resource | None:
        """The new object that takes the place of a dropped one under another name."""
        arrivals = [
            resource for key, resource in self.after.items() if key not in self.before and resource.kind == old.kind
        ]
        alike = [arrival for arrival in arrivals if arrival.origin.file == old.origin.file]
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def changed_values(self) -> list[KeyPath]:
        paths = dict.fromkeys(path for side in (self.new, self.old) for path, _ in leaves(side.values))
        return [path for path in paths if path and dig(self.old.values, *path) != dig(self.new.values, *path)]


def on_change(check: Callable[[Change], RuleResults]) -> Callable[[Release, Cluster], RuleResults]:
    """Makes a rule of a function that compares two renders."""

    @wraps(check)
    def rule(release: Release, cluster: Cluster) -> RuleResults:
        old = release.previous() if release.rendered else None
        if not old or _changes_cluster(deployer_of(old), deployer_of(release)):
            return ()
        if not old.rendered:
            return [unknown_upgrade(release, old)]
        results = check(Change(old, release, cluster))
        return (
            allowing_for_hidden_values(result, old, release) if isinstance(result, Problem) else result
            for result in results
        )

    return rule


def _changes_cluster(old: Deployer, new: Deployer) -> bool:
    return old.declaration is not None and old.destination != new.destination


def unknown_upgrade(release: Release, old: Release) -> Unchecked:
    """For a release whose previous revision did not render. It has the kind of what stopped that."""
    reason = "it does not render in the base revision, so the upgrade from there is unknown"
    if not old.not_rendered_because:
        return Unchecked(release.label, reason, "check that revision to see why", kind=UncheckedKind.INVALID)
    return replace(
        old.not_rendered_because, subject=release.label, reason=f"{reason}: {old.not_rendered_because.reason}"
    )


def allowing_for_hidden_values(problem: Problem, *sides: Release) -> Problem:
    """A Secret that no file shows, or a variable on one side alone, may undo what the renders tell."""
    hidden = next(filter(None, (side.hidden_values for side in sides)), "")
    marked = [set(unknowns_in(side.values)) for side in sides]
    if not hidden and marked[0] == marked[-1]:
        return problem
    what = f"the values in {hidden}" if hidden else f"the value {dotted(min(marked[0] ^ marked[-1], key=dotted))}"
    return with_condition(problem, f"unless that changes with {what}, which no file shows")


def as_upgrade_of(release: Release) -> RenderOverrides:
    """The next revision, in a cluster that holds what the install left."""
    return RenderOverrides(revision=2, live=tuple(filter(outlasts_install, release.resources)))


def outlasts_install(resource: Resource) -> bool:
    if not resource.hook_events:
        return True
    runs = {"pre-install", "post-install"}.intersection(resource.hook_events)
    return bool(runs) and "hook-succeeded" not in delete_policies(resource)


def delete_policies(hook: Resource) -> set[str]:
    written = text_at(hook.annotations, "helm.sh/hook-delete-policy")
    return {policy.strip().lower() for policy in written.split(",")} if written else {"before-hook-creation"}


def retarget(old: Release, new: Release, cluster: Cluster) -> Retarget | None:
    """The change after which the deployer no longer takes them for the same release, if there is one."""
    return deployer_of(new).retarget(old, new, cluster)
