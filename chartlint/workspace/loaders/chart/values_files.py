"""Decides with which values a standalone chart is rendered."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from chartlint.config.config import DEFAULT_VALUES, Config
from chartlint.config.values_sets import CHART_NAME, Glob, ValuesSet
from chartlint.documents.source import Source
from chartlint.model.data import has
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import has_placeholder, unknowns_in
from chartlint.system.paths import inside
from chartlint.workspace.discovery import ScanRoot
from chartlint.workspace.repository import read_or_empty

ENVIRONMENTS = r"(values|envs?|environments?|overrides|stages)"
BESIDE_THE_DEFAULTS = re.compile(rf"(values[-._][^/]+|[^/]+[-._]values|{ENVIRONMENTS}/.+)\.ya?ml")
_NOT_VALUES = re.compile(r"(^|[-._/])(schema|kustomization|tmpl|tpl|template|j2)\.ya?ml$")
# Input for `helm template` in tests, which is never installed. But values-test.yaml is most often an environment.
_FIXTURE = re.compile(r"((unit)?test|lint(er)?)[-._]values\.ya?ml")
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Variant:
    """One render of a chart."""

    name: str  # empty for the plain render
    values: ValuesSet
    is_layer: bool = False  # its last file was found by its name alone, so other files may go with it
    skipped: Unchecked | None = None  # why there is nothing to render


def variants_of(chart: Path, config_path: str, scan_root: ScanRoot, config: Config, has_values: bool) -> list[Variant]:
    """The plain render comes first. With `has_values`, `--values` chooses the environment, so others are left out."""
    configured = configured_variants(chart, config_path, scan_root, config)
    plain = next((variant.values for variant in configured if not variant.name), ValuesSet())
    variants = [Variant("", plain), *(Variant(file, ValuesSet()) for file in ci_values(chart, scan_root.boundary))]
    variants += (variant for variant in configured if variant.name)
    named = {os.path.normpath(chart / file) for variant in configured for file in variant.values.files}
    for file in () if has_values else environment_files(chart, scan_root):
        is_excluded = _FIXTURE.fullmatch(file) or config.exclude.match(os.path.normpath(config_path + file))
        if str(chart / file) not in named and not is_excluded:
            variants += _layer(file, plain, read_or_empty(chart / file, scan_root.boundary))
    return variants


def configured_variants(chart: Path, config_path: str, scan_root: ScanRoot, config: Config) -> list[Variant]:
    sets = config.values_sets(config_path).items()
    return [variant for name, values in sets for variant in _expanded(name, values, chart, scan_root)]


def ci_values(chart: Path, boundary: Path) -> list[str]:
    """The files that chart-testing installs the chart with. `.helmignore` often lists them."""
    files = chart.glob("ci/*-values.yaml") if chart.is_dir() else ()
    return sorted(f"ci/{file.name}" for file in files if inside(file, boundary) and file.is_file())


def environment_files(chart: Path, scan_root: ScanRoot) -> list[str]:
    """Such as values-prod.yaml and envs/prod.yaml, from the chart's directory."""
    names = (name for name in scan_root.listed_below(chart) if BESIDE_THE_DEFAULTS.fullmatch(name))
    return [name for name in names if not _NOT_VALUES.search(name) and inside(chart / name, scan_root.boundary)]


def is_named_values(file: str) -> bool:
    """A directory such as envs/ may also hold files that are for the application."""
    return "values" in file


def _layer(file: str, plain: ValuesSet, data: bytes) -> Iterator[Variant]:
    """Yields nothing for a file that only has the name of a values file."""
    source = Source.of(file, data)
    documents = [document.value for document in source.documents]
    is_manifest = any(has(document, ("apiVersion",)) and has(document, ("kind",)) for document in documents)
    if is_manifest or not (is_named_values(file) or all(isinstance(document, dict) for document in documents)):
        return
    reason = ""
    if unknowns_in(documents):
        reason = "the file is encrypted"
    elif not documents and has_placeholder(source.text):
        reason = "the file is a template for some other tool"
    skipped = _skipped(reason, "pass the values that Helm gets with --values") if reason else None
    yield Variant(file, replace(plain, files=(*plain.files, file)), is_layer=True, skipped=skipped)


def _skipped(reason: str, remedy: str) -> Unchecked:
    return Unchecked("", reason, remedy, kind=UncheckedKind.NOT_DEPLOYED)


def _expanded(name: str, values: ValuesSet, chart: Path, scan_root: ScanRoot) -> Iterator[Variant]:
    """A set with a glob is one render for each file that matches."""
    files = tuple(file.replace(CHART_NAME, chart.name) for file in values.files)
    for index, written in enumerate(values.files):
        if not Glob.of(written) or not (glob := Glob.of(files[index])):
            continue
        directory = Path(os.path.normpath((chart if chart.is_dir() else chart.parent) / glob.directory))
        below = (file for file in scan_root.listed_below(directory) if file.endswith(_SUFFIXES))
        matches = [glob.directory + file for file in below if glob.pattern.match(file)]
        for match in matches:
            yield Variant(f"{name}: {match}", replace(values, files=(*files[:index], match, *files[index + 1 :])))
        if not matches:
            yield Variant(name, ValuesSet(), skipped=_skipped(f"no file matches {files[index]}", "fix the config"))
        return
    yield Variant("" if name == DEFAULT_VALUES else name, replace(values, files=files))
