"""Pre-install hooks that run as a ServiceAccount which the release only creates later."""

from collections.abc import Iterator

from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem

_EVENT = "pre-install"
# The hooks that Helm waits for until their Pod has run. Any other workload gets its Pods once the account is there.
_POD_SPECS: dict[tuple[str, str], KeyPath] = {("", "Pod"): ("spec",), ("batch", "Job"): ("spec", "template", "spec")}


def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for hook in release.resources:
        pod_spec = _POD_SPECS.get((hook.group, hook.kind))
        if not pod_spec or _EVENT not in hook.hook_events:
            continue
        key = "serviceAccountName" if dig(hook.body, *pod_spec, "serviceAccountName") else "serviceAccount"
        name, namespace = text_at(hook.body, *pod_spec, key), release.namespace_of(hook)
        accounts = [
            each
            for each in release.resources
            if (each.group, each.kind, each.name, release.namespace_of(each)) == ("", "ServiceAccount", name, namespace)
        ]
        # An account that the release does not make may be there already. One that it makes cannot be: Helm would
        # refuse to take it over.
        if name in ("", "default") or not accounts or any(_is_made_before(each, hook) for each in accounts):
            continue
        if cluster.holds("ServiceAccount", namespace, name) is not Answer.YES:
            yield _problem(release, hook, (*pod_spec, key), accounts[0])


def _is_made_before(account: Resource, hook: Resource) -> bool:
    """Hooks run by weight, then by name; between equals an account comes before a workload."""
    is_earlier = (account.hook_weight, account.name) <= (hook.hook_weight, hook.name)
    return account.role is Role.CRD or (_EVENT in account.hook_events and is_earlier)


def _problem(release: Release, hook: Resource, path: KeyPath, account: Resource) -> Problem:
    namespace = release.namespace_of(hook)
    if _EVENT in account.hook_events:
        when, advice = "as a later hook", f"give the account a helm.sh/hook-weight below {hook.hook_weight}"
    else:
        when = "only after the pre-install hooks"
        advice = "give the hook an account that is a pre-install hook of lower weight, or run it post-install"
    # A chart that looks the account up makes it only where it is missing.
    may_exist = any(lookup.plural == "serviceaccounts" and lookup.name == account.name for lookup in release.lookups)
    return Problem(
        Level.WARNING if may_exist else Level.ERROR,
        f"the pre-install hook {hook} runs as ServiceAccount {account.name}, which does not exist yet"
        + (" unless it was made beforehand" if may_exist else ""),
        Field(hook, path),
        label="no Pod can be created, so the install times out" if hook.kind == "Job" else "the Pod is refused",
        related=((Field(account), f"Helm creates it {when}"),),
        outcome=f"error looking up service account {namespace}/{account.name}",
        help=advice,
        gist=when,
    )
