"""Releases, from the records that Helm has stored."""

import logging
from functools import cache

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import HELM_GROUP
from chartlint.helm.record import MAX_BYTES, Record, RecordError, RecordTooLargeError, is_record, label_of, read_record
from chartlint.live.api import ApiError, Body
from chartlint.live.session import RecordOverLimit, Session
from chartlint.model.data import as_text, leaves, list_at, map_at, text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource

_log = logging.getLogger(__name__)


def read_within_limit(secret: Body, session: Session) -> Record:
    try:
        return read_record(secret, session.max_record_bytes)
    except RecordTooLargeError:
        if session.max_record_bytes < MAX_BYTES:
            raise RecordOverLimit from None
        raise


def last_deployed(session: Session, namespace: str, name: str) -> Record | None:
    """The revision that an upgrade starts from. With none deployed, Helm takes the last that failed."""
    if not name.replace("-", "").replace(".", "").isalnum():
        return None
    for status in ("deployed", "failed"):
        selector = f"owner=helm,name={name},status={status}"
        answer = session.get("v1", "secrets", namespace, labelSelector=selector)
        if isinstance(answer, ApiError) and answer.status == 403:
            _log_missing_permission()
            return None
        if isinstance(answer, ApiError):
            raise RecordError(str(answer))
        if secrets := list(filter(is_record, list_at(answer, "items"))):
            return read_within_limit(max(secrets, key=revision_of), session)
    return None


@cache
def _log_missing_permission() -> None:
    """Log this once. The administrator chose it, and users who upgrade a release cannot change it."""
    _log.warning("no permission to list Secrets, so no upgrade is compared with the last revision: see readReleases")


def values_from_secrets(record: Record, helm_release: Resource | None) -> set[str]:
    """The values that may come from a Secret. Flux merges all values, so these are all that are not inline."""
    spec = HelmRelease(helm_release) if helm_release else None
    if not spec or all(reference.holder.kind != "Secret" for reference in spec.values_from):
        return set()
    inline = set(leaves(map_at(spec.spec, "values")))
    merged = (value for path, value in leaves(record.given_values) if (path, value) not in inline)
    return {as_text(value) for value in merged if not isinstance(value, bool)}


def revision_of(secret: Body) -> int:
    written = label_of(secret, "version")
    return int(written) if written.isdecimal() else 0


def flux_owner(release: Release) -> tuple[str, str] | None:
    """The namespace and name of the HelmRelease, from the labels that Flux puts on each rendered object."""
    for labels in (map_at(resource.body, "metadata", "labels") for resource in release.resources):
        if name := text_at(labels, f"{HELM_GROUP}/name"):
            return text_at(labels, f"{HELM_GROUP}/namespace"), name
    return None
