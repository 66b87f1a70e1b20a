"""An AppProject does not permit an Application's source or destination, or one of its objects."""

from collections.abc import Iterator

from chartlint.analysis.matching import possible_scopes
from chartlint.argocd.application import Application, is_application
from chartlint.argocd.project import Project
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule
from chartlint.model.unknown import has_placeholder, unknowns_in
from chartlint.model.wording import some


@rule("rbac/project-forbids", modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if release.declaration and is_application(release.declaration) and not release.project:
        yield from _of_missing_project(Application(release.declaration), cluster)
    if not (release.declaration and release.project):
        return
    application, project = Application(release.declaration), Project(release.project)
    if rejections := list(_of_application(application, project)):
        yield from rejections
        return
    applied = (obj for obj in release.resources if not deployer_of(release).skips(obj))
    problems = filter(None, (_of_object(obj, application, project, release, cluster) for obj in applied))
    yield from {problem.key: problem for problem in reversed(list(problems))}.values()


def _of_missing_project(application: Application, cluster: Cluster) -> Iterator[Problem]:
    """Many people create projects with another tool, so it counts only if the files define others."""
    name, defined = application.project, {project.name for project in cluster.list("AppProject")} - {"default"}
    if not defined or name in (*defined, "default") or unknowns_in([name, *defined]) or has_placeholder(name):
        return
    if not cluster.list("AppProject", name, Scope.ALL):
        yield Problem(
            Level.ERROR,
            f"{title_of(application.resource)} is never synced: there is no AppProject {name}",
            Field(application.resource, ("spec", "project")),
            outcome=f"Application referencing project {name} which does not exist",
            help=f"define it, or use one that is defined: {some(sorted(defined))}",
            conditions=("unless it is created elsewhere",),
        )


def _of_application(application: Application, project: Project) -> Iterator[Problem]:
    resource, name = application.resource, application.project
    for path in application.source_paths:
        if not project.permits_source(url := text_at(resource.body, *path, "repoURL")):
            yield Problem(
                Level.ERROR,
                f"{title_of(resource)} is never synced: {project.resource} does not permit {url}",
                Field(resource, (*path, "repoURL")),
                related=((Field(project.resource, ("spec", "sourceRepos")), "the repositories that it permits"),),
                outcome=f"application repo {url} is not permitted in project '{name}'",
                help="add the repository to the project's sourceRepos",
            )
    if not project.permits_destination(application.destination, application.namespace):
        place = f"the namespace {application.namespace}" if application.namespace else "a destination with no namespace"
        yield Problem(
            Level.ERROR,
            f"{title_of(resource)} is never synced: {project.resource} does not permit {place} "
            f"in {application.destination}",
            Field(resource, ("spec", "destination", "namespace")),
            related=((Field(project.resource, ("spec", "destinations")), "the destinations that it permits"),),
            outcome=f"do not match any of the allowed destinations in project '{name}'",
            help="add the cluster and the namespace to the project's destinations",
        )


def _of_object(
    resource: Resource, application: Application, project: Project, release: Release, cluster: Cluster
) -> Problem | None:
    """An object whose scope is unknown has to be forbidden in both scopes."""
    problems = [
        _in_scope(resource, application, project, is_namespaced=is_namespaced)
        for is_namespaced in possible_scopes(resource, release, cluster)
    ]
    return problems[0] if all(problems) else None


def _in_scope(resource: Resource, application: Application, project: Project, *, is_namespaced: bool) -> Problem | None:
    opening, name = f"{title_of(application.resource)} cannot sync {resource}: {project.resource}", application.project
    if key := project.list_that_forbids(resource, is_namespaced=is_namespaced):
        entry = f"{{group: '{resource.group}', kind: {resource.kind}}}"
        return Problem(
            Level.ERROR,
            f"{opening} does not permit the kind {resource.kind}",
            Field(resource),
            related=((Field(project.resource, ("spec", key)), f"its {key} decides"),),
            outcome=f"resource {resource.group}:{resource.kind} is not permitted in project {name}",
            help=f"add {entry} to the project's {key}" if "White" in key else f"take it out of the project's {key}",
            key=f"{application.resource} {resource.group} {resource.kind}",
        )
    namespace = resource.namespace
    if is_namespaced and namespace and not project.permits_destination(application.destination, namespace):
        return Problem(
            Level.ERROR,
            f"{opening} does not permit the namespace {namespace}",
            Field(resource, ("metadata", "namespace")),
            related=((Field(project.resource, ("spec", "destinations")), "the destinations that it permits"),),
            outcome=f"namespace {namespace} is not permitted in project '{name}'",
            help="add the namespace to the project's destinations",
            key=f"{application.resource} namespace {namespace}",
        )
    return None
