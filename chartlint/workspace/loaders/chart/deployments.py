"""The values that a repository gives to a standalone chart, through tools that chartlint does not run."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from chartlint.config.config import Config
from chartlint.config.values_sets import ValuesSet
from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError, decode
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.values import read_values
from chartlint.model.data import as_text, children, dig, list_at, map_at, text_at
from chartlint.model.unknown import unknowns_in
from chartlint.model.values import target_path, target_value, with_value
from chartlint.system.paths import inside
from chartlint.workspace.discovery import ScanRoot
from chartlint.workspace.loaders.chart.values_files import BESIDE_THE_DEFAULTS, ENVIRONMENTS, configured_variants
from chartlint.workspace.repository import read_or_empty

_FOR_AN_ENVIRONMENT = re.compile(rf"(^|[-._/]){ENVIRONMENTS}[-._/]")
# What no loader expands: ApplicationSets with unknown generators, templated helmfiles, Skaffold and Terraform.
_DEPLOYER_SUFFIXES = (".yaml", ".yml", ".gotmpl", ".tf")
_DEPLOYER = re.compile(r"""kind: ["']?Application(Set)?\b|^ *releases:|^templates:|"helm_release\"""", re.M)
_HELMFILE = re.compile(r"^releases:", re.M)
_CHART_KEYS = ("path", "chartPath")
_VALUES_KEYS = ("valueFiles", "valuesFiles", "values", "valuesObject")
_CHART_LINE = re.compile(r"\b(?:path|chart|chartPath) *[:=] *(\S.*)")
_VALUES_LINE = re.compile(rf"\b(?:{'|'.join(_VALUES_KEYS)}|secrets|parameters|set|setString|inherit) *[:={{]")
_EXPRESSION = re.compile(r"\{\{.*\}\}|\$\{.*?\}")


@dataclass(frozen=True)
class Deployment:
    """One source of values for a chart in the repository. It may be only one of several layers."""

    source: str  # the file that gives them
    values: tuple[str, ...] | None = None  # as the texts of values files; None if only the tool itself can tell
    is_by_a_tool: bool = False  # a deployment tool installs the chart, and also chooses the namespace
    hides_defaults: bool = False  # it may replace any value, and its own output can be checked instead


@dataclass(frozen=True)
class Deployments:
    scan_root: ScanRoot
    config: Config

    def of(self, chart: Path, subject: str) -> list[Deployment]:
        """The chart's deployments. This reads many files, so call it only for a chart that fails."""
        sets = (variant.values for variant in configured_variants(chart, f"{subject}/", self.scan_root, self.config))
        found = [self._from_set(values, chart) for values in sets if values.files or values.inline]
        for file, text in self._deployer_texts.items():
            found += self._declared_in(file, text, chart)
        found += (self._from_set(ValuesSet((str(file),)), chart) for file in self._environment_files(chart))

        def as_reported(name: str) -> str:
            """The path as the report shows it. Outside a repository, that may not be relative to the boundary."""
            return os.path.normpath(Path(subject, os.path.relpath(self.scan_root.boundary / name, chart)))

        return [replace(deployment, source=as_reported(deployment.source)) for deployment in dict.fromkeys(found)]

    @cached_property
    def _files(self) -> frozenset[Path]:
        return frozenset(file for file in self.scan_root.listed if file.name.endswith(_DEPLOYER_SUFFIXES))

    @cached_property
    def _deployer_texts(self) -> dict[Path, str]:
        texts = {}
        for file in sorted(self._files):
            with contextlib.suppress(YamlError):
                text = decode(read_or_empty(file, self.scan_root.boundary)) if self._is_readable(file) else ""
                if _DEPLOYER.search(text):
                    texts[file] = text
        return texts

    def _environment_files(self, chart: Path) -> Iterator[Path]:
        """Such as values-prod.yaml in the chart, or environments/prod/CHART.yaml outside it."""
        names_chart = re.compile(rf"(^|[-._/]){re.escape(chart.name)}[-._/]")
        for file in sorted(self._files):
            if file.is_relative_to(chart):
                if BESIDE_THE_DEFAULTS.fullmatch(file.relative_to(chart).as_posix()):
                    yield file
            elif names_chart.search(name := self._name(file)) and _FOR_AN_ENVIRONMENT.search(name):
                is_in_a_chart = any(map(file.is_relative_to, self.scan_root.charts))
                if not is_in_a_chart and self._values_in(file) is not None:
                    yield file

    def _declared_in(self, file: Path, text: str, chart: Path) -> list[Deployment]:
        is_template = "{{" in text and ("templates" in file.parts or file.suffix == ".gotmpl")
        entries: list[dict[str, Any]] = []
        if chart.name in text and not is_template:
            with contextlib.suppress(YamlError):
                documents = [document.value for document in read_all(text)]
                entries = list(self._entries_for(chart, documents, file.parent))
        if entries:
            return [self._from_entry(entry, file, chart) for entry in entries]
        is_match = _VALUES_LINE.search(text) and self._has_pattern_for(chart, text, file.parent)
        is_helmfile = file.suffix == ".gotmpl" or bool(_HELMFILE.search(text))
        if not is_match or (file.is_relative_to(chart) and not file.name.startswith("helmfile")):
            return []
        return [Deployment(self._name(file), is_by_a_tool=True, hides_defaults=is_helmfile)]

    def _entries_for(self, chart: Path, node: Any, directory: Path) -> Iterator[dict[str, Any]]:
        """The maps that name the chart. Argo CD keeps its values one level down, under `helm`."""
        paths = filter(None, (text_at(node, key) for key in _CHART_KEYS))
        if any(chart == _joined(start, path) for path in paths for start in (directory, self.scan_root.boundary)):
            yield node | map_at(node, "helm")
        for _, child in children(node):
            yield from self._entries_for(chart, child, directory)

    def _has_pattern_for(self, chart: Path, text: str, directory: Path) -> bool:
        """For a file that is itself a template: whether a path in it can expand to the chart's path."""
        # The paths in a helmfile's base start at the helmfile, which is usually in a directory above.
        starts = (start for start in (directory, *directory.parents) if start.is_relative_to(self.scan_root.boundary))
        paths = [os.path.relpath(chart, start) for start in starts]
        for written in _CHART_LINE.findall(text):
            pattern = _EXPRESSION.sub("*", written.replace("${path.module}", ".")).partition(" #")[0].strip("\"' \r")
            if any(fnmatchcase(path, os.path.normpath(pattern)) for path in paths):
                return True
        return False

    def _from_entry(self, entry: dict[str, Any], file: Path, chart: Path) -> Deployment:
        layers = []
        for key in _VALUES_KEYS:
            given = entry.get(key) or []
            layers += [self._layer(item, file, chart) for item in (given if isinstance(given, list) else [given])]
        assigned: dict[str, Any] = {}
        for item in list_at(entry, "parameters"):
            if path := target_path(text_at(item, "name")):
                assigned = with_value(assigned, path, target_value(as_text(dig(item, "value")), literal=False))
        return Deployment(self._name(file), _all_known([*layers, json.dumps(assigned)]), is_by_a_tool=True)

    def _layer(self, given: Any, file: Path, chart: Path) -> str | None:
        """Returns the text of a values layer that is given as a map, a YAML string or a file name."""
        if not isinstance(given, str):
            return json.dumps(given)
        if re.search(r":\s", given):
            return given
        name = re.sub(r"^(\$\w+)?/", "", given)  # Argo CD starts these at the repository's root
        starts = (self.scan_root.boundary,) if name != given else (file.parent, chart)
        return next(filter(None, (self._values_in(_joined(start, name)) for start in starts)), None)

    def _from_set(self, values: ValuesSet, chart: Path) -> Deployment:
        paths = [_joined(chart, file) for file in values.files]
        layers = list(map(self._values_in, paths))
        if values.inline:
            paths.append(Path(values.inline.source.file))
            layers.append(json.dumps(values.inline.data))
        return Deployment(self._name(paths[-1]), _all_known(layers))

    def _values_in(self, file: Path) -> str | None:
        """None unless it is a plain values file: no template, no manifest and nothing that SOPS encrypted."""
        with contextlib.suppress(CannotRenderError, InvalidChartError):
            if file.suffix != ".gotmpl" and self._is_readable(file):
                source = read_values(file, self._name(file))
                documents = [document.value for document in source.documents]
                if not unknowns_in(documents) and not any("apiVersion" in document for document in documents):
                    return source.text or "{}"
        return None

    def _is_readable(self, file: Path) -> bool:
        """A link must lead to a listed file too, and not to one that git ignores."""
        target = inside(file, self.scan_root.boundary)
        return target in self._files and os.path.isfile(file)  # noqa: PTH113 - Path.is_file raises where access is denied

    def _name(self, file: Path) -> str:
        return os.path.relpath(file, self.scan_root.boundary)


def _joined(directory: Path, path: str) -> Path:
    return Path(os.path.normpath(directory / path))


def _all_known(layers: Iterable[str | None]) -> tuple[str, ...] | None:
    texts = list(layers)
    return None if None in texts else tuple(filter(None, texts))
