"""Files of plain objects, and rendered manifests on standard input."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from chartlint.documents.reader import Document, read_all
from chartlint.documents.source import Source
from chartlint.documents.text import LimitError, YamlError, decode
from chartlint.helm.manifest import resources_of
from chartlint.kube import apis
from chartlint.kube.objects import objects_in
from chartlint.kube.serving import is_third_party
from chartlint.model.data import text_at
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.deployed.status import NAME_IT
from chartlint.workspace.input import BuildResult, InputKind
from chartlint.workspace.loaders.named_deployer import deployed_by
from chartlint.workspace.repository import read_file, read_or_empty

STDIN = "<stdin>"
_TYPE_KEYS = [re.compile(rf"""(?:^|[\r{{,])[ \t]*["']?{key}["']?[ \t]*:""", re.M) for key in ("apiVersion", "kind")]
_TEMPLATE_SYNTAX = re.compile(r"\{\{|\{%|<%|\$\{|\{[A-Z_]{2,}\}|^\s*#@", re.M)
# Config files of other programs that look like Kubernetes objects.
_NEVER_APPLIED = re.compile(r"(^|\.)(config\.k8s\.io|kubeadm\.k8s\.io|config\.kubernetes\.io)$")


def _always() -> bool:
    return True


@dataclass(frozen=True)
class ManifestFile:
    subject: str
    path: Path
    boundary: Path
    named: bool = False  # given on the command line, so it is expected to contain objects
    is_deployed: Callable[[], bool] = field(default=_always, compare=False)  # asked late, as it reads other files
    variant: str = ""

    def build(self) -> BuildResult:
        try:
            data = read_file(self.path, self.boundary)
        except OSError as error:
            kind = UncheckedKind.FILE if error.errno else UncheckedKind.UNSUPPORTED
            return _unchecked_file(self.subject, f"it cannot be read: {error.strerror}", kind=kind)
        if self.path.name.lower() in ("chart.yaml", "chart.yml") and (self.path.parent / "templates").is_dir():
            reason = "Helm needs this file to be named Chart.yaml"
            return _unchecked_file(self.subject, reason, "rename it")
        source = Source.of(self.subject, data)
        if not self.named and not may_hold_objects(source.text):
            return BuildResult(InputKind.NOTHING, Release(self.subject), partial(_locate, source))
        try:
            documents = read_all(decode(data))
        except YamlError as error:
            if _TEMPLATE_SYNTAX.search(source.text):
                remedy = "pipe its output to `check -`"
                return _unchecked_file(self.subject, "it is a template of some other tool", remedy)
            return _invalid_yaml(InputKind.MANIFESTS, source, error)
        resources = tuple(filter(_is_for_a_cluster, plain_objects(documents, self.subject)))
        if self.named and not resources:
            return _unchecked_file(self.subject, "it holds no Kubernetes object", kind=UncheckedKind.NOT_DEPLOYED)
        release = Release(self.subject, resources=resources)
        return BuildResult(InputKind.MANIFESTS if resources else InputKind.NOTHING, release, partial(_locate, source))

    def may_hold(self, kind: str) -> bool:
        """A file that may not be deployed adds no objects to the cluster."""
        return kind in Source.of("", read_or_empty(self.path, self.boundary)).text and self.is_deployed()


@dataclass(frozen=True)
class RenderedInput:
    """The output of `helm template` or the like: one release, with its hooks and without its chart."""

    data: bytes
    namespace: str
    installer: str
    deployer: str = ""
    subject: str = STDIN
    variant: str = ""

    def build(self) -> BuildResult:
        source = Source.of(STDIN, self.data)
        try:
            documents = read_all(decode(self.data))
        except YamlError as error:
            return _invalid_yaml(InputKind.RENDERED, source, error)
        resources = tuple(
            resource
            for index, document in enumerate(documents)
            for resource in resources_of(document.value, STDIN, index, document.written_keys)
        )
        if not resources:
            return _unchecked_file(STDIN, "it holds no Kubernetes object", kind=UncheckedKind.NO_INPUT)
        release = Release(STDIN, "", self.namespace, resources, rendered=True, installer=self.installer)
        return BuildResult(InputKind.RENDERED, deployed_by(self.deployer, release), partial(_locate, source))


@dataclass(frozen=True)
class NotDeployed:
    """A file or chart that is only listed as not checked."""

    subject: str
    config_path: str  # its path for matching config patterns; a directory's path ends in `/`
    reason: str
    variant: str = ""

    def build(self) -> BuildResult:
        return _unchecked_file(self.subject, self.reason, NAME_IT, UncheckedKind.NOT_DEPLOYED)


def may_hold_objects(text: str) -> bool:
    """Whether the text has `apiVersion` and `kind` keys. Much faster than parsing it."""
    return all(key.search(text) for key in _TYPE_KEYS)


def plain_objects(documents: Sequence[Document], file: str) -> Iterator[Resource]:
    for index, document in enumerate(documents):
        for prefix, body in objects_in(document.value):
            yield Resource(body, Origin(file, index, prefix))


def _is_for_a_cluster(resource: Resource) -> bool:
    """Whether this is a Kubernetes object. Other files, such as kubeconfigs and Skaffold's, have a `kind` too."""
    is_named = resource.name or text_at(resource.body, "metadata", "generateName")
    if not (resource.kind and is_named) or _NEVER_APPLIED.search(resource.group):
        return False
    if resource.group and (is_third_party(resource.api_version) or apis.is_builtin_group(resource.group)):
        return True
    return bool(re.fullmatch(r"([a-z]+/)?v\d+((alpha|beta)\d+)?", resource.api_version) and apis.of_kind(resource.kind))


def _invalid_yaml(kind: InputKind, source: Source, error: YamlError) -> BuildResult:
    if isinstance(error, LimitError):
        return _unchecked_file(source.file, f"line {error.line}: {error.cause}")
    build_error = BuildError(BuildErrorKind.INVALID_MANIFEST, error.cause, (source.syntax_error(error),))
    return BuildResult(kind, Release(source.file, errors=(build_error,)), partial(_locate, source))


def _unchecked_file(
    file: str, reason: str, remedy: str = "", kind: UncheckedKind = UncheckedKind.UNSUPPORTED
) -> BuildResult:
    return BuildResult(InputKind.NOTHING, Release(file), unchecked=(Unchecked(file, reason, remedy, kind=kind),))


def _locate(source: Source, pointers: Sequence[Pointer]) -> list[Trace]:
    def location(pointer: Pointer) -> Location:
        if isinstance(pointer, Field):
            return source.field((*pointer.resource.origin.prefix, *pointer.path), pointer.resource.origin.document)
        return pointer if isinstance(pointer, Location) else source.line(1)

    return [Trace(location(pointer)) for pointer in pointers]
