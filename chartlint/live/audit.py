"""Runs the rules on everything in a cluster. Nothing is written to the cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from chartlint.config.versions import Versions, in_order
from chartlint.engine.merge import merge
from chartlint.engine.rules import TaskResult
from chartlint.flux.versions import helm_inside
from chartlint.helm.record import RecordError
from chartlint.live.api import Api, ApiError
from chartlint.live.checking import check_live, if_a_read_is_forbidden, revised
from chartlint.live.cluster import LiveCluster
from chartlint.live.inventory import Inventory
from chartlint.live.session import Session
from chartlint.live.subjects import Subject, Subjects
from chartlint.live.survey import Survey
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import list_at, map_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Report
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Mode, ObjectRule, Problem, Rule, RuleResults, Trait
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.input import InputKind

_NOTHING_THERE = Unchecked(
    "the cluster", "no Helm release and no HelmRelease was found in it", kind=UncheckedKind.NOT_DEPLOYED
)


def audit(
    api: Api, rules: Sequence[Rule], versions: Versions, namespaces: Sequence[str], flux_namespace: str
) -> Report:
    """`versions` are the versions to plan for. Any that it does not set are read from the cluster."""
    inventory = Inventory(api, flux_namespace)
    try:
        inventory.load()
    except ApiError as error:
        raise ChartlintError(f"the cluster cannot be read: {error}") from None
    survey = Survey(api, namespaces, sorted(namespace.name for namespace in inventory.informers["Namespace"].objects()))
    if absent := [name for name in namespaces if survey.known and name not in survey.known]:
        raise ChartlintError(f"the cluster has no namespace {absent[0]}")
    checked: dict[Target, list[TaskResult]] = {target: [] for target in _targets(inventory.target, versions)}
    try:
        for subject in Subjects(survey):
            session = Session(inventory)
            for target, task_result in _check_subject(subject, rules, session, list(checked)):
                checked[target].append(task_result)
            if session.outage:
                survey.unchecked.append(_failure(subject.label, session.outage))
                api.get("/version")  # stop if the server is still down, or each further release would wait for it too
    except ApiError as error:
        survey.unchecked.append(_failure("the rest of the cluster", str(error)))
    has_subjects = any(
        task_result.sort is InputKind.RELEASE for task_results in checked.values() for task_result in task_results
    )
    gaps = survey.unchecked or ([] if has_subjects else [_NOTHING_THERE])
    for task_results in checked.values():
        task_results.append(TaskResult("", "", "", InputKind.NOTHING, unchecked=gaps))
    return replace(merge(checked, Path.cwd()), is_live=True)


def _failure(subject: str, reason: str) -> Unchecked:
    return Unchecked(subject, reason, "run it again", kind=UncheckedKind.NETWORK)


def _targets(own: Target, versions: Versions) -> tuple[Target, ...]:
    planned = (replace(target, flux=target.flux or own.flux) for target in versions.targets())
    return in_order(
        replace(own, flux=target.flux, helm=target.helm) if target.assumed else target for target in planned
    )


def _check_subject(
    subject: Subject, rules: Sequence[Rule], session: Session, targets: Sequence[Target]
) -> Iterator[tuple[Target, TaskResult]]:
    sort = InputKind.RELEASE if subject.is_release else InputKind.NOTHING
    try:
        release = subject.read(session)
    except RecordError as error:
        gap = Unchecked(subject.label, f"its record cannot be read: {error}")
        yield from ((target, TaskResult(subject.label, "", "", sort, unchecked=[gap])) for target in targets)
        return
    for target in targets:
        helm = target.helm or (helm_inside(target.flux) if release.helm_release and target.flux else None)
        cluster = LiveCluster(session, replace(target, helm=helm), release, is_settled=True)
        chosen = (rule for rule in rules if _applies(rule, subject))
        task_result = check_live(
            [_unchecked_if_forbidden(_for_applied_objects(rule, cluster), session) for rule in chosen], cluster
        )
        yield target, replace(task_result, subject=subject.label, sort=sort)


def _applies(rule: Rule, subject: Subject) -> bool:
    if subject.selects:
        return subject.selects(rule)
    # The rules on a HelmRelease's release run on its stored revision, if it has one.
    is_applicable = subject.is_release or isinstance(rule, ObjectRule)
    return is_applicable and Mode.CLUSTER in rule.modes


def _unchecked_if_forbidden(rule: Rule, session: Session) -> Rule:
    return if_a_read_is_forbidden(
        rule, session, lambda _: [Unchecked(rule.id, "it needs objects that you may not read")]
    )


def _for_applied_objects(rule: Rule, cluster: LiveCluster) -> Rule:
    """Adapt a rule to objects that are already applied. Rules assume that they are about to be applied."""
    if Trait.UNSERVED_API not in rule.traits:
        return rule
    if cluster.subject.rendered:
        return revised(rule, partial(_blocking, cluster))
    return replace(rule, check=partial(_as_written, rule)) if isinstance(rule, ObjectRule) else rule


def _blocking(cluster: LiveCluster, problem: Problem) -> Problem:
    if not problem.is_certain or not isinstance(problem.at, Field):
        return problem
    resource, release = problem.at.resource, cluster.subject
    if resource.role is not ResourceClass.ORDINARY:
        return problem
    is_gone = cluster.session.endpoint(resource.api_version, resource.kind) is Answer.NO
    return replace(
        problem,
        message=f"{release.label} can be neither upgraded nor uninstalled, as its stored {problem.message}",
        outcome="unable to build kubernetes objects from current release manifest",
        help=f"run `helm mapkubeapis {release.name}`" if is_gone else f"before the cluster moves on: {problem.help}",
    )


def _as_written(rule: ObjectRule, resource: Resource, cluster: Cluster) -> RuleResults:
    """Check the object at the apiVersion of its manifest.

    The server returns an object at any version, so the manifest's version is read from the field managers.
    """
    managers = list_at(resource.body, "metadata", "managedFields")
    writers = [manager for manager in managers if "f:spec" in map_at(manager, "fieldsV1")]
    # Prefer server-side apply: a manual edit or a controller's default leaves an entry that is never updated.
    appliers = [manager for manager in writers if text_at(manager, "operation") == "Apply"]
    writer = max(appliers or writers, key=lambda manager: text_at(manager, "time"), default=None)
    written = text_at(writer, "apiVersion") or resource.api_version
    return rule.check(replace(resource, body=resource.body | {"apiVersion": written}), cluster)
