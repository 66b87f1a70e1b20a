"""A Kustomization applies a SOPS-encrypted object, and is not set to decrypt."""

from collections.abc import Iterator

from chartlint.analysis.applying import applied
from chartlint.flux.controllers import controllers_of
from chartlint.flux.references import KUSTOMIZE_GROUP, is_kustomization
from chartlint.kube import apis
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, rule, with_condition

# Their own operator decrypts them.
_FOR_AN_OPERATOR = ("SopsSecret",)


@rule("release/not-decrypted", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    owner = release.declaration
    # Flux looks for encrypted Secrets before it skips any object.
    seen = {*applied(release, cluster), *(resource for resource in release.resources if _is_noticed(resource))}
    encrypted = [resource for resource in release.resources if resource in seen and _is_for_flux_to_decrypt(resource)]
    if not (encrypted and owner and is_kustomization(owner)) or _may_decrypt(owner, cluster):
        return
    # The API server never sees the ciphertext of what Flux rejects, so that comes first.
    first = min(encrypted, key=lambda resource: not _outcome(resource))
    more = f" and {len(encrypted) - 1} more" if encrypted[1:] else ""
    harm = "applies nothing" if _outcome(first) else "applies ciphertext in place of the values"
    problem = Problem(
        Level.ERROR,
        f"{title_of(owner)} {harm}: it has no decryption, and SOPS has encrypted {first}{more}",
        Field(first),
        related=((Field(owner), "it has no spec.decryption"),),
        outcome=_outcome(first),
        help="add `decryption: {provider: sops, secretRef: {name: …}}` to the Kustomization",
        key=title_of(owner),
    )
    # With no parent in the files, whatever creates the Kustomization may add the setting.
    copies = (other for other in cluster.list(owner.kind, owner.name) if other.namespace == owner.namespace)
    is_final = cluster.has_entry_point and any(map(cluster.declaration_of, copies))
    yield with_condition(problem, "" if is_final else "unless something outside the repository adds it")


def _is_for_flux_to_decrypt(resource: Resource) -> bool:
    is_off = resource.annotations.get(f"{KUSTOMIZE_GROUP}/decrypt") or resource.kind in _FOR_AN_OPERATOR
    return resource.is_encrypted and not is_off


def _may_decrypt(owner: Resource, cluster: Cluster) -> bool:
    copies = [other for other in cluster.list(owner.kind, owner.name) if other.namespace == owner.namespace]
    has_global_key = any(controller.values("sops-age-secret") for controller in controllers_of(owner, cluster))
    return has_global_key or any(dig(copy.body, "spec", "decryption") for copy in (owner, *copies))


def _is_noticed(resource: Resource) -> bool:
    """Flux first copies a built-in object through its Go type. If that works, the `sops` key is lost on the way."""
    return resource.kind == "Secret" and bool(map_at(resource.body, "data"))


def _outcome(resource: Resource) -> str:
    if _is_noticed(resource):
        return "is SOPS encrypted, configuring decryption is required"
    return "" if apis.of_kind(resource.kind) else ".sops: field not declared in schema"
