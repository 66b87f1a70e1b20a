"""A binding refers to a role that nothing creates."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import SYSTEM, bindings_of, is_never_created, title, values_say_it_exists
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import Key
from chartlint.kube.rbac.index import ROLE_KINDS, rbac_objects_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule


@rule("rbac/missing-role", traits=Trait.MISSING_OBJECT)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = dict(rbac_objects_of(release))
    bindings = bindings_of(release)
    bound = {binding.role for binding in bindings}
    unbound = [key for key in own if key.kind in ROLE_KINDS and key not in bound]
    for binding in bindings:
        role = binding.role
        is_malformed = not role.name or role.kind not in ROLE_KINDS or (role.kind == "Role" and not role.namespace)
        if role in own or is_malformed or not binding.subjects or _belongs_to_platform(role, unbound):
            continue
        if not values_say_it_exists(role, release) and is_never_created(role, release, cluster):
            meant = min(unbound, key=lambda key: (key.name != role.name, key.kind != role.kind), default=None)
            yield Problem(
                Level.WARNING,
                f"{binding.resource} grants no permissions unless {title(role)} is created elsewhere",
                Field(binding.resource, ("roleRef", "name")),
                label=f"not in {cluster.source}",
                related=((Field(own[meant], ("metadata", "name")), "nothing binds this"),) if meant else (),
                outcome=f'{role.kind.lower()}.rbac.authorization.k8s.io "{role.name}" not found',
                help=_advice(role, meant, cluster),
                key=role.kind,
            )


def _belongs_to_platform(role: Key, unbound: list[Key]) -> bool:
    """Platforms prefix their roles, as in `system:openshift:scc:anyuid`. So do some charts."""
    prefix, colon, _ = role.name.partition(":")
    return bool(colon) and (prefix == "system" or not any(key.name.startswith(f"{prefix}:") for key in unbound))


def _advice(role: Key, meant: Key | None, cluster: Cluster) -> str:
    if role.kind == "Role" and Authorizer((), cluster.target.minor).role(role._replace(namespace=SYSTEM)):
        return f"that Role is built in, but in {SYSTEM}: put the binding there"
    return (
        f"bind {title(meant) if meant else 'a role that exists'} and rename the binding, whose roleRef cannot change "
        "once it is installed; or create the role that it names"
    )
