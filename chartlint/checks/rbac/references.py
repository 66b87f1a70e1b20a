"""Bindings and Pods that name a role or an account which is not there."""

from collections.abc import Iterator

from chartlint.checks.pods.workloads import workloads_of
from chartlint.checks.rbac.surroundings import nothing_makes, values_vouch_for
from chartlint.checks.rbac.wording import some
from chartlint.kube.rbac.bindings import Binding, Key
from chartlint.kube.rbac.policy import Policy
from chartlint.kube.rbac.stock import BINDING_KINDS, ROLE_KINDS, made_by
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem

_SYSTEM = "kube-system"  # where Kubernetes and its distributions make many accounts


def missing_role(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = dict(made_by(release))
    bindings = _bindings(release)
    bound = {binding.role for binding in bindings}
    unbound = [key for key in own if key.kind in ROLE_KINDS and key not in bound]
    for binding in bindings:
        role = binding.role
        if role in own or not role.name or role.kind not in ROLE_KINDS:
            continue
        # A Role with no namespace is malformed.
        if (role.kind == "Role" and not role.namespace) or not binding.subjects:
            continue
        if _is_of_a_platform(role, unbound):
            continue
        if not values_vouch_for(role, release) and nothing_makes(role, release, cluster):
            meant = min(unbound, key=lambda key: (key.name != role.name, key.kind != role.kind), default=None)
            yield Problem(
                Level.WARNING,
                f"{binding.resource} gives no rights unless {_title(role)} is made elsewhere",
                Field(binding.resource, ("roleRef", "name")),
                label="nothing in these files makes it",
                related=((Field(own[meant], ("metadata", "name")), "nothing binds this"),) if meant else (),
                outcome=f'{role.kind.lower()}.rbac.authorization.k8s.io "{role.name}" not found',
                help=_cure(role, meant, cluster),
                gist=role.kind,
            )


def stray_subject(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = {key: each for key, each in made_by(release) if key.kind == "ServiceAccount"}
    for binding in _bindings(release):
        for index, subject in enumerate(binding.subjects):
            if subject.kind != "ServiceAccount" or subject in own or subject.name == "default" or not all(subject):
                continue
            namesakes = [key for key in own if key.name == subject.name]
            # Manifests often bind accounts ahead of optional parts, as Flux's own do.
            is_vouched_for = not release.rendered or subject.namespace == _SYSTEM or values_vouch_for(subject, release)
            if any(key in binding.subjects for key in namesakes) or (not namesakes and is_vouched_for):
                continue
            if not nothing_makes(subject, release, cluster):
                continue
            if not namesakes:
                message = f"{binding.resource} binds {_title(subject)}, which nothing in these files makes"
                yield Problem(Level.NOTE, message, Field(binding.resource, ("subjects", index, "name")), gist="absent")
                continue
            yield Problem(
                Level.WARNING,
                f"{binding.resource} binds {_title(subject)}, but that account is in "
                f"{some(key.namespace for key in namesakes)} and gets nothing from it",
                Field(binding.resource, ("subjects", index, "namespace")),
                label=f"there is no {subject.name} in {subject.namespace}",
                related=((Field(own[namesakes[0]]), f"made in {namesakes[0].namespace}"),),
                help="write `namespace: {{ .Release.Namespace }}`"
                if release.rendered
                else "give the account's namespace",
                gist="elsewhere",
            )


def missing_account(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = dict(made_by(release))
    for workload in workloads_of(release):
        account = workload.account
        if account in own or account.name == "default" or account.namespace == _SYSTEM:
            continue
        if not values_vouch_for(account, release) and nothing_makes(account, release, cluster):
            others = [each for key, each in own.items() if key[:2] == account[:2]] if release.rendered else []
            yield Problem(
                Level.WARNING,
                f"{workload.resource} cannot run unless {_title(account)} is made elsewhere",
                workload.account_field,
                label="nothing in these files makes it",
                related=tuple((Field(each, ("metadata", "name")), "the release makes this one") for each in others[:1]),
                outcome=f"error looking up service account {account.namespace}/{account.name}",
                help="add the account, or name one that exists",
                gist=workload.resource.kind,
            )


def _is_of_a_platform(role: Key, unbound: list[Key]) -> bool:
    """Platforms prefix their roles, as in `system:openshift:scc:anyuid`. So do some charts."""
    prefix, colon, _ = role.name.partition(":")
    return bool(colon) and (prefix == "system" or not any(key.name.startswith(f"{prefix}:") for key in unbound))


def _cure(role: Key, meant: Key | None, cluster: Cluster) -> str:
    if role.kind == "Role" and Policy((), cluster.target.minor).role(role._replace(namespace=_SYSTEM)):
        return f"that Role is built in, but in {_SYSTEM}: put the binding there"
    return (
        f"bind {_title(meant) if meant else 'a role that exists'} and rename the binding, whose roleRef cannot change "
        "once it is installed; or make the role that it names"
    )


def _bindings(release: Release) -> list[Binding]:
    return [Binding(each, key.namespace) for key, each in made_by(release) if key.kind in BINDING_KINDS]


def _title(key: Key) -> str:
    return f"{key.kind} {key.namespace}/{key.name}" if key.namespace else f"{key.kind} {key.name}"
