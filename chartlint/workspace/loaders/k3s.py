"""A HelmChart of k3s or RKE2, rendered as its Job would."""

import base64
import binascii
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from chartlint.deployers.k3s import GROUP
from chartlint.documents.reader import read_all
from chartlint.documents.text import LimitError, YamlError
from chartlint.flux.references import Reference
from chartlint.flux.variables import entries_of
from chartlint.helm.chart import load_archive
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.query import ChartQuery
from chartlint.model.data import KeyPath, as_text, list_at, map_at, text_at
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Resource
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import has_placeholder, is_unknown
from chartlint.model.values import target_path
from chartlint.workspace.loaders.declared.chart import ChartSpec, PackagedChart, oci_query
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin, embedded_span
from chartlint.workspace.loaders.objects import ObjectIndex, SourceObject, span_below

_UNMANAGED = "helmcharts.helm.cattle.io/unmanaged"
_STABLE = "https://charts.helm.sh/stable"
_OVERRIDDEN = ("failurePolicy", "serverSide", "forceConflicts")  # by a HelmChartConfig
_WORDS = {"true": True, "false": False, "null": None}


def is_helm_chart(resource: Resource) -> bool:
    """Flux has a kind of the same name."""
    is_managed = _UNMANAGED not in resource.annotations
    return (resource.group, resource.kind) == (GROUP, "HelmChart") and is_managed


def is_config(resource: Resource) -> bool:
    return (resource.group, resource.kind) == (GROUP, "HelmChartConfig")


def config_of(chart: SourceObject, index: ObjectIndex) -> SourceObject | None:
    return index.find(Reference("HelmChartConfig", chart.resource.namespace, chart.resource.name))


def configured(chart: SourceObject, config: SourceObject | None) -> SourceObject:
    """The HelmChart with the settings that its HelmChartConfig overrides."""
    given = map_at(config.resource.body, "spec") if config else {}
    if not (overrides := {key: given[key] for key in _OVERRIDDEN if given.get(key) not in (None, "")}):
        return chart
    body = chart.resource.body
    return replace(chart, resource=replace(chart.resource, body=body | {"spec": map_at(body, "spec") | overrides}))


@dataclass(frozen=True, eq=False, kw_only=True)
class K3sRelease(DeclaredRelease):
    config: SourceObject | None
    index: ObjectIndex

    _cannot_start = "cannot be installed"

    @property
    def target_namespace(self) -> str:
        return text_at(self._spec, "targetNamespace") or self.source_object.resource.namespace

    @cached_property
    def chart(self) -> ChartSpec:
        name, repository = text_at(self._spec, "chart"), text_at(self._spec, "repo").rstrip("/")
        version, is_plain = as_text(self._spec.get("version")), self._spec.get("plainHTTP") is True
        spec = ChartSpec(self.source_object, ("spec",), name)
        if self._spec.get("chartContent"):
            return replace(spec, name_key="chartContent", version_keys=())
        if name.startswith("oci://"):
            wanted = oci_query(name, version, insecure=is_plain)
        elif "://" in name:
            return replace(spec, obstacle="its chart is given by a URL, which is never fetched")
        elif name and (repository or name.startswith("stable/")):
            wanted = ChartQuery(repository or _STABLE, name if repository else name.partition("/")[2], version or "*")
        else:
            return replace(spec, obstacle="it names no repository and chart")
        return replace(spec, name=wanted.name, wanted=wanted)

    @cached_property
    def values(self) -> ReleaseValues:
        values = ReleaseValues()
        for holder in filter(None, (self.source_object, self.config)):
            spec = map_at(holder.resource.body, "spec")
            _add_text(values, text_at(spec, "valuesContent"), holder, ("spec", "valuesContent"))
            if is_unknown(spec.get("values")):
                values.hide("its values")
            values.add(ValuesOrigin(map_at(spec, "values"), partial(span_below, holder, ("spec", "values")), holder))
            for reference, key in _secret_keys(holder.resource):
                secret = self.index.find(reference)
                if secret and (entry := entries_of(secret.resource).get(key)):
                    _add_text(values, entry.text, secret, entry.path)
                else:
                    values.hide(str(reference))
        for key, value in sorted(map_at(self._spec, "set").items()):
            if path := target_path(key):
                values.assign(path, _assigned(value), self.source_object, ("spec", "set", key))
        return values

    @property
    def _spec(self) -> dict[str, Any]:
        return map_at(self.source_object.resource.body, "spec")

    def _package(self) -> PackagedChart:
        if self.values.error or not (content := text_at(self._spec, "chartContent")):
            return super()._package()
        try:
            archive = base64.b64decode("".join(content.split()), validate=True)
        except (binascii.Error, ValueError):
            raise CannotRenderError("its chartContent is not base64", kind=UncheckedKind.UNKNOWN) from None
        chart = load_archive(archive, f"{self.release_name}.tgz")
        return PackagedChart(chart, chart)


def _secret_keys(holder: Resource) -> Iterator[tuple[Reference, str]]:
    for entry in list_at(holder.body, "spec", "valuesSecrets"):
        reference = Reference("Secret", holder.namespace, text_at(entry, "name"))
        yield from ((reference, as_text(key)) for key in list_at(entry, "keys"))


def _add_text(values: ReleaseValues, text: str, holder: SourceObject, at: KeyPath) -> None:
    """A text that does not parse is an error only if nothing in it is left to be filled in."""
    is_secret, cause = holder.resource.kind == "Secret", "is not a map"
    try:
        documents = [document.value for document in read_all(text) if document.value is not None]
    except YamlError as error:
        documents, cause = [text], "" if isinstance(error, LimitError) else f"is not valid YAML ({error.cause})"
    if all(isinstance(data, dict) for data in documents):
        for data in documents:
            values.add(ValuesOrigin(data, partial(embedded_span, holder, at), holder, is_secret))
    elif is_secret or is_unknown(text) or has_placeholder(text) or not cause:
        values.hide(str(holder.resource) if is_secret else "its valuesContent")
    else:
        values.fail(BuildError(BuildErrorKind.BUILD, f"its valuesContent {cause}", (holder.span(at).location,)))


def _assigned(value: Any) -> Any:
    """Only integers and three words go to `--set`. The rest go to `--set-string`, which still reads a list."""
    if not isinstance(value, str):
        return value
    if value.startswith("{") and value.endswith("}"):
        return [value[1:-1]]  # its commas are escaped
    return _WORDS.get(value.lower(), value.replace("\\,", ","))
