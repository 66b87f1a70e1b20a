"""What an Application applies from a kustomization, or from a directory of plain manifests."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from chartlint.argocd.globs import matches
from chartlint.documents.fragment import SourceSpan
from chartlint.helm.errors import CannotRenderError
from chartlint.kube import apis
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.tree import FileTree, join, lies_in
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at, with_texts
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.input import InputKind
from chartlint.workspace.loaders.argocd.source import ApplicationSource, Tool
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.top_level import read_loose
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject, try_build

_SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet")
_SKIP_MARK = "+argocd:skip-file-rendering"
_AS_IN_A_KUSTOMIZATION = ("namespace", "namePrefix", "nameSuffix", "components", "patches")
_BY_PLUGIN = "a plugin builds it, and plugins are never run"
_NO_PATH = "app path does not exist"


def manifests_of(source: ApplicationSource, builds: Builds) -> ManifestSet:
    built = try_build(source.subject, _build, source, builds)
    namespace = source.application.namespace
    return replace(
        built,
        subject=source.subject,
        objects=tuple(_in_namespace(obj, namespace) for obj in built.objects),
        files=built.files | {override.file for override in source.overrides},
        kind=InputKind.KUSTOMIZATION,
        declaration=source.holder,
        path_key=(*source.prefix, "path"),
        store=builds.files,
    )


def _build(source: ApplicationSource, builds: Builds) -> ManifestSet:
    if source.url.startswith("oci://"):
        return _unchecked(source, "its source is an OCI artifact", UncheckedKind.EXTERNAL)
    if source.chart_name:
        return _unchecked(source, _BY_PLUGIN, UncheckedKind.UNSUPPORTED)
    try:
        tree = source.files()
    except CannotRenderError as error:
        if source.repositories.may_be_meant_for(source.url, source.path):
            return _failed(source, "does not exist", "if its repoURL is this repository")
        return ManifestSet("", unchecked=(error.unchecked(source.subject),), is_complete=False)
    if not tree.is_directory(source.real_path):
        absence = tree.absence(source.path)
        cause = "is a file, not a directory" if source.path in tree.files else absence.reason
        if absence.is_certain:
            return _failed(source, cause)
        return _unchecked(source, f"its path {source.path} {cause} here", UncheckedKind.EXTERNAL)
    if source.tool is Tool.DIRECTORY:
        return _directory(source, tree, builds)
    if source.tool is Tool.PLUGIN:
        return _unchecked(source, _BY_PLUGIN, UncheckedKind.UNSUPPORTED)
    if not tree.kustomization_in(source.real_path):
        return _failed(source, "has no kustomization.yaml", outcome="")
    return builds.for_applier(source.subject, tree, source.real_path, _edits(source), partial(_edit_span, source))


def _directory(source: ApplicationSource, tree: FileTree, builds: Builds) -> ManifestSet:
    paths = list(_manifest_files(source, tree))
    parts = [read_loose(tree.files[path], builds.files) for path in paths if not path.endswith(".jsonnet")]
    reason = "it is Jsonnet, which is never evaluated"
    unchecked = [entry for part in parts for entry in part.unchecked if entry.kind is not UncheckedKind.NOT_DEPLOYED]
    unchecked += (
        Unchecked(tree.source(path).file, reason, kind=UncheckedKind.UNSUPPORTED)
        for path in paths
        if path.endswith(".jsonnet")
    )
    errors = tuple(error for part in parts for error in part.errors)
    objects = tuple(obj for part in parts for obj in part.objects)
    files, directory = frozenset(tree.files[path] for path in paths), join(tree.prefix or ".", source.path)
    return ManifestSet("", objects, errors, tuple(unchecked), files, not (errors or unchecked), directory=directory)


def _manifest_files(source: ApplicationSource, tree: FileTree) -> Iterator[str]:
    settings, directory = map_at(source.fields, "directory"), source.real_path
    include, exclude = text_at(settings, "include") or "*", text_at(settings, "exclude")
    below = (path for path in tree.files if lies_in(path, directory))
    for path in sorted(below) if settings.get("recurse") is True else tree.children(directory):
        name = path if directory == "." else path[len(directory) + 1 :]
        is_listed = path in tree.files and path.endswith(_SUFFIXES) and matches(include, name)
        if is_listed and not matches(exclude, name) and _SKIP_MARK not in tree.source(path).text:
            yield path


def _edits(source: ApplicationSource) -> Edits:
    given = map_at(source.fields, "kustomize")
    fields = {key: given[key] for key in _AS_IN_A_KUSTOMIZATION if given.get(key)}
    fields["images"] = [_image(source.expanded(as_text(image))) for image in list_at(given, "images")]
    fields["replicas"] = [_replicas(entry) for entry in list_at(given, "replicas")]
    labels, annotations = with_texts(map_at(given, "commonLabels"), source.expanded), map_at(given, "commonAnnotations")
    if given.get("labelWithoutSelector") is True:
        fields["labels"] = [{"pairs": labels, "includeTemplates": given.get("labelIncludeTemplates") is True}]
    else:
        fields["commonLabels"] = labels
    is_expanded = given.get("commonAnnotationsEnvsubst") is True
    fields["commonAnnotations"] = with_texts(annotations, source.expanded) if is_expanded else annotations
    fields = {key: value for key, value in fields.items() if value}
    return Edits(fields, given.get("ignoreMissingComponents") is True, merges_images=False, by_flux=False)


def _image(written: str) -> dict[str, str]:
    """From the argument of `kustomize edit set image`: `[OLD=]NAME[:TAG][@DIGEST]`."""
    old, _, new = written.rpartition("=")
    new, _, digest = new.partition("@")
    name, colon, tag = new.rpartition(":")
    if not colon or "/" in tag:
        name, tag = new, ""
    return {"name": old or name, "newName": name if old else "", "newTag": tag, "digest": digest}


def _replicas(entry: Any) -> dict[str, Any]:
    count = as_text(dig(entry, "count"))
    return {"name": text_at(entry, "name"), "count": int(count) if count.isdecimal() else count}


def _edit_span(source: ApplicationSource, path: KeyPath) -> SourceSpan:
    return source.span(("kustomize", *("namespace" if step == "targetNamespace" else step for step in path)))


def _in_namespace(obj: SourceObject, namespace: str) -> SourceObject:
    """Only for kinds that are known to be namespaced. An object with no namespace counts as being in any."""
    resource = obj.resource
    api = apis.find(resource.api_version, resource.kind)
    if resource.namespace or not (namespace and api and api.namespaced):
        return obj
    metadata = map_at(resource.body, "metadata") | {"namespace": namespace}
    return replace(obj, resource=replace(resource, body=resource.body | {"metadata": metadata}))


def _failed(source: ApplicationSource, cause: str, condition: str = "", outcome: str = _NO_PATH) -> ManifestSet:
    message = f"{source.subject} cannot be built: its path {source.path} {cause}"
    sites = (source.span(("path",)).location,)
    error = BuildError(BuildErrorKind.MISSING_PATH, message, sites, condition=condition, outcome=outcome)
    return ManifestSet("", errors=(error,), is_complete=False, directory=source.path)


def _unchecked(source: ApplicationSource, reason: str, kind: UncheckedKind) -> ManifestSet:
    return ManifestSet("", unchecked=(Unchecked(source.subject, reason, kind=kind),), is_complete=False)
