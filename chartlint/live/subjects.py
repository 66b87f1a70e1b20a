"""What an audit checks: stored releases, Flux objects, and objects left by uninstalled releases."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from chartlint.analysis.resource_policy import ANNOTATION
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import LEGACY_GROUPS, title_of
from chartlint.flux.versions import is_flux_group
from chartlint.helm.record import SECRET_TYPE, Parsed, Record, RecordError, label_of, read_record
from chartlint.live.api import ApiError, Body, path_of
from chartlint.live.cluster import CRD
from chartlint.live.informer import live_resource
from chartlint.live.inventory import CRD_VERSION
from chartlint.live.records import revision_of, values_from_secrets
from chartlint.live.session import Session
from chartlint.live.survey import Listable, Survey
from chartlint.model.data import text_at
from chartlint.model.release import Release, ReleaseStatus, Requirement
from chartlint.model.resource import Resource, group_of
from chartlint.model.rule import ObjectRule, Rule, Trait
from chartlint.model.unchecked import Unchecked, UncheckedKind

_SECRETS, _CONFIG_MAPS = Listable("v1", "Secret", "secrets"), Listable("v1", "ConfigMap", "configmaps")
_LIVE = frozenset({Requirement.LIVE})

Key = tuple[str, str]  # a namespace and a release's name


@dataclass(frozen=True)
class Subject:
    """One thing to audit. `read` may raise `RecordError`."""

    label: str
    read: Callable[[Session], Release]
    is_release: bool = False
    selects: Callable[[Rule], bool] | None = None  # the only rules that apply


class Subjects:
    """Records are large, so they are listed as metadata and read one release at a time."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._kinds = survey.kinds()
        self._histories: dict[Key, list[Body]] = defaultdict(list)
        query = {"labelSelector": "owner=helm", "fieldSelector": f"type={SECRET_TYPE}"}
        records, self._sees_all = survey.told(_SECRETS, "secrets", metadata_only=True, **query)
        for record in sorted(records, key=revision_of):
            self._histories[_key_of(record)].append(record)
        self._kept: dict[Key, list[Resource]] = defaultdict(list)
        self._installed: set[Key] = set()  # releases that still have objects which an uninstall would delete
        for resource in survey.of_releases(self._kinds):
            namespace, name = (
                text_at(resource.annotations, f"meta.helm.sh/release-{part}") for part in ("namespace", "name")
            )
            if ANNOTATION in resource.annotations:
                self._kept[namespace, name].append(resource)
            else:
                self._installed.add((namespace, name))
        self._unread = set(self._histories)

    def __iter__(self) -> Iterator[Subject]:
        """Read each subject before taking the next: the search for orphans depends on what was read."""
        owners: dict[Key, Resource] = {}
        for resource in self._flux_objects():
            yield from self._of_flux(resource, owners)
        for key, history in sorted(self._histories.items(), key=lambda item: item[0]):
            is_release = label_of(history[-1], "status") != "uninstalled"
            read = partial(self._stored, history, owners.get(key))
            yield Subject("/".join(key), read, is_release, None if is_release else _finds_orphans)
        yield from self._leftovers()
        yield Subject("Flux's CRDs", self._flux_definitions, selects=lambda rule: Trait.STORED_VERSION in rule.traits)

    def _flux_objects(self) -> Iterator[Resource]:
        for what in self._kinds:
            if is_flux_group(group := group_of(what.api_version)) or group in LEGACY_GROUPS:
                found, _ = self._survey.told(what, "all of Flux's kinds", metadata_only=what.kind != "HelmRelease")
                yield from map(live_resource, found)

    def _of_flux(self, resource: Resource, owners: dict[Key, Resource]) -> Iterator[Subject]:
        release = Release(title_of(resource), resources=(resource,), available=_LIVE)
        if resource.kind != "HelmRelease":
            yield Subject(release.label, lambda _: release, selects=_reads_only_api_version)
            return
        spec = HelmRelease(resource)
        release = replace(release, name=spec.release_name, namespace=spec.target_namespace, helm_release=resource)
        key = (spec.storage_namespace, spec.release_name)
        if is_stored := key in self._histories and not spec.kube_config:
            owners[key] = resource
        else:
            reason = "it goes to another cluster" if spec.kube_config else "no stored revision of it was found"
            kind = UncheckedKind.EXTERNAL if spec.kube_config else UncheckedKind.NOT_DEPLOYED
            self._survey.unchecked.append(Unchecked(release.label, f"its objects are unknown: {reason}", kind=kind))
        yield Subject(release.label, lambda _: release, is_release=not is_stored)

    def _stored(self, history: list[Body], owner: Resource | None, session: Session) -> Release:
        """The revision that an upgrade starts from. If the last revision failed, that is an earlier one."""
        parsed: Parsed = {}
        number = revision_of(history[-1])
        wanted = {
            "last": history[-1],
            "deployed": next(
                (item for item in reversed(history) if label_of(item, "status") == "deployed"), history[-1]
            ),
            "before": next((record for record in history if revision_of(record) == number - 1), history[-1]),
        }
        records = {role: _read(record, session) for role, record in wanted.items()}
        session.secrets.update(*(values_from_secrets(record, owner) for record in records.values()))
        last, release = records["last"], records["deployed"].release(parsed)
        self._unread.discard(_key_of(history[-1]))
        live_status = ReleaseStatus(
            revision=number,
            status=last.status,
            seconds=(datetime.now(UTC) - last.started).total_seconds() if last.started else 0,
            last=last.release(parsed),
            before_last=records["before"].release(parsed) if records["before"].revision != number else None,
            kept=tuple(self._kept.pop((release.namespace, release.name), ())),
            find=lambda resource: (
                session.find(
                    resource.api_version, resource.kind, release.namespace_of(resource), resource.name
                ).resource
            ),
        )
        if last.status == "uninstalled":
            return Release(release.label, available=_LIVE, live_status=live_status)
        return replace(release, helm_release=owner, available=_LIVE | {Requirement.CHART}, live_status=live_status)

    def _leftovers(self) -> Iterator[Subject]:
        """Kept objects that have no release. That is certain only if the records of all namespaces were listed."""
        others, _ = self._survey.everywhere(_CONFIG_MAPS, metadata_only=True, labelSelector="owner=helm")
        for namespace, name in sorted(set(map(_key_of, others))):
            self._unread.add((namespace, name))
            gap = Unchecked(f"{namespace}/{name}", "it is stored in ConfigMaps", kind=UncheckedKind.UNSUPPORTED)
            self._survey.unchecked.append(gap)
        unread = {name for _, name in self._unread}
        for (namespace, name), kept in sorted(self._kept.items(), key=lambda item: item[0]):
            release = Release(f"{namespace}/{name}", available=_LIVE, live_status=ReleaseStatus(kept=tuple(kept)))
            if not name or name in unread or (self._survey.chosen and namespace not in self._survey.chosen):
                continue
            if self._sees_all and (namespace, name) in self._installed:
                reason = "its objects are in the cluster, but no record is: Helm may store it in SQL"
                self._survey.unchecked.append(Unchecked(release.label, reason, kind=UncheckedKind.UNSUPPORTED))
            elif self._sees_all:
                yield Subject(release.label, partial(_given, release), selects=_finds_orphans)
            else:
                reason = "its kept objects are orphans unless it is stored in a namespace that was not read"
                self._survey.unchecked.append(Unchecked(release.label, reason))

    def _flux_definitions(self, session: Session) -> Release:
        kinds = (kind for kind in self._kinds if is_flux_group(group_of(kind.api_version)))
        names = (f"{kind.plural}.{group_of(kind.api_version)}" for kind in kinds)
        found = (session.find(CRD_VERSION, CRD, "", name).resource for name in names)
        return Release("Flux's CRDs", resources=tuple(filter(None, found)), available=_LIVE)


def _finds_orphans(rule: Rule) -> bool:
    return Trait.ORPHAN in rule.traits


def _reads_only_api_version(rule: Rule) -> bool:
    return isinstance(rule, ObjectRule) and Trait.UNSERVED_API in rule.traits


def _given(release: Release, _session: Session) -> Release:
    return release


def _key_of(record: Body) -> Key:
    return text_at(record, "metadata", "namespace"), label_of(record, "name")


def _read(listed: Body, session: Session) -> Record:
    secret = session.get(path_of("v1", "secrets", _key_of(listed)[0], text_at(listed, "metadata", "name")))
    if isinstance(secret, ApiError):
        raise RecordError("you may not get Secrets there" if secret.status == 403 else str(secret))
    return read_record(secret)
