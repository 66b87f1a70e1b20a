"""A release of a helmfile, rendered as `helmfile sync` would."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from chartlint.deployers.helmfile import API_VERSION, Helmfile
from chartlint.documents.fragment import SourceSpan
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.query import ChartQuery
from chartlint.kustomize.tree import join
from chartlint.model.data import KeyPath, has, list_at, map_at, text_at
from chartlint.model.resource import Origin, Resource
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.input import BuildResult
from chartlint.workspace.loaders.declared.chart import (
    UNLESS_WRITTEN,
    ChartSpec,
    PackagedChart,
    chart_in,
    oci_query,
)
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin
from chartlint.workspace.loaders.helmfile.state import Entry, State
from chartlint.workspace.loaders.helmfile.values import HelmfileValues, arguments_of
from chartlint.workspace.loaders.node import Node
from chartlint.workspace.loaders.objects import DerivedObject

PIPE_IT = "pipe `helmfile template` to `chartlint check -`"
_LISTS = ("values", "valuesTemplate", "set", "setTemplate", "setString", "env", "needs", "hooks")
# With these, helmfile installs something other than what the chart renders.
_REWRITES = ("jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace", "postRenderer")
_OWN_FIELD = re.compile(r"\{\{-? *\.Release\.(Name|Namespace) *-?\}\}")
_ESCAPED = re.compile(r"\{\{ *`(.*?)` *\}\}")  # how a file that is a template too writes such an expression


def declaration_of(state: State, entry: Entry) -> DerivedObject:
    """The release with all that it gets from its templates and from `helmDefaults`."""
    own, nodes = entry.nodes[-1], dict[KeyPath, Node]()
    spec: dict[str, Any] = {}
    # Under the key `secrets` the names of those files would be taken for secrets, and masked.
    for layers in (state.defaults, entry):
        keys = {key for node in layers.nodes for key in map_at(node.value)}
        for key in keys - {*_LISTS, "secrets"}:
            if node := layers.get(key):
                spec[key], nodes["spec", key] = node.text if key == "version" else node.value, node
    for key in _LISTS:
        spec[key] = [node.value for node in entry.items(key)]
        nodes |= {("spec", key, index): node for index, node in enumerate(entry.items(key))}
    name = _expanded(entry.text("name"), {})
    namespace = _expanded(state.merged.text("namespace") or entry.text("namespace"), {"name": name})
    nodes[()] = entry.get("name") or own
    nodes["metadata", "namespace"] = state.merged.get("namespace") or entry.get("namespace") or nodes[()]
    metadata = {"name": name, "namespace": namespace}
    body = {"apiVersion": API_VERSION, "kind": Helmfile.kind, "metadata": metadata, "spec": dict(sorted(spec.items()))}
    return DerivedObject(
        Resource(body, Origin(own.file)), partial(_span, nodes), {node.file for node in state.merged.nodes}
    )


def _span(nodes: dict[KeyPath, Node], path: KeyPath) -> SourceSpan:
    depth = next(depth for depth in range(len(path), -1, -1) if path[:depth] in nodes)
    return nodes[path[:depth]].span(path[depth:] if depth else ())


@dataclass(frozen=True, eq=False, kw_only=True)
class HelmfileRelease(DeclaredRelease):
    source_object: DerivedObject
    state: State
    entry: Entry

    _cannot_start = "cannot be installed"

    @property
    def target_namespace(self) -> str:
        return self.source_object.resource.namespace

    @cached_property
    def chart(self) -> ChartSpec:
        written = self._expanded(
            self.state.merged.text("chart") or self.entry.text("chart") or self.entry.text("directory")
        )
        spec, tree = ChartSpec(self.source_object, ("spec",), written), self.files.tree
        path, (alias, _, name) = join(self.state.directory, written), written.partition("/")
        repository = next(
            (node.value for node in self.state.items("repositories") if (node / "name").text == alias), None
        )
        if is_unknown(written):
            return spec
        if written.startswith("oci://"):
            return self._remote(spec, oci_query(written, self._version, insecure=self._spec.get("plainHttp") is True))
        if "://" in written or "::" in written:
            return replace(spec, obstacle="its chart is given by a URL, which is never fetched")
        if chart_in(tree, path) or (not repository and (written.startswith((".", "/")) or tree.is_directory(path))):
            return self._local(replace(spec, name=path, tree=tree, condition_if_missing=UNLESS_WRITTEN))
        if not repository:
            return replace(spec, obstacle=f"the helmfile does not list the repository of its chart {written}")
        url = self._expanded(text_at(repository, "url")).rstrip("/")
        if repository.get("oci") is True:
            reference = f"oci://{url.removeprefix('oci://')}/{name}"
            return self._remote(spec, oci_query(reference, self._version, insecure=repository.get("plainHttp") is True))
        return self._remote(spec, ChartQuery(url, name, self._version or "*"))

    @property
    def values(self) -> ReleaseValues:
        return self._given.values

    @property
    def values_files(self) -> set[str]:
        return {*self._given.paths, *([self._lock_file] if self._lock_file in self.files.tree.files else [])}

    @property
    def hooks(self) -> list[Node]:
        return [*self.state.items("hooks"), *self.entry.items("hooks")]

    def build(self) -> BuildResult:
        built = super().build()
        unchecked = [Unchecked(self.subject, "its helmfile hooks are never run", kind=UncheckedKind.UNSUPPORTED)]
        return replace(built, unchecked=(*built.unchecked, *unchecked)) if self.hooks else built

    @property
    def _spec(self) -> dict[str, Any]:
        return map_at(self.source_object.resource.body, "spec")

    @cached_property
    def _given(self) -> HelmfileValues:
        return HelmfileValues(self.state, self.entry, self.source_object, self._expanded, self._is_ignored)

    @property
    def _version(self) -> str:
        return self._expanded(self.entry.text("version"))

    @property
    def _lock_file(self) -> str:
        if written := self.state.merged.text("lockFilePath"):
            return join(self.state.directory, written)
        return re.sub(r"(\.ya?ml)?(\.gotmpl)?$", ".lock", self.state.file, count=1)

    @property
    def _skips_schemas(self) -> bool:
        return self._spec.get("skipSchemaValidation") is True

    def _local(self, spec: ChartSpec) -> ChartSpec:
        if spec.local_path:
            return spec
        if self.files.tree.is_directory(spec.name):
            return replace(spec, obstacle="its chart is a directory of manifests, which helmfile turns into a chart")
        is_elsewhere = spec.name.startswith(("../", "/")) or self._is_ignored(join(spec.name, "Chart.yaml"))
        return replace(spec, obstacle=f"its chart {spec.name} is not in the repository") if is_elsewhere else spec

    def _remote(self, spec: ChartSpec, wanted: ChartQuery) -> ChartSpec:
        """The lock file decides among the versions that a range allows."""
        spec = replace(spec, name=wanted.name, wanted=wanted)
        documents = self.files.source(self._lock_file).documents if self._lock_file in self.files.tree.files else ()
        listed = (entry for document in documents for entry in list_at(document.value, "dependencies"))
        locked = (text_at(entry, "version") for entry in listed if text_at(entry, "name") == wanted.name)
        version = next(filter(spec.allows, locked), "") if spec.is_floating else ""
        return replace(spec, wanted=replace(wanted, version=version)) if version else spec

    def _package(self) -> PackagedChart:
        rewrites = [key for key in _REWRITES if self._spec.get(key)]
        rewrites += ["postRenderer" for node in arguments_of(self.state) if "--post-renderer" in node.text]
        if rewrites:
            raise CannotRenderError(f"it has {rewrites[0]}, which only helmfile applies", PIPE_IT)
        return super()._package()

    def _is_shared(self, origin: ValuesOrigin, path: KeyPath) -> bool:
        """A template gives its values to many charts alike, and so may a file."""
        inherited = [item for node in self.entry.nodes[:-1] for item in (node / "values").items]
        if not origin.file:
            return any(has(item.value, path) for item in inherited)
        name = origin.file.rpartition("/")[2]
        charts = {(node / "chart").text for node in self.state.items("releases") if name in str(node.value)}
        return len(charts) > 1 or any(name in item.text for item in inherited)

    def _expanded(self, text: str) -> str:
        return _expanded(text, self.source_object.resource.body["metadata"])

    def _is_ignored(self, file: str) -> bool:
        return self.tools.resolver.git.would_ignore(self.files.path_of(file), self.files.root)


def _expanded(text: str, metadata: dict[str, str]) -> str:
    """Fills in the release's own name and namespace. Any other expression is unknown."""
    text = _OWN_FIELD.sub(lambda found: metadata.get(found[1].lower(), UNKNOWN), _ESCAPED.sub(r"\1", text))
    return UNKNOWN if "{{" in text or "ref+" in text else text
