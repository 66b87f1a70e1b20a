"""What `helm lint` fails although Helm installs the chart."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from chartlint.analysis.chart_files import file_of
from chartlint.documents.source import Source, extent
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, as_text, children, dig, dotted, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.location import Location
from chartlint.model.release import BuildErrorKind, ChartSource, Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule

_TEMPLATE_SUFFIXES = (".yaml", ".yml", ".tpl", ".txt")
_OTHER_KIND = re.compile(rb"^kind: *+(?![\"']?CustomResourceDefinition)", re.M)  # spares parsing large CRDs
# Each is looser than Helm's own test, so that what fails it fails there too.
_URL_WITH_SCHEME = re.compile(r"[a-zA-Z][-+.\w]*:(?!//[^/?#]* )[^\n]*")
_WEB_ADDRESS = re.compile(r"(?![.@])\S{4,}")
_EMAIL = re.compile(r'(".*"|[^@\s<>(),;]+)@[^@\s<>(),;]+\.[^@\s<>(),;]+')


@rule("chart/lint-fails", needs={Requirement.CHART}, modes=FILES_ONLY, traits=Trait.AS_WRITTEN)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    if not (chart := release.source()) or release.errors_of(BuildErrorKind.INVALID_CHART):
        return
    source = file_of(chart, "Chart.yaml")
    if source.documents:
        yield from _types(source)
        yield from _api_version(source)
        yield from _addresses(source)
    yield from _files(chart)
    yield from _crds(chart)


def _types(source: Source) -> Iterator[Problem]:
    document = source.documents[0]
    for key in ("version", "appVersion"):
        if isinstance(value := document.value.get(key, ""), str):
            continue
        start, end = extent(document, (key,))
        written, read = source.text[start:end].rpartition(" ")[2], as_text(value)  # without an anchor or a tag
        if value is None:
            message, advice = f"{key} is empty", "set it, or remove the key"
        else:
            effect = "" if read == written else f", which Helm reads as {read}"
            message, advice = f"{key} is {written} without quotes{effect}", f'write {key}: "{written}"'
        yield _problem(message, source.field((key,)), f"{key} should be of type string", advice, key)


def _api_version(source: Source) -> Iterator[Problem]:
    metadata = source.documents[0].value
    api_version = as_text(_field(metadata, "apiVersion"))
    if api_version not in ("v1", "v2"):
        message = f"apiVersion is {api_version or 'missing'}"
        advice = "write apiVersion: v2, or v1 for a chart with a requirements.yaml"
        yield _problem(message, source.field(("apiVersion",)), 'The value must be either "v1" or "v2"', advice, "api")
    elif api_version == "v1":
        for key in ("type", "dependencies"):
            if _field(metadata, key):
                message, outcome = f"{key} needs apiVersion v2, and the chart has v1", "valid in apiVersion 'v2'"
                yield _problem(message, source.field((key,)), outcome, "write apiVersion: v2", key)


def _addresses(source: Source) -> Iterator[Problem]:
    metadata = source.documents[0].value

    def invalid(path: KeyPath, noun: str, outcome: str, example: str) -> Problem:
        return _problem(
            f"{dotted(path)} is not {noun}", source.field(path), outcome, f"write it like {example}", dotted(path)
        )

    url = "https://example.com/web"
    if (icon := as_text(metadata.get("icon"))) and not _URL_WITH_SCHEME.fullmatch(icon.strip("\n")):
        yield invalid(("icon",), "an absolute URL", "invalid icon URL", f"{url}.png")
    for index, address in children(list_at(metadata, "sources")):
        if not _URL_WITH_SCHEME.fullmatch(as_text(address).strip("\n")):
            yield invalid(("sources", index), "an absolute URL", "invalid source URL", url)
    for index, maintainer in children(list_at(metadata, "maintainers")):
        at: KeyPath = ("maintainers", index)
        if not as_text(_field(maintainer, "name")):
            outcome = "each maintainer requires a name"
            yield _problem(f"{dotted(at)} has no name", source.field(at), outcome, "add `name`", dotted(at))
        elif (email := text_at(maintainer, "email")) and not _EMAIL.fullmatch(email):
            yield invalid((*at, "email"), "an email address", "invalid email", "name@example.com")
        elif (address := text_at(maintainer, "url")) and not _WEB_ADDRESS.fullmatch(address):
            yield invalid((*at, "url"), "a URL", "invalid url", url)


def _files(chart: ChartSource) -> Iterator[Problem]:
    for name in sorted(chart.files):
        suffix = "".join(posixpath.basename(name).rpartition(".")[1:])
        if name.startswith("templates/") and suffix not in _TEMPLATE_SUFFIXES:
            yield _problem(
                f"{name} does not end in .yaml, .yml, .tpl or .txt",
                Location(file_of(chart, name).file),
                "Valid extensions are .yaml, .yml, .tpl, or .txt",
                "rename it, move it out of templates/, or list it in .helmignore",
                name,
            )
    declared = {as_text(_field(entry, "name")) for entry in list_at(chart.metadata, "dependencies")}
    for name in sorted(chart.subcharts.keys() - declared):
        yield _problem(
            f"the subchart {name} is in charts/ and not among the dependencies",
            file_of(chart, "Chart.yaml").field(("dependencies",)),
            "chart metadata is missing these dependencies",
            "list it under `dependencies`, or remove it: Helm installs it either way",
            f"charts/{name}",
            Level.NOTE,
        )


def _crds(chart: ChartSource) -> Iterator[Problem]:
    for name, data in sorted(chart.files.items()):
        if not (name.startswith("crds/") and name.endswith((".yaml", ".yml")) and _OTHER_KIND.search(data)):
            continue
        source = file_of(chart, name)
        for index, document in enumerate(source.documents):
            if (kind := text_at(document.value, "kind")) not in ("", "CustomResourceDefinition"):
                yield _problem(
                    f"{name} holds a {kind}, and Helm 4 wants only CRDs there",
                    source.field(("kind",), index),
                    "object kind is not 'CustomResourceDefinition'",
                    "move it to templates/: what is in crds/ is never upgraded or deleted",
                    f"{name} {kind}",
                )


def _field(holder: Any, name: str) -> Any:
    """Helm matches the keys of Chart.yaml in any case."""
    keys = (key for key, _ in children(holder) if str(key).lower() == name.lower())
    return dig(holder, next(keys, name))


def _problem(message: str, at: Location, outcome: str, advice: str, key: str, level: Level = Level.WARNING) -> Problem:
    return Problem(level, f"`helm lint` fails: {message}", at, outcome=outcome, help=advice, key=key)
