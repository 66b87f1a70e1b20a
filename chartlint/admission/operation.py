"""What one install or upgrade sends to the API server, out of all that its release holds."""

from dataclasses import dataclass, replace
from functools import cached_property

from chartlint.analysis.hooks import events_of
from chartlint.analysis.matching import manifest_of
from chartlint.analysis.rbac.required_permissions import RequiredPermission, required_permissions
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import Behavior
from chartlint.live.cluster import LiveCluster
from chartlint.model.access import Access
from chartlint.model.cluster import Answer
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource


@dataclass(frozen=True)
class PendingOperation:
    cluster: LiveCluster
    action: Operation  # install or upgrade
    follows_a_success: bool
    runs_hooks: bool = True

    @cached_property
    def without_hooks(self) -> "PendingOperation | None":
        """None if it has none, or a HelmRelease says that they run. A record does not show `--no-hooks`."""
        is_unsure = not self.cluster.subject.helm_release and any(
            resource.hook_events for resource in self.in_play.resources
        )
        return replace(self, runs_hooks=False) if is_unsure else None

    @cached_property
    def in_play(self) -> Release:
        """The release without other operations' hooks."""
        release = self.cluster.subject
        events = (f"pre-{self.action}", f"post-{self.action}") if self.runs_hooks else ()
        resources = tuple(
            replace(resource, hook_events=tuple(event for event in events if event in resource.hook_events))
            for resource in release.resources
            if not resource.hook_events or set(events).intersection(events_of(resource, release))
        )
        return replace(release, resources=resources)

    @cached_property
    def sent(self) -> Release:
        """That, without the objects that stay as they are."""
        release, old = self.in_play, self.in_play.previous()
        before, after = (manifest_of(each, self.cluster) if each else {} for each in (old, release))
        same = [
            (before[key], resource)
            for key, resource in after.items()
            if key in before and before[key].body == resource.body
        ]
        unchanged = {resource for pair in same for resource in pair}

        def changing(side: Release) -> Release:
            return replace(side, resources=tuple(resource for resource in side.resources if resource not in unchanged))

        rest = old and changing(old)
        return replace(changing(release), previous=lambda: rest)

    def sends(self, resource: Resource) -> bool:
        return id(resource.body) in self._sent_bodies

    def permissions_for_later(self) -> frozenset[Access]:
        """Those that this operation does without, by any one of the ways in which Helm may go about it."""
        release, later = self.in_play, set()
        ways = {
            behavior: required_permissions(release, self.cluster, behavior)
            for behavior in behaviors_of(release, self.cluster)
        }
        for behavior, needs in ways.items():
            later |= {need.access for need in needs} - {need.access for need in needs if self._stops(need, behavior)}
        return frozenset(later)

    def _stops(self, need: RequiredPermission, behavior: Behavior) -> bool:
        # Helm goes on if it may not prune an object, which is a harm with no error to it.
        if need.step not in ("install", self.action) or (need.harm and not need.outcome):
            return False
        if not isinstance(need.at, Field) or (resource := need.at.resource).hook_events:
            return True
        if need.access.verb == "patch" and not behavior.server_side:
            return self.sends(resource)
        release, session = self.cluster.subject, self.cluster.session
        if need.access.verb == "create" and not self.cluster.allows(release.installer, need.access, release).allowed:
            # One that is there already is taken over, with `--take-ownership` or by its labels.
            found = session.find_for_requester(
                resource.api_version, resource.kind, need.access.namespace, resource.name
            )
            return self.sends(resource) and found.exists is Answer.NO
        return True

    @cached_property
    def _sent_bodies(self) -> set[int]:
        return {id(resource.body) for resource in self.sent.resources}
