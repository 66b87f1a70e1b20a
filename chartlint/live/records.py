"""Releases, from the records that Helm has stored."""

from chartlint.flux.references import HELM_GROUP
from chartlint.helm.record import Record, RecordError, is_record, label_of, read_record
from chartlint.live.api import ApiError, Body, path_of
from chartlint.live.session import Session
from chartlint.model.data import list_at, map_at, text_at
from chartlint.model.release import Release
from chartlint.model.semver import Version


def last_deployed(session: Session, namespace: str, name: str) -> Record | None:
    """The revision that an upgrade starts from. With none deployed, Helm takes the last that failed."""
    if not name.replace("-", "").replace(".", "").isalnum():
        return None
    for status in ("deployed", "failed"):
        selector = f"owner=helm,name={name},status={status}"
        answer = session.get(path_of("v1", "secrets", namespace), labelSelector=selector)
        if isinstance(answer, ApiError):
            raise RecordError("there is no right to list Secrets" if answer.status == 403 else str(answer))
        if secrets := list(filter(is_record, list_at(answer, "items"))):
            return read_record(max(secrets, key=revision_of))
    return None


def revision_of(secret: Body) -> int:
    written = label_of(secret, "version")
    return int(written) if written.isdecimal() else 0


def helm_of(record: Record) -> Version | None:
    """A record tells the major version alone, so this is the release of it that asks the least of the installer."""
    return {"": Version(3), "ssa": Version(4, 2)}.get(record.apply_method)


def flux_owner(release: Release) -> tuple[str, str] | None:
    """The namespace and name of the HelmRelease, with which Flux labels all that it renders."""
    for labels in (map_at(each.body, "metadata", "labels") for each in release.resources):
        if name := text_at(labels, f"{HELM_GROUP}/name"):
            return text_at(labels, f"{HELM_GROUP}/namespace"), name
    return None
