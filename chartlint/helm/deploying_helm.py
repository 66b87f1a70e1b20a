"""How the Helm that deploys differs from the one that renders here: its functions, and the version that it reports."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from chartlint.flux.versions import helm_inside, newest_minor
from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.request import RenderRequest
from chartlint.model.catalog import read_facts
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import Target
from chartlint.template.syntax import parse

# No flag sets the first. The second has the same length, so every position in a template stays as it is.
_HELM_VERSION, STAND_IN = ".Capabilities.HelmVersion", ".Release.DeployingHelmVer"


@cache
def first_versions() -> dict[str, Version]:
    """The template functions that came after Helm 3.0."""
    added = read_facts("helm-functions.json")["added_in"]
    return {name: first for text, names in added.items() if (first := parse_version(text)) for name in names}


def without_flux(target: Target) -> Target:
    """For a render that Flux does not make. Its version then says nothing about Helm's."""
    is_embedded = target.flux and target.helm == helm_inside(target.flux)
    return replace(target, helm=None) if is_embedded else target


def missing_functions(chart: Chart, enabled: Collection[Keys], target: Target) -> Iterator[BuildError]:
    """Helm parses every template of every enabled chart, so a call in a branch that is never taken fails too."""
    if not (helm := _known_helm(target)):
        return
    lacking = [name for name, first in first_versions().items() if first.numbers[:2] > helm.numbers[:2]]
    pattern = re.compile("|".join(lacking).encode())
    for keys, owner in chart.tree() if lacking else ():
        for name, data in owner.files.items() if keys in enabled else ():
            is_parsed = name.startswith("templates/") and (not owner.is_library or "/_" in name)
            if is_parsed and pattern.search(data):
                yield from _calls(owner.source(name).text, helm_path(keys, name), lacking, helm)


def _calls(text: str, file: str, lacking: list[str], helm: Version) -> Iterator[BuildError]:
    for action in parse(text, file).actions:
        for function in (name for name in lacking if action.calls(name)):
            first = first_versions()[function]
            message = f"{function} came with Helm {first.major}.{first.minor}, and Helm {helm} deploys this"
            site = ChartLine(file, text.count("\n", 0, action.start) + 1)
            outcome = f'function "{function}" not defined'
            yield BuildError(BuildErrorKind.MISSING_FUNCTION, message, (site,), key=function, outcome=outcome)


def reported_version(target: Target) -> str:
    """What templates see. As a library, as in Flux, Helm knows only its minor version. Empty if it is unknown."""
    if not (helm := _known_helm(target)):
        return ""
    is_embedded = target.flux and helm == helm_inside(target.flux)
    return f"v{helm.major}.{helm.minor}" if is_embedded else f"v{helm}"


def _known_helm(target: Target) -> Version | None:
    """`3` or `4` may mean any minor, and a Flux that is newer than the tables has a newer Helm too."""
    helm, flux = target.helm, target.flux
    is_assumed = flux and flux.minor > newest_minor() and helm == helm_inside(flux)
    return helm if helm and (helm.minor or helm.patch) and not is_assumed else None


def with_version(request: RenderRequest, version: str) -> RenderRequest:
    """The same request, unless a template reads Helm's version."""

    def reading(chart: Chart) -> dict[str, bytes]:
        templates = ((name, data) for name, data in chart.files.items() if name.startswith("templates/"))
        return {name: data for name, data in templates if _HELM_VERSION.encode() in data}

    def rewritten(chart: Chart) -> Chart:
        edited = {
            name: data.replace(_HELM_VERSION.encode(), STAND_IN.encode()) for name, data in reading(chart).items()
        }
        return replace(chart, files={**chart.files, **edited})

    if not (version and any(reading(chart) for _, chart in request.chart.tree())):
        return request
    fields = f'"Version" {json.dumps(version)} "GitCommit" "" "GitTreeState" "" "GoVersion" {_HELM_VERSION}.GoVersion'
    prelude = f'{{{{ $_ := set .Release "{STAND_IN.rpartition(".")[2]}" (dict {fields}) }}}}'
    return replace(request, chart=request.chart.rewritten(rewritten), prelude=request.prelude + prelude)
