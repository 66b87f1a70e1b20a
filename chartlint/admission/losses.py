"""What is really lost when Helm deletes the objects of a release."""

from dataclasses import replace

from chartlint.analysis.resource_policy import loss_with, survives_uninstall
from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.record import RecordError
from chartlint.live.records import last_deployed
from chartlint.live.session import Session
from chartlint.model.cluster import Answer
from chartlint.model.data import text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource


def was_never_bound(live: Resource) -> bool:
    """Whether this is a PVC that never had a volume, and so has no data. One that lost its volume is `Lost`."""
    is_pending = text_at(live.body, "status", "phase") == "Pending"
    return live.kind == "PersistentVolumeClaim" and is_pending and not text_at(live.body, "spec", "volumeName")


def holds_data(resource: Resource, release: Release, session: Session) -> Answer:
    found = session.find(resource.api_version, resource.kind, release.namespace_of(resource), resource.name)
    return Answer.NO if found.resource and was_never_bound(found.resource) else found.exists


def at_risk(helm_release: Resource, session: Session) -> Release | None:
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
    lost = tuple(resource for resource in deleted if holds_data(resource, release, session) is not Answer.NO)
    return replace(release, resources=lost, helm_release=helm_release)


def surely_lost(release: Release | None, session: Session) -> Resource | None:
    """One of the objects from `at_risk` that is known to exist."""
    if not release:
        return None
    return next((lost for lost in release.resources if holds_data(lost, release, session) is Answer.YES), None)
