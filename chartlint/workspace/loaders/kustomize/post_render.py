"""What the kustomizations around a `helmCharts` entry do to its objects.

The whole build is run again, with the chart's objects as files in the place where kustomize would generate them.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from chartlint.helm.errors import CannotRenderError
from chartlint.kustomize.builder import Builder, BuildOutput
from chartlint.kustomize.planner import BuildBlocker, HelmChart
from chartlint.kustomize.provenance import Provenance
from chartlint.kustomize.tree import index_of, with_objects
from chartlint.model.data import KeyPath, dig, has, map_at
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Resource, ResourceClass
from chartlint.workspace.loaders.declared.release import PostRenderer
from chartlint.workspace.loaders.flux.builds import location_of, stale_patches

# From 5.8 on kustomize leaves the namespace of an object with this mark to Helm.
_FROM_HELM = "internal.config.kubernetes.io/helm-generated"


@dataclass
class Kustomized(PostRenderer):
    chart: HelmChart
    rest: Provenance  # of the build without any chart
    builder: Builder
    condition: str  # of a failed build
    _steps: dict[Resource, tuple[Resource, BuildOutput, Provenance]] = field(default_factory=dict)

    def run(self, rendered: tuple[Resource, ...]) -> tuple[tuple[Resource, ...], list[BuildError]]:
        if not (printed := list(filter(self._is_printed, rendered))):
            return (), []
        rest, directory = self.rest.build, self.chart.output_directory
        bodies = [resource.with_metadata({"annotations": {_FROM_HELM: "true"}}).body for resource in printed]
        tree = with_objects(rest.tree, rest.plan.files, directory, bodies)
        build = self.builder.build(tree, rest.plan.directory, rest.edits)
        provenance, known = Provenance(build, self.rest.edit), {blocker.at for blocker in rest.blockers}
        errors = [self._error(blocker, provenance) for blocker in build.blockers if blocker.at not in known]
        if build.blockers and not build.outputs:
            if not errors:
                raise CannotRenderError("its kustomization does not build", kind=build.blockers[0].kind)
            return tuple(printed), errors
        outputs = [output for output in build.outputs if output.file.startswith(f"{directory}/")]
        errors += stale_patches(provenance, lambda scope: [obj.body for obj in build.outputs if obj.file in scope])
        results = []
        for output in sorted(outputs, key=lambda output: index_of(output.file)):
            before = printed[index_of(output.file)]
            results.append(replace(before, body=_without_mark(output.body)))
            self._steps[results[-1]] = (before, output, provenance)
        return tuple(results), errors

    def rendered_as(self, resource: Resource) -> Resource:
        return self._steps[resource][0] if resource in self._steps else resource

    def location_of(self, resource: Resource, path: KeyPath) -> Location | None:
        if resource not in self._steps:
            return None
        before, output, provenance = self._steps[resource]
        if not has(resource.body, path) or dig(before.body, *path) == dig(resource.body, *path):
            return None
        location = provenance.of_field(output, path).location
        return None if location.file == output.file else location

    def _is_printed(self, resource: Resource) -> bool:
        settings = self.chart.settings
        if resource.role is ResourceClass.CRD:
            return settings.get("includeCRDs") is True
        is_skipped_test = settings.get("skipTests") is True and "test" in resource.hook_events
        return not (is_skipped_test or (resource.hook_events and settings.get("skipHooks") is True))

    def _error(self, blocker: BuildBlocker, provenance: Provenance) -> BuildError:
        location = location_of(blocker, provenance)
        if not blocker.is_certain or location.file.startswith(self.chart.output_directory):
            raise CannotRenderError(f"its kustomization cannot be built here: {blocker.message}", kind=blocker.kind)
        message = f"its kustomization does not build: {blocker.message}"
        return BuildError(BuildErrorKind.BUILD, message, (location,), condition=self.condition)


def _without_mark(built: dict[str, Any]) -> dict[str, Any]:
    """An older kustomize does not know the mark, and so leaves it."""
    metadata = map_at(built, "metadata")
    if _FROM_HELM not in map_at(metadata, "annotations"):
        return built
    annotations = {key: value for key, value in metadata["annotations"].items() if key != _FROM_HELM}
    others = {key: value for key, value in metadata.items() if key != "annotations"}
    return built | {"metadata": others | ({"annotations": annotations} if annotations else {})}
