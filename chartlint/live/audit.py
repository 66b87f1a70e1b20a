"""Runs the rules on everything in a cluster. Nothing is written to the cluster."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from chartlint.config.versions import Versions, in_order
from chartlint.engine.merge import merge
from chartlint.engine.rules import TaskResult
from chartlint.flux.versions import helm_inside, is_flux_group
from chartlint.live.api import Api, ApiError
from chartlint.live.audit_items import AuditItem, AuditItems
from chartlint.live.checking import RuleRun, check_live, run_rule
from chartlint.live.cluster import LiveCluster
from chartlint.live.inventory import Inventory
from chartlint.live.listing import Lister
from chartlint.model.cluster import Answer
from chartlint.model.data import list_at, map_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.facts import ExtraFacts
from chartlint.model.finding import Report
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, Rule, Trait
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.input import InputKind

_NO_RELEASES = Unchecked(
    "the cluster", "no Helm release and no HelmRelease was found in it", kind=UncheckedKind.NOT_DEPLOYED
)


def audit(
    api: Api,
    rules: Sequence[Rule],
    versions: Versions,
    namespaces: Sequence[str],
    flux_namespace: str,
    facts: ExtraFacts,
) -> Report:
    """`versions` are the versions to plan for. Any that it does not set are read from the cluster."""
    inventory = Inventory(api, flux_namespace, facts=facts)
    try:
        inventory.load()
    except ApiError as error:
        raise ChartlintError(f"the cluster cannot be read: {error}") from None
    existing = sorted(namespace.name for namespace in inventory.informers["Namespace"].objects())
    if absent := [name for name in namespaces if existing and name not in existing]:
        raise ChartlintError(f"the cluster has no namespace {absent[0]}")
    lister, has_releases = Lister(api, namespaces, existing), False
    checked: dict[Target, list[TaskResult]] = {target: [] for target in _targets(inventory.target, versions)}
    try:
        for item in AuditItems(lister, inventory):
            has_releases |= item.is_release
            for target, task_results in checked.items():
                task_results.append(_check(item, rules, target))
            if item.session.outage:
                lister.unchecked.append(_failure(item.label, item.session.outage))
                api.get("/version")  # stop if the server is still down, or each further release would wait for it too
    except ApiError as error:
        lister.unchecked.append(_failure("the rest of the cluster", str(error)))
    if not (has_releases or lister.unchecked):
        lister.unchecked.append(_NO_RELEASES)
    for task_results in checked.values():
        task_results.append(TaskResult("", "", "", InputKind.NOTHING, unchecked=lister.unchecked))
    return replace(merge(checked, Path.cwd()), is_live=True)


def _failure(subject: str, reason: str) -> Unchecked:
    return Unchecked(subject, reason, "run it again", kind=UncheckedKind.NETWORK)


def _targets(own: Target, versions: Versions) -> tuple[Target, ...]:
    planned = (replace(target, flux=target.flux or own.flux) for target in versions.targets())
    return in_order(
        replace(own, flux=target.flux, helm=target.helm) if target.assumed else target for target in planned
    )


def _check(item: AuditItem, rules: Sequence[Rule], target: Target) -> TaskResult:
    if item.release.helm_release and target.flux and not target.helm:
        target = replace(target, helm=helm_inside(target.flux))
    cluster = LiveCluster(item.session, target, item.release, is_settled=True)
    task_result = check_live(filter(item.selects, rules), cluster, partial(_run_in_audit, cluster))
    return replace(task_result, subject=item.label, kind=InputKind.RELEASE if item.is_release else InputKind.NOTHING)


def _run_in_audit(cluster: LiveCluster, rule: Rule, subject: Resource | Release) -> RuleRun:
    """Rules assume that objects are about to be applied. In an audit they are applied already."""
    is_about_apis, is_stored = Trait.UNSERVED_API in rule.traits, cluster.subject.rendered
    if is_about_apis and not is_stored and isinstance(subject, Resource):
        subject = _at_applied_version(subject)
    run = run_rule(rule, subject, cluster)
    if run.was_forbidden:
        return RuleRun(unchecked=[Unchecked(rule.id, "it needs objects that you may not read")])
    if is_about_apis and is_stored:
        run.problems = [_for_stored_object(problem, cluster) for problem in run.problems]
    return run


def _for_stored_object(problem: Problem, cluster: LiveCluster) -> Problem:
    """Helm reads the stored manifest before an upgrade or an uninstall, and fails on an API that is not served."""
    if not (
        problem.is_certain and isinstance(problem.at, Field) and problem.at.resource.role is ResourceClass.ORDINARY
    ):
        return problem
    resource, release, target = problem.at.resource, cluster.subject, cluster.target
    server = f"Flux 2.{target.flux.minor}" if target.flux and is_flux_group(resource.group) else target
    is_gone = cluster.session.endpoint(resource.api_version, resource.kind) is Answer.NO
    return replace(
        problem,
        message=f"{release.label} can be neither upgraded nor uninstalled on {server}, "
        f"which does not serve its stored {resource} in {resource.api_version}",
        outcome="unable to build kubernetes objects from current release manifest",
        help=f"run `helm mapkubeapis {release.name}`" if is_gone else problem.help,
    )


def _at_applied_version(resource: Resource) -> Resource:
    """The server returns an object at any version, so the manifest's version is read from the field managers."""
    managers = list_at(resource.body, "metadata", "managedFields")
    writers = [manager for manager in managers if "f:spec" in map_at(manager, "fieldsV1")]
    # Prefer server-side apply: a manual edit or a controller's default leaves an entry that is never updated.
    appliers = [manager for manager in writers if text_at(manager, "operation") == "Apply"]
    writer = max(appliers or writers, key=lambda manager: text_at(manager, "time"), default=None)
    return replace(resource, body=resource.body | {"apiVersion": text_at(writer, "apiVersion") or resource.api_version})
