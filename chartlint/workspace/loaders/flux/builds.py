"""Turns a kustomize build into the manifest set that Flux applies."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chartlint.deployers.features import flux_has
from chartlint.deployers.flux_kustomization import is_skipped
from chartlint.documents.fragment import SourceSpan, fixed_span
from chartlint.flux.references import KUSTOMIZE_GROUP
from chartlint.flux.variables import Variables
from chartlint.flux.versions import is_flux_group
from chartlint.kube import apis
from chartlint.kustomize.builder import Build, Builder
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.patches import Patch, patches_of
from chartlint.kustomize.planner import REMOTE_BASE, BuildBlocker, PlanEntry, plan
from chartlint.kustomize.provenance import Provenance
from chartlint.kustomize.tree import FileTree, join, lies_in
from chartlint.model.data import KeyPath, as_text, dig, map_at, text_at
from chartlint.model.fix import Fix, Set
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import title_of
from chartlint.model.semver import Version
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.system.cache import Cache
from chartlint.workspace.files import Files
from chartlint.workspace.input import InputKind
from chartlint.workspace.loaders.flux.post_build import PostBuild
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject, span_below

_LEADING_FURTHER = (f"{KUSTOMIZE_GROUP}/v", "ArtifactGenerator", "valuesFile")


@dataclass(eq=False)
class Builds:
    builder: Builder
    files: Files
    flux_minor: int | None = None
    _done: dict[tuple[FileTree, str, str], Build | CheckFailedError] = field(default_factory=dict)

    def build(self, tree: FileTree, directory: str, edits: Edits | None) -> Build:
        key = (tree, directory, json.dumps(edits and [edits.fields, edits.ignore_missing_components, edits.by_flux]))
        if key not in self._done:
            try:
                self._done[key] = self.builder.build(tree, directory, edits)
            except CheckFailedError as error:
                self._done[key] = error
        if isinstance(result := self._done[key], CheckFailedError):
            raise result
        return result

    @property
    def failures(self) -> list[Unchecked]:
        """The failures of all builds so far, including those that only ran to find the clusters."""
        return [
            result.unchecked(self.files.shown(join(tree.prefix or ".", directory)))
            for (tree, directory, _), result in self._done.items()
            if isinstance(result, CheckFailedError)
        ]

    def applied(self, kustomization: SourceObject, tree: FileTree, directory: str, variables: Variables) -> ManifestSet:
        title, spec = title_of(kustomization.resource), map_at(kustomization.resource.body, "spec")
        build = self.build(tree, directory, replace(Edits.of(spec), merges_images=self._merges_images))
        provenance = Provenance(build, partial(span_below, kustomization, ("spec",)))
        # An unknown tool that fills in the Kustomization's name may also add a `postBuild`.
        is_open = is_unknown(title) and "postBuild" not in spec
        post_build = PostBuild(provenance, title, None if is_open else variables, self.flux_minor)
        built = self._manifest_set(post_build)
        errors = (*built.errors, *(error for obj in built.objects for error in _lacking_namespace(obj, title)))
        consequence = "which is not in the repository; fields that use them were not checked"
        unknown = [Unchecked(title, f"it takes variables from {name}, {consequence}") for name in variables.unreadable]
        objects = built.objects
        if common := map_at(spec, "commonMetadata"):
            objects = tuple(replace(obj, resource=obj.resource.with_metadata(common)) for obj in objects)
        return replace(built, objects=objects, errors=errors, unchecked=(*built.unchecked, *unknown))

    def outline(self, kustomization: SourceObject, tree: FileTree, directory: str) -> ManifestSet | None:
        """Only the files of a build, without running it. None if its objects may lead to more of the repository."""
        edits = Edits.of(map_at(kustomization.resource.body, "spec"))
        files = frozenset(tree.files[path] for path in plan(tree, directory, edits).files if path in tree.files)
        if any(word in self.files.source(file).text for file in files for word in _LEADING_FURTHER):
            return None
        built = join(tree.prefix, directory) if tree.prefix else ""
        return ManifestSet(title_of(kustomization.resource), files=files, is_complete=False, directory=built)

    @property
    def _merges_images(self) -> bool:
        return self.flux_minor is None or flux_has("merges-images", Version(2, self.flux_minor, 99))

    def plain(
        self, tree: FileTree, directory: str, edits: Edits | None = None, *, keep_variables: bool = False
    ) -> ManifestSet:
        """Builds a directory that no known Kustomization applies."""
        file = tree.kustomization_in(directory) or next(path for path in tree.files if lies_in(path, directory))
        start = SourceSpan.of_file(tree.source(file))
        provenance = Provenance(self.build(tree, directory, edits), partial(fixed_span, start))
        return self._manifest_set(PostBuild(provenance, start.source.file, Variables() if keep_variables else None))

    def for_applier(
        self, applier: str, tree: FileTree, directory: str, edits: Edits, span: Callable[[KeyPath], SourceSpan]
    ) -> ManifestSet:
        """Builds a directory for a deployer that substitutes no variables. `span` locates a field of its edits."""
        return self._manifest_set(PostBuild(Provenance(self.build(tree, directory, edits), span), applier, Variables()))

    def _manifest_set(self, post_build: PostBuild) -> ManifestSet:
        """kustomize saw an empty file in place of one that cannot be read, which is harmless only among `resources`."""
        build, manifest_set = post_build.provenance.build, _manifest_set_of(post_build, self.builder.cache)
        unreadable = self.files.unreadable(manifest_set.files)
        if not unreadable:
            return manifest_set
        unchecked = tuple(unreadable.values())
        resources = {build.tree.files[path] for path in build.plan.resources}
        if set(unreadable) <= resources and not any(blocker.is_certain for blocker in build.blockers):
            return replace(manifest_set, unchecked=(*manifest_set.unchecked, *unchecked), is_complete=False)
        cause = unchecked[0]
        blocked = Unchecked(manifest_set.subject, f"it cannot be built without {cause.subject}", kind=cause.kind)
        return replace(manifest_set, objects=(), errors=(), unchecked=(*unchecked, blocked), is_complete=False)


def location_of(blocker: BuildBlocker, provenance: Provenance) -> Location:
    return blocker.at if isinstance(blocker.at, Location) else provenance.of_entry(blocker.at).location


def stale_patches(provenance: Provenance, bodies_in: Callable[[frozenset[str]], list[Any]]) -> Iterator[BuildError]:
    patches = patches_of(provenance.build.tree, provenance.build.plan)
    for patch in patches:
        if patch.target and (missed := patch.missed_for_its_version(bodies_in(patch.scope))):
            key = "version" if patch.target.get("version") else "group"
            location = provenance.of_entry(PlanEntry(patch.entry.file, (*patch.entry.path, "target", key))).location
            wanted = "/".join(filter(None, (as_text(patch.target.get(part)) for part in ("group", "version"))))
            found = f"{missed.get('kind')} {as_text(dig(missed, 'metadata', 'name'))} is {missed.get('apiVersion')}"
            message = f"the patch is never applied: it is for {wanted}, and {found}"
            fix = _retargeting(patch, patches, missed, location)
            version = text_at(missed, "apiVersion")
            yield BuildError(BuildErrorKind.STALE_PATCH, message, (location,), api_version=version, fix=fix, key=wanted)


def _retargeting(patch: Patch, patches: list[Patch], missed: Any, version: Location) -> Fix | None:
    """Offers a fix only if the patch names one object, and no other patch targets the current version."""
    group, _, present = text_at(missed, "apiVersion").rpartition("/")
    is_taken = any(other.target == {**patch.target, "version": present} for other in patches)
    if patch.is_for_many or patch.target.get("group", group) != group or is_taken:
        return None
    return Fix(f"aim the patch at {present}", version, (Set((), present),), reaches_further=True)


def _manifest_set_of(post_build: PostBuild, cache: Cache) -> ManifestSet:
    subject, provenance = post_build.applier, post_build.provenance
    build = provenance.build
    finished = list(post_build.finish(build.outputs, cache))
    objects = tuple(built_object for built_object, _ in finished if not is_unknown(built_object.resource.kind))
    # One line, such as a patch, can reach many objects.
    all_errors = (error for _, object_errors in reversed(finished) for error in object_errors)
    errors = list({(error.kind, error.sites, error.value, error.condition): error for error in all_errors}.values())
    errors += stale_patches(provenance, lambda scope: [output.body for output in build.outputs if output.file in scope])
    unchecked = []
    for blocker in build.blockers:
        location = location_of(blocker, provenance)
        if blocker.is_certain:
            message = f"{subject} does not build: {blocker.message}"
            errors.append(BuildError(BuildErrorKind.BUILD, message, (location,), key=blocker.message))
        else:
            unchecked.append(Unchecked(str(location), blocker.message, kind=blocker.kind))
    if build.blockers and not build.outputs:
        is_invalid = any(blocker.is_certain for blocker in build.blockers)
        kind = UncheckedKind.INVALID if is_invalid else build.blockers[0].kind
        unchecked.append(Unchecked(subject, "it cannot be built here, so none of its objects was checked", kind=kind))
    files = frozenset(build.tree.files[path] for path in build.plan.files if path in build.tree.files)
    is_complete = not (build.blockers and (build.plan.is_partial or not objects)) and len(objects) == len(finished)
    directory = join(build.tree.prefix, build.plan.directory) if build.tree.prefix else ""
    manifest_set = ManifestSet(subject, objects, tuple(errors), tuple(unchecked), files, is_complete)
    remote = tuple(location_of(blocker, provenance) for blocker in build.blockers if blocker.message == REMOTE_BASE)
    manifest_set = replace(manifest_set, provenance=provenance if build.plan.charts else None)
    return replace(manifest_set, kind=InputKind.KUSTOMIZATION, directory=directory, remote_bases=remote)


def _lacking_namespace(obj: SourceObject, applier: str) -> Iterator[BuildError]:
    """Unlike kubectl, kustomize-controller has no default namespace."""
    resource = obj.resource
    if resource.namespace or is_skipped(resource):
        return
    api = apis.find(resource.api_version, resource.kind)
    if api.namespaced if api else is_flux_group(resource.group):
        message = f"{applier} cannot apply {resource}: it has no namespace"
        yield BuildError(BuildErrorKind.NO_NAMESPACE, message, (obj.span(("metadata", "name")).location,))
