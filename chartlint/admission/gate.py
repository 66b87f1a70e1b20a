"""The review of a release record, which Helm creates before it applies anything."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from chartlint.admission.blocking import PendingOperation, run_in_gate
from chartlint.admission.protocol import AdmissionRequest
from chartlint.engine.rules import TaskResult
from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.record import Parsed, Record, RecordError, is_record, label_of
from chartlint.kube.rbac.bindings import account_of
from chartlint.live.checking import check_live
from chartlint.live.cluster import LiveCluster
from chartlint.live.records import flux_owner, last_deployed, read_within_limit, values_from_secrets
from chartlint.live.session import Session
from chartlint.model.data import map_at
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Rule
from chartlint.model.semver import Version
from chartlint.model.unchecked import Unchecked

_ACTIONS = {"pending-install": Operation.INSTALL, "pending-upgrade": Operation.UPGRADE}


def needs_review(request: AdmissionRequest) -> bool:
    """Whether this starts an install or upgrade. Rollbacks and changes to Helm's history are not reviewed."""
    is_new_record = request.operation == "CREATE" and request.kind == "Secret" and is_record(request.new)
    return is_new_record and label_of(request.new, "status") in _ACTIONS


def review(request: AdmissionRequest, rules: Sequence[Rule], session: Session, enforced: Collection[str]) -> TaskResult:
    """Raises `RecordError` if the record cannot be read."""
    session.reuses_denials = False
    record, action = read_within_limit(request.new, session), _ACTIONS[label_of(request.new, "status")]
    parsed: Parsed = {}
    deployed, old, unchecked = None, None, []
    # Helm lists the records itself, so only a requester other than Helm can lack this permission.
    if action is Operation.UPGRADE and session.may_read("v1", "Secret", request.namespace, ""):
        try:
            deployed = last_deployed(session, request.namespace, record.name)
            old = deployed.release(parsed, session.check_deadline) if deployed else None
        except RecordError as error:
            unchecked.append(Unchecked(record.label, f"it was not compared with its last revision: {error}"))
    release = replace(record.release(parsed, session.check_deadline), installer=session.user, previous=lambda: old)
    owner = _owner_of(release, request.namespace, session)
    for revision in filter(None, (record, deployed)):
        session.secrets |= values_from_secrets(revision, owner)
    # A record shows only Helm's major version. Assume the minor that needs the fewest permissions.
    helm = {"": Version(3), "ssa": Version(4, 2)}.get(record.apply_method)
    if owner:  # its HelmRelease says how it is installed
        release = replace(release, declaration=_with_actual_settings(owner, release.installer, record))
    elif flux_owner(release) and record.apply_method:
        helm = None  # Flux's Helm 4 does not wait as the command does
    cluster = LiveCluster(session, replace(session.inventory.target, helm=helm), release)
    operation = PendingOperation(cluster, action, bool(deployed and deployed.status == "deployed"), enforced)
    # The rules about Flux objects run when those objects are admitted.
    applicable = (rule for rule in rules if rule.family != "release")
    task_result = check_live(applicable, cluster, partial(run_in_gate, operation))
    task_result.unchecked += unchecked
    return task_result


def _owner_of(release: Release, storage_namespace: str, session: Session) -> Resource | None:
    """The HelmRelease that the release's labels name, if it really manages this release."""
    informer, named = session.inventory.informers.get("HelmRelease"), flux_owner(release)
    if not (informer and named and (owner := informer.get(*named))):
        return None
    spec = HelmRelease(owner)
    return owner if (spec.storage_namespace, spec.release_name) == (storage_namespace, release.name) else None


def _with_actual_settings(helm_release: Resource, user: str, record: Record) -> Resource:
    """The HelmRelease with the account and apply method that the request and the record show."""
    spec, account = map_at(helm_release.body, "spec"), account_of(user)
    account_name = account[1] if account and account[0] == helm_release.namespace else ""
    install = map_at(spec, "install") | {"serverSideApply": record.apply_method == "ssa", "createNamespace": False}
    actual = spec | {"serviceAccountName": account_name, "install": install}
    return replace(helm_release, body=helm_release.body | {"spec": actual})
