"""Finds the data that is lost if a change to a HelmRelease makes Flux uninstall its release."""

from dataclasses import replace

from chartlint.analysis.resource_policy import loss_with, survives_uninstall
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import KUSTOMIZE_GROUP
from chartlint.helm.record import RecordError
from chartlint.live.records import last_deployed
from chartlint.live.session import Session
from chartlint.model.cluster import Answer
from chartlint.model.data import map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, with_condition

# The labels and annotations that mark the objects of a Kustomization, a Helm release or `kubectl apply --prune`.
_OWNER_MARKS = (
    f"{KUSTOMIZE_GROUP}/name",
    f"{KUSTOMIZE_GROUP}/namespace",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
    "applyset.kubernetes.io/part-of",
)
_HOW_TO_RENAME = "to rename a HelmRelease without an uninstall, first suspend the old one in a separate change"


def was_never_bound(live: Resource) -> bool:
    """Whether this is a PVC that never had a volume, and so has no data. One that lost its volume is `Lost`."""
    is_pending = text_at(live.body, "status", "phase") == "Pending"
    return live.kind == "PersistentVolumeClaim" and is_pending and not text_at(live.body, "spec", "volumeName")


def _holds_data(resource: Resource, release: Release, session: Session) -> Answer:
    found = session.find_in(release, resource)
    return Answer.NO if found.resource and was_never_bound(found.resource) else found.exists


def objects_at_risk(helm_release: Resource, session: Session) -> Release | None:
    """The deployed release, with only the objects that may lose data in an uninstall. None if it cannot be read.

    An uninstall uses the stored manifest, so a keep annotation on the live object has no effect.
    """
    spec = HelmRelease(helm_release)
    try:
        record = None if spec.kube_config else last_deployed(session, spec.storage_namespace, spec.release_name)
        if not record:
            return None
        release = record.release(checkpoint=session.check_deadline)
    except RecordError:
        return None
    deleted = (resource for resource in release.resources if loss_with(resource) and not survives_uninstall(resource))
    lost = tuple(resource for resource in deleted if _holds_data(resource, release, session) is not Answer.NO)
    return replace(release, resources=lost, declaration=helm_release)


def first_lost_object(release: Release | None, session: Session) -> Resource | None:
    """One of the objects from `objects_at_risk` that is known to exist."""
    if not release:
        return None
    return next((lost for lost in release.resources if _holds_data(lost, release, session) is Answer.YES), None)


def allowing_for_a_rename(duplicate: Problem, new: Resource, session: Session) -> Problem:
    """Two HelmReleases with the same owner may be a rename, because Flux creates the new one before it prunes the old.

    A rename is denied only if it deletes data.
    """
    pair = (duplicate.at, duplicate.related[0][0])
    old = next(pointer.resource for pointer in pair if isinstance(pointer, Field) and pointer.resource is not new)
    if not (owner := _owner_of(new)) or owner != _owner_of(old):
        return replace(duplicate, help=f"give each its own releaseName or storageNamespace; {_HOW_TO_RENAME}")
    if not session.may_read(old.api_version, old.kind, old.namespace, old.name):
        return with_condition(duplicate, "unless the other one is removed in this change")
    duplicate, removal = replace(duplicate, help=_HOW_TO_RENAME), f"{title_of(old)} is removed in this change"
    if not (lost := first_lost_object(objects_at_risk(old, session), session)):
        return with_condition(duplicate, f"unless {removal}, and then Flux uninstalls the release and reinstalls it")
    message = (
        f"{title_of(new)} and {title_of(old)} are the same Helm release, so each upgrade of one deletes the objects of "
        f"the other. If {removal}, Flux uninstalls the release, which deletes a {lost.kind} with {loss_with(lost)}"
    )
    return replace(duplicate, message=message)


def _owner_of(resource: Resource) -> dict[str, str]:
    marks = resource.annotations | map_at(resource.body, "metadata", "labels")
    return {key: marks[key] for key in _OWNER_MARKS if key in marks}
