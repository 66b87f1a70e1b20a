"""A release before and after a change."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Unpack

from chartlint.analysis.matching import Identity, identity, manifest_of, replacements, with_identity
from chartlint.analysis.resource_policy import survives_uninstall
from chartlint.analysis.templates import condition_about_name, revision_in_name, time_in_name
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import Retarget
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, dotted, leaves, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release, RenderOverrides, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, ReleaseRule, RuleOptions, RuleResults, rule, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import unknowns_in


@dataclass(frozen=True)
class Change:
    """Compares two plain renders. A render as an upgrade, which can look up live objects, confirms a finding."""

    old: Release
    new: Release
    cluster: Cluster

    @cached_property
    def before(self) -> dict[Identity, Resource]:
        """If the deployer replaces the release, only the objects that survive the uninstall are left to change."""
        objects = manifest_of(self.old, self.cluster)
        is_replaced = retarget(self.old, self.new, self.cluster)
        return {key: resource for key, resource in objects.items() if not is_replaced or survives_uninstall(resource)}

    @cached_property
    def after(self) -> dict[Identity, Resource]:
        return manifest_of(self.new, self.cluster)

    @cached_property
    def upgraded(self) -> dict[Identity, Resource]:
        """`after`, as the upgrade renders it. This costs a render, so use it only to confirm a finding."""
        if self.as_upgrade:
            return manifest_of(self.as_upgrade, self.cluster)
        return {key: new for key, new in self.after.items() if revision_in_name(self.new, new) is not Answer.YES}

    @cached_property
    def as_upgrade(self) -> Release | None:
        return self.new.variant(as_upgrade_of(self.old))

    def patched(self) -> Iterator[tuple[Identity, Resource, Resource]]:
        deployer = deployer_of(self.new)
        for key, new in self.after.items():
            old = self.before.get(key)
            is_changed = old and old.body != new.body and deployer.updates(new) and not deployer.skips(old)
            if old and is_changed and time_in_name(self.new, new) is not Answer.YES:
                yield key, old, new

    def recreates(self, old: Resource, new: Resource) -> bool:
        """Whether a rejected change is forced. The live object may ask for that too."""
        return any(map(deployer_of(self.new).recreates, (old, new)))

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

    def counterpart(self, old: Resource) -> Resource | None:
        """The new object with the same identity, even if it is a hook or is in `crds/`."""
        return with_identity(identity(old, self.old, self.cluster), self.new, self.cluster)

    def successor(self, old: Resource) -> Resource | None:
        """The new object that replaces a dropped one under another name."""
        candidates = replacements(old, self.before, self.after)
        return candidates[0] if len(candidates) == 1 else None

    @cached_property
    def changed_values(self) -> list[KeyPath]:
        paths = dict.fromkeys(path for side in (self.new, self.old) for path, _ in leaves(side.values))
        return [path for path in paths if path and dig(self.old.values, *path) != dig(self.new.values, *path)]


def change_rule(
    id: str, *, helm_only: bool = True, **options: Unpack[RuleOptions]
) -> Callable[[Callable[[Change], RuleResults]], ReleaseRule]:
    """Turns a function of a change into a rule that needs the previous revision.

    Without `helm_only`, it also gets the changes that a known deployer applies without Helm.
    """
    options["needs"] = {Requirement.PREVIOUS, *options.get("needs", ())}
    return lambda check: rule(id, **options)(on_change(check, helm_only=helm_only))


def on_change(
    check: Callable[[Change], RuleResults], *, helm_only: bool = True
) -> Callable[[Release, Cluster], RuleResults]:
    """Runs a function of a change only if the objects of the release and of its previous revision are known."""

    def compare(release: Release, cluster: Cluster) -> RuleResults:
        if helm_only and not deployer_of(release).runs_helm:
            return ()
        old = release.previous() if release.rendered or release.is_complete else None
        if not old:
            return ()
        if deployer_of(old).declaration and deployer_of(old).destination != deployer_of(release).destination:
            return ()  # the release moves to another cluster
        if not old.rendered and release.rendered:
            return [_unknown_upgrade(release, old)]
        change = Change(old, release, cluster)
        return (_with_conditions(result, change) if isinstance(result, Problem) else result for result in check(change))

    return compare


def _with_conditions(problem: Problem, change: Change) -> Problem:
    if isinstance(problem.at, Field) and identity(problem.at.resource, change.new, change.cluster) in change.before:
        problem = with_condition(problem, condition_about_name(change.new, problem.at.resource))
    return allowing_for_hidden_values(problem, change.old, change.new)


def _unknown_upgrade(release: Release, old: Release) -> Unchecked:
    """For a release whose previous revision did not render. The entry keeps the kind of that failure."""
    reason = "it does not render in the base revision, so the upgrade from there is unknown"
    if not (cause := old.not_rendered_because):
        return Unchecked(release.label, reason, "check that revision to see why", kind=UncheckedKind.INVALID)
    return replace(cause, subject=release.label, reason=f"{reason}: {cause.reason}")


def upgrade_does_not_render(release: Release, unknown: str) -> Unchecked:
    reason = f"it does not render as an upgrade, so {unknown} is unknown"
    remedy = "set the values that it requires for an upgrade, such as its current passwords"
    return Unchecked(release.label, reason, remedy, kind=UncheckedKind.NEEDS_VALUES)


def allowing_for_hidden_values(problem: Problem, *sides: Release) -> Problem:
    """Adds a condition if values come from outside the repository, or if only one side has an unknown variable."""
    hidden = next(filter(None, (side.hidden_values for side in sides)), "")
    unknown = [set(unknowns_in(side.values)) for side in sides]
    if not hidden and unknown[0] == unknown[-1]:
        return problem
    what = f"the values in {hidden}" if hidden else f"the value {dotted(min(unknown[0] ^ unknown[-1], key=dotted))}"
    return with_condition(problem, f"unless that changes with {what}, which the repository does not show")


def as_upgrade_of(release: Release) -> RenderOverrides:
    """The next revision, in a cluster that has the objects of the install."""
    return RenderOverrides(revision=2, live=tuple(filter(exists_after_install, release.resources)))


def exists_after_install(resource: Resource) -> bool:
    if not resource.hook_events:
        return True
    runs = {"pre-install", "post-install"}.intersection(resource.hook_events)
    return bool(runs) and "hook-succeeded" not in delete_policies(resource)


def delete_policies(hook: Resource) -> set[str]:
    if hook.delete_policies:
        return set(hook.delete_policies)
    written = text_at(hook.annotations, "helm.sh/hook-delete-policy")
    return {policy.strip().lower() for policy in written.split(",")} if written else {"before-hook-creation"}


def retarget(old: Release, new: Release, cluster: Cluster) -> Retarget | None:
    """The change, if any, that makes the deployer treat `new` as a different release."""
    return deployer_of(new).retarget(old, new, cluster)
