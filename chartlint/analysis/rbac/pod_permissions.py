"""What a release's own roles, bindings and Pods find around them once it is installed."""

import re

from chartlint.analysis.hooks import events_of
from chartlint.analysis.rbac.unexpanded import decision_on
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import Key
from chartlint.kube.rbac.index import left_by_others, own_rbac_index, plain_in
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.workloads import Workload
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Answer, Cluster, once_a_cluster
from chartlint.model.data import KeyPath, dig, dotted, leaves
from chartlint.model.release import Release


def policy_after(release: Release, cluster: Cluster) -> Authorizer:
    return Authorizer([own_rbac_index(release), plain_in(cluster)], cluster.target.minor)


def pod_may(workload: Workload, access: Access, release: Release, cluster: Cluster) -> AccessDecision:
    decision = policy_after(release, cluster).allows(workload.user, access)
    if decision.allowed:
        return decision
    apart = decision_on(workload.user, access, release, cluster)
    return apart if apart.allowed or apart.condition in (UnknownReason.UNREADABLE, UnknownReason.VERSION) else decision


def is_awaited(workload: Workload, release: Release) -> bool:
    """Whether it is a hook that Helm waits for until its Pod has run."""
    return workload.resource.kind in ("Job", "Pod") and bool(events_of(workload.resource, release))


def is_unbound(workload: Workload, decision: AccessDecision) -> bool:
    """A named account that the files do not know is probably bound outside them."""
    return decision.condition is UnknownReason.UNBOUND or (
        decision.condition is UnknownReason.STRANGER and workload.account.name == "default"
    )


def nothing_makes(key: Key, release: Release, cluster: Cluster) -> bool:
    """Whether the object is in none of the files, and they show enough of the cluster for that to mean something."""
    if any(map(is_open, key)) or not (release.rendered or cluster.is_closed):
        return False
    if policy_after(release, cluster).may_hold(key) or cluster.find(*key).exists is Answer.YES:
        return False
    if (unseen := _with_unrendered_releases(cluster)) and (not key.namespace or key.namespace in unseen):
        return False
    return not left_by_others(cluster, release).may_hold(key)


@once_a_cluster
def _with_unrendered_releases(cluster: Cluster) -> set[str]:
    return {release.namespace for release in cluster.releases() if not release.rendered}


def values_vouch_for(key: Key, release: Release) -> bool:
    """Whether the values name it, or switch its creation off: both say that it is made by other means."""
    topic = "account" if key.kind == "ServiceAccount" else "role"
    names = re.compile(f"{topic}|rbac|psp|scc", re.I)
    switches = re.compile(rf"({topic}s?|^rbac)\.(create|enabled?)$|create\w*{topic}s?$", re.I)

    def is_to_be_made(path: KeyPath) -> bool:
        return path[-1] == "name" and dig(release.values, *path[:-1], "create") is True

    return any(
        names.search(dotted(path)) and not is_to_be_made(path) if value == key.name else switches.search(dotted(path))
        for path, value in leaves(release.values)
        if value == key.name or value is False
    )
