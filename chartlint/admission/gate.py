"""The review of a release record, which Helm creates before it applies anything."""

from collections.abc import Sequence
from dataclasses import replace

from chartlint.admission.obstacles import confined_to
from chartlint.admission.operation import Operation
from chartlint.admission.protocol import Request
from chartlint.engine.judge import Judgement
from chartlint.helm.record import Parsed, Record, RecordError, is_record, label_of, read_record
from chartlint.kube.rbac.users import account_of
from chartlint.live.cluster import LiveCluster
from chartlint.live.judging import judge_live
from chartlint.live.records import flux_owner, helm_of, last_deployed
from chartlint.live.session import Session
from chartlint.model.data import map_at, text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Rule
from chartlint.model.unchecked import Unchecked

_ACTIONS = {"pending-install": "install", "pending-upgrade": "upgrade"}
_OF_FLUX_OBJECTS = "release/"  # which come by on their own


def concerns(request: Request) -> bool:
    """Never a rollback, and never the updates and deletions by which Helm keeps its history."""
    is_new_record = request.operation == "CREATE" and request.kind == "Secret" and is_record(request.new)
    return is_new_record and label_of(request.new, "status") in _ACTIONS


def review(request: Request, rules: Sequence[Rule], session: Session) -> Judgement:
    """Raises `RecordError` if the record cannot be read."""
    session.trusts_refusals = False
    record, action = read_record(request.new), _ACTIONS[label_of(request.new, "status")]
    parsed: Parsed = {}
    release, deployed, old, gaps = record.release(parsed), None, None, []
    if action == "upgrade":
        try:
            deployed = last_deployed(session, request.namespace, record.name)
            old = deployed.release(parsed) if deployed else None
        except RecordError as error:
            gaps.append(Unchecked(record.label, f"it was not compared with its last revision: {error}"))
    release = replace(release, installer=text_at(request.user, "username"), previous=lambda: old)
    cluster = _cluster_for(release, record, session)
    operation = Operation(cluster, action, bool(deployed and deployed.status == "deployed"))
    judgement = judge_live(
        [confined_to(operation, each) for each in rules if not each.id.startswith(_OF_FLUX_OBJECTS)], cluster
    )
    judgement.unchecked += gaps
    return judgement


def _cluster_for(release: Release, record: Record, session: Session) -> LiveCluster:
    """Flux goes about a release in its own way, which its HelmRelease tells."""
    helm = helm_of(record)
    if owner := flux_owner(release):
        mirror = session.inventory.mirrors.get("HelmRelease")
        found = [each for each in (mirror.named(owner[1]) if mirror else ()) if each.namespace == owner[0]]
        if found:
            release = replace(release, helm_release=_as_it_acts(found[0], release.installer, record))
        elif record.apply_method:
            helm = None  # Flux's Helm 4 does not wait as the command does
    return LiveCluster(session, replace(session.inventory.target, helm=helm), release)


def _as_it_acts(helm_release: Resource, user: str, record: Record) -> Resource:
    """The request and the record know better than the spec who installs, and how."""
    spec, account = map_at(helm_release.body, "spec"), account_of(user)
    known = {
        "serviceAccountName": account[1] if account and account[0] == helm_release.namespace else "",
        "install": map_at(spec, "install")
        | {"serverSideApply": record.apply_method == "ssa", "createNamespace": False},
    }
    return replace(helm_release, body=helm_release.body | {"spec": spec | known})
