"""Argo CD's objects in the output of a chart."""

from dataclasses import replace
from functools import partial

from chartlint.argocd.application import CHART_OF_APPLICATIONS, GROUP, SECRET_TYPE, secret_type
from chartlint.documents.fragment import SourceSpan
from chartlint.kustomize.tree import join
from chartlint.model.data import KeyPath, leaves
from chartlint.model.pointer import Field
from chartlint.model.resource import Origin, Resource
from chartlint.workspace.loaders.argocd.release import ApplicationRelease
from chartlint.workspace.loaders.objects import DerivedObject


def may_render_applications(release: ApplicationRelease) -> bool:
    """With hidden values, what it renders would be a guess."""
    if release.values.hidden:
        return False
    if release.chart.name == CHART_OF_APPLICATIONS or f"{GROUP}/" in str(release.values.data.get("extraObjects")):
        return True
    return any(map(release.files.may_render_applications, release.chart_directories))


def may_render_secrets(release: ApplicationRelease) -> bool:
    """Those that register clusters or repositories. Argo CD's own chart makes them of `clusterCredentials`."""
    files, values = release.files, release.values
    templates = (file for chart in release.chart_directories for file in files.templates_of(chart))
    is_configured = any("clusterCredentials" in path[:-1] for path, _ in leaves(values.data))
    return not values.hidden and (is_configured or any(SECRET_TYPE in files.source(file).text for file in templates))


def rendered_by(release: ApplicationRelease) -> list[DerivedObject] | None:
    """None if the chart does not render."""
    built = release.build()
    if not built.release.rendered:
        return None
    objects, chart = [], release.chart.local_path
    inputs = release.source_object.files | release.values_files | ({join(chart, "values.yaml")} if chart else set())
    for resource in (resource for resource in built.release.resources if _is_for_argocd(resource)):
        file = join(chart, resource.origin.file) if chart else release.source_object.resource.origin.file
        span = partial(_traced, release, resource.origin)
        objects.append(
            DerivedObject(replace(resource, origin=Origin(file)), span, inputs | {file}, frozenset(built.secrets))
        )
    return objects


def _is_for_argocd(resource: Resource) -> bool:
    return resource.group == GROUP or bool(secret_type(resource))


def _traced(release: ApplicationRelease, origin: Origin, path: KeyPath) -> SourceSpan:
    """The line of the template. For a remote chart, the value that sets the field."""
    built = release.build()
    resource = next(resource for resource in built.release.resources if resource.origin == origin)
    (trace,) = built.locate([Field(resource, path)])
    return SourceSpan.at(trace.chosen_at or trace.location)
