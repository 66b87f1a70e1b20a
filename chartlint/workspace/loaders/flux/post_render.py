"""What helm-controller does to a release's objects between Helm's render and its apply."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from chartlint.deployers.features import flux_has
from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.errors import CannotRenderError
from chartlint.kustomize.builder import Builder, BuildOutput
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.provenance import Provenance, with_secrets_masked
from chartlint.kustomize.tree import index_of, tree_of_objects
from chartlint.model.data import KeyPath, dig, has, list_at, map_at, text_at
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Origin, Resource, ResourceClass
from chartlint.model.semver import Version
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.workspace.loaders.declared.release import PostRenderer
from chartlint.workspace.loaders.flux.builds import location_of, stale_patches
from chartlint.workspace.loaders.objects import SourceObject, span_below


@dataclass(frozen=True)
class _PostRenderStep:
    before: Resource
    output: BuildOutput | None = None
    provenance: Provenance | None = None


@dataclass
class PostRender(PostRenderer):
    helm_release: SourceObject
    builder: Builder
    flux: Version | None
    _steps: dict[Resource, _PostRenderStep] = field(default_factory=dict)  # the step that produced each object
    _unmatched: set[BuildError] = field(default_factory=set)  # the errors of patches that found no object

    def run(self, rendered: tuple[Resource, ...]) -> tuple[tuple[Resource, ...], list[BuildError]]:
        release = HelmRelease(self.helm_release.resource)
        roles = {ResourceClass.ORDINARY, ResourceClass.HOOK} if self._takes_hooks(release) else {ResourceClass.ORDINARY}
        resources, errors = [resource for resource in rendered if resource.role in roles], []
        for index, renderer in enumerate(list_at(release.spec, "postRenderers")):
            if resources and (edits := Edits.of(map_at(renderer, "kustomize"))).fields:
                resources, more = self._kustomized(resources, edits, ("spec", "postRenderers", index, "kustomize"))
                errors += more
        if not release.is_legacy:
            resources = list(self._labelled(resources, release))
        results = {self.rendered_as(resource): resource for resource in resources}
        kept = (results.get(resource) if resource.role in roles else resource for resource in rendered)
        return tuple(filter(None, kept)), errors

    def own_errors(self) -> list[BuildError]:
        probe = Resource({"apiVersion": "example.com/v1", "kind": "Probe", "metadata": {"name": "probe"}}, Origin(""))
        try:
            return [error for error in self.run((probe,))[1] if error not in self._unmatched]
        except CannotRenderError:
            return []

    def rendered_as(self, resource: Resource) -> Resource:
        return self.rendered_as(self._steps[resource].before) if resource in self._steps else resource

    def location_of(self, resource: Resource, path: KeyPath) -> Location | None:
        step = self._steps.get(resource)
        if not step:
            return None
        if not has(resource.body, path) or dig(step.before.body, *path) == dig(resource.body, *path):
            return self.location_of(step.before, path)
        if step.output and step.provenance:
            settings = step.provenance.patched(step.output.body, step.before.body, "", path)
            span = next((setting.span for setting in settings), None) or step.provenance.edit(())
            return (with_secrets_masked(span, is_value=True) if resource.kind == "Secret" else span).location
        common = ("spec", "commonMetadata", *path[1:])
        is_common = len(path) > 2 and has(self.helm_release.resource.body, common)
        return self.helm_release.span(common).location if is_common else None

    def _takes_hooks(self, release: HelmRelease) -> bool:
        """Flux 2.8.0 to 2.8.5 had Helm 4's default; in 2.9 it is a setting."""
        if release.is_legacy or text_at(release.spec, "postRenderStrategy") == "nohooks":
            return False
        return not self.flux or flux_has("post-renders-hooks", self.flux)

    def _kustomized(
        self, resources: list[Resource], edits: Edits, path: KeyPath
    ) -> tuple[list[Resource], list[BuildError]]:
        bodies = [resource.body for resource in resources]
        build = self.builder.build(tree_of_objects(bodies), ".", edits)
        provenance = Provenance(build, partial(span_below, self.helm_release, path))
        errors = list(stale_patches(provenance, lambda _scope: bodies))
        for blocker in build.blockers:
            if not blocker.is_certain or isinstance(blocker.at, Location):
                raise CannotRenderError("its post-renderer cannot be run on what the chart renders", kind=blocker.kind)
            if is_unknown(blocker.message):
                raise CannotRenderError("its post-renderer needs an unknown value", kind=UncheckedKind.UNKNOWN)
            location = provenance.edit(()).location if blocker.at.file else location_of(blocker, provenance)
            errors.append(BuildError(BuildErrorKind.BUILD, f"its post-renderer fails: {blocker.message}", (location,)))
            if blocker.is_unmatched:
                self._unmatched.add(errors[-1])
        if build.blockers and not build.outputs:
            return resources, errors
        if not all(output.file in build.plan.resources for output in build.outputs):
            raise CannotRenderError("its post-renderer turns an object into another that cannot be traced")
        results = []
        for output in build.outputs:
            before = resources[index_of(output.file)]
            results.append(replace(before, body=output.body))
            self._steps[results[-1]] = _PostRenderStep(before, output, provenance)
        return results, errors

    def _labelled(self, resources: list[Resource], release: HelmRelease) -> Iterator[Resource]:
        own = {"name": release.resource.name, "namespace": release.resource.namespace}
        labels = {f"helm.toolkit.fluxcd.io/{key}": value for key, value in own.items() if value}
        for resource in resources:
            result = resource.with_metadata(map_at(release.spec, "commonMetadata")).with_metadata({"labels": labels})
            self._steps[result] = _PostRenderStep(resource)
            yield result
