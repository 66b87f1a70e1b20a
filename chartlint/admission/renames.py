"""A renamed HelmRelease. Flux creates the new one before it prunes the old, so for a moment it is a duplicate."""

from dataclasses import replace

from chartlint.admission.losses import at_risk, surely_lost
from chartlint.analysis.resource_policy import loss_with
from chartlint.flux.references import KUSTOMIZE_GROUP, title_of
from chartlint.live.session import Session
from chartlint.model.data import map_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, with_condition

# The labels and annotations that mark the objects of a Kustomization, a Helm release or `kubectl apply --prune`.
_OWNER_MARKS = (
    f"{KUSTOMIZE_GROUP}/name",
    f"{KUSTOMIZE_GROUP}/namespace",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
    "applyset.kubernetes.io/part-of",
)
_ADVICE = "to rename a HelmRelease, first suspend the old one in a change of its own, which spares its release"


def allowing_for_a_rename(new: Resource, session: Session, duplicate: Problem) -> Problem:
    """Two HelmReleases with the same owner may be a rename. Deny that only if it deletes data."""
    pair = (duplicate.at, duplicate.related[0][0])
    old = next(pointer.resource for pointer in pair if isinstance(pointer, Field) and pointer.resource is not new)
    if not (owner := _owner_of(new)) or owner != _owner_of(old):
        return replace(duplicate, help=f"{duplicate.help}; {_ADVICE}")
    if not session.may_read(old.api_version, old.kind, old.namespace, old.name):
        return with_condition(duplicate, "unless the other one is removed in this change")
    lost = surely_lost(at_risk(old, session), session)
    removal = f"{title_of(old)} is removed in this change, and then Flux uninstalls the release"
    if not lost:
        return with_condition(replace(duplicate, help=_ADVICE), f"unless {removal} and installs it anew")
    message = f"{duplicate.message}; or else {removal}, which deletes a {lost.kind} with {loss_with(lost)}"
    return replace(duplicate, message=message, help=_ADVICE)


def _owner_of(resource: Resource) -> dict[str, str]:
    marks = resource.annotations | map_at(resource.body, "metadata", "labels")
    return {key: marks[key] for key in _OWNER_MARKS if key in marks}
