"""A chart's `crds/` directories, and the third-party APIs that its templates name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from chartlint.documents.reader import read_all
from chartlint.documents.text import LimitError, YamlError, decode
from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.errors import CannotRenderError
from chartlint.kube.crds import CustomApi
from chartlint.kube.objects import objects_in
from chartlint.kube.serving import is_third_party
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Origin, Resource, ResourceClass

_API = re.compile(rb'"((?:[a-z0-9-]++\.)++[a-z0-9]++/v\d+(?:(?:alpha|beta)\d+)?)(?:/([A-Z]\w*))?"')


@dataclass(frozen=True)
class CrdFile:
    keys: Keys
    resources: tuple[Resource, ...] = ()
    fault: BuildError | None = None


def crd_files(chart: Chart) -> list[CrdFile]:
    return [
        _read(keys, helm_path(keys, name), data)
        for keys, owner in chart.tree()
        for name, data in sorted(owner.files.items())
        if name.startswith("crds/") and name.lower().endswith((".yaml", ".yml", ".json"))
    ]


def resources_in(files: Iterable[CrdFile]) -> list[Resource]:
    return [resource for file in files for resource in file.resources]


def third_party_apis_named(chart: Chart) -> frozenset[CustomApi]:
    """The APIs that a guard such as `Has "monitoring.coreos.com/v1"` could test for."""
    templates = (
        data for _, owner in chart.tree() for name, data in owner.files.items() if name.startswith("templates/")
    )
    named = {
        (version.decode(), kind.decode() or "Unknown") for data in templates for version, kind in _API.findall(data)
    }
    return frozenset(CustomApi(version, kind, f"{kind.lower()}s") for version, kind in named if is_third_party(version))


def _read(keys: Keys, file: str, data: bytes) -> CrdFile:
    try:
        documents = read_all(decode(data))
    except LimitError as error:
        raise CannotRenderError(f"{file}:{error.line}: {error.cause}") from None
    except YamlError as error:
        return CrdFile(
            keys,
            fault=BuildError(BuildErrorKind.INVALID_CHART, f"{file}: {error.cause}", (ChartLine(file, error.line),)),
        )
    resources = (
        Resource(body, Origin(file, index, prefix), ResourceClass.CRD)
        for index, document in enumerate(documents)
        for prefix, body in objects_in(document.value)
    )
    return CrdFile(keys, tuple(resources))
