"""Reading `.chartlint.yaml`. It may come from an untrusted pull request, so its paths must stay in the repository."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chartlint.config import selectors
from chartlint.config.config import DEFAULT_VALUES, Config, Section
from chartlint.config.custom import CustomRule, read_rules
from chartlint.config.facts import read_extra_facts
from chartlint.config.file import ConfigFile, did_you_mean
from chartlint.config.patterns import Patterns
from chartlint.config.values_sets import Glob, InlineValues, ValuesSet
from chartlint.config.versions import Versions, version_error
from chartlint.documents.source import Source
from chartlint.flux.consumers import read_consumers
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, plural_of
from chartlint.model.data import KeyPath, dig, list_at, map_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.target import SnapshotPath
from chartlint.system.paths import inside, read_bounded

_SUFFIXES = (".yaml", ".yml", ".json")
_BOOLEANS_OF_ROWS = (
    ("consumers", "stored"),
    ("references", "typed"),
    ("references", "clusterScoped"),
    ("creators", "anyNamespace"),
)


def load(file: Path, rules: Collection[str], root: Path | None = None) -> Config:
    """`rules` are the ids of the built-in ones. With no `root` there is no repository, and only the parts that need
    none are read: the target, the rules, the APIs, the fact tables and the custom rules."""
    directory = Path(os.path.realpath(file.parent))
    boundary = root if root and directory.is_relative_to(root) else directory
    if root and Path(os.path.abspath(file)).is_relative_to(root) and not inside(file, root):  # noqa: PTH100
        raise ChartlintError(f"{os.path.relpath(file)}: it is a link that leaves the repository")
    config_file = ConfigFile.read(file)
    data = config_file.data("config", is_typed=_is_typed)
    reader = _ConfigReader(config_file, data, directory, boundary, root)
    custom = reader.custom_rules()
    ids = [*rules, *(rule.id for rule in custom)]
    overrides = (("overrides", index) for index in range(len(list_at(data, "overrides"))))
    return Config(
        file=directory / file.name,
        sections=(reader.section((), ids), *(reader.section(at, ids) for at in overrides)),
        exclude=reader.patterns("exclude"),
        crds=tuple(reader.crds()) if root else (),
        apis=frozenset(_api(text) for _, text in config_file.texts(data, "apis")),
        mirrors=tuple(reader.mirrors()) if root else (),
        sources=dict(reader.sources()) if root else {},
        consumers=read_consumers(list_at(data, "consumers"), config_file.name),
        facts=read_extra_facts(config_file, data),
        custom_rules=custom,
        built_in_rules=tuple(rules),
        allow_unchecked=data.get("allowUnchecked", False),
    )


def _is_typed(path: KeyPath) -> bool:
    """The booleans, and the inline values of a values set."""
    is_inline = len(path) == 5 and path[::2] == ("overrides", "values", "values")
    return is_inline or path == ("allowUnchecked",) or (*path[:1], *path[-1:]) in _BOOLEANS_OF_ROWS


@dataclass(frozen=True)
class _ConfigReader:
    config_file: ConfigFile
    data: dict[str, Any]
    directory: Path  # file names are relative to it
    boundary: Path
    root: Path | None  # patterns are relative to it

    def section(self, at: KeyPath, rules: Collection[str]) -> Section:
        versions = {program: self._versions(at, program) for program in map_at(self.data, *at, "target")}
        settings = {}
        for selector, setting in map_at(self.data, *at, "rules").items():
            if message := selectors.selector_error(selectors.normal(selector), rules):
                raise self.config_file.error((*at, "rules", selector), message)
            settings[selectors.normal(selector)] = setting
        values = {name: self._values_set((*at, "values", name)) for name in map_at(self.data, *at, "values")}
        if at and self.root:
            self._check_paths_exist(at, self.root)
        paths = self.patterns(*at, "paths") if at else None
        return Section(
            paths,
            Versions(**versions, snapshot=self._snapshot(at)),
            settings,
            values,
            self.config_file.line_of(at),
            text_at(self.data, *at, "deployer"),
        )

    def patterns(self, *at: str | int) -> Patterns:
        lines = dict(self.config_file.texts(self.data, *at))
        for path, line in lines.items():
            if "\\" in line.replace("\\\\", "").replace("\\#", "").replace("\\!", "").replace("\\[", ""):
                raise self.config_file.error(path, f"{line} has a backslash; write paths with /")
            if ".." in line.split("/") or not Patterns((line,)).is_valid():
                raise self.config_file.error(path, f"{line} is not a pattern of paths within the repository")
        return Patterns(tuple("." if line in ("./", "/") else line for line in lines.values()))

    def custom_rules(self) -> tuple[CustomRule, ...]:
        rules: list[CustomRule] = []
        for file in dict.fromkeys(file for at, path in self._named("customRules") for file in self._files(at, path)):
            rules += read_rules(ConfigFile.read(file), taken=[rule.id for rule in rules])
        return tuple(rules)

    def crds(self) -> Iterator[Path]:
        for at, path in self._named("crds"):
            files = [file for file in self._files(at, path) if b"CustomResourceDefinition" in read_bounded(file)]
            if not files:
                raise self._error(at, path, "holds no CustomResourceDefinition")
            yield from files

    def mirrors(self) -> Iterator[Path]:
        return self._directories("mirrors")

    def sources(self) -> Iterator[tuple[str, Path]]:
        return ((url, path) for url in map_at(self.data, "sources") for path in self._directories("sources", url))

    def _directories(self, *key: str) -> Iterator[Path]:
        for at, path in self._named(*key):
            if not path.is_dir():
                raise self._error(at, path, "is not a directory")
            yield path

    def _error(self, at: KeyPath, path: Path, message: str) -> ChartlintError:
        return self.config_file.error(at, f"{os.path.relpath(path, self.directory)} {message}")

    def _versions(self, at: KeyPath, program: str) -> tuple[str, ...]:
        written = dict(self.config_file.texts(self.data, *at, "target", program))
        for path, text in written.items():
            if message := version_error(program, text):
                raise self.config_file.error(path, f"target.{program}: {message}")
        return tuple(written.values())

    def _snapshot(self, at: KeyPath) -> SnapshotPath | None:
        """A command that has no repository reads the cluster itself."""
        for key, path in self._named(*at, "snapshot") if self.root else ():
            if not path.is_file():
                raise self._error(key, path, "is not a file")
            return SnapshotPath(path, os.path.relpath(path, self.root))
        return None

    def _values_set(self, at: KeyPath) -> ValuesSet:
        is_default = at[-1] == DEFAULT_VALUES
        if not isinstance(written := dig(self.data, *at), dict):
            return ValuesSet(tuple(self._values_files(at, is_default)))
        source = Source(str(self.directory / Path(self.config_file.name).name), self.config_file.text)
        return ValuesSet(
            tuple(self._values_files((*at, "files"), is_default)),
            InlineValues(source, (*at, "values")) if written.get("values") else None,
            text_at(written, "releaseName"),
            text_at(written, "namespace"),
        )

    def _values_files(self, at: KeyPath, is_default: bool) -> Iterator[str]:
        """Whether a file stays inside the repository depends on the chart, so that is checked when it is read."""
        has_glob = False
        for path, file in self.config_file.texts(self.data, *at):
            if file.startswith("/") or "\0" in file:
                raise self.config_file.error(path, f"{file} must be a path from the chart's directory")
            if glob := Glob.of(file):
                if not glob.is_valid:
                    raise self.config_file.error(path, f"{file} is not a glob such as envs/*/values.yaml")
                if is_default:
                    raise self.config_file.error(path, f"{file} is a glob, but `default` is one render; rename the set")
                if has_glob:
                    raise self.config_file.error(path, f"{file} is the second glob of its set; a set can have one")
                has_glob = True
            yield file

    def _check_paths_exist(self, at: KeyPath, root: Path) -> None:
        """A mistyped directory would leave its cluster on another target, without a warning."""
        for path, line in self.config_file.texts(self.data, *at, "paths"):
            is_literal = "/" in line.rstrip("/") and not set(line) & set("*?[!\\\0") and ".." not in line.split("/")
            if is_literal and not os.path.lexists(root / line.lstrip("/")):
                raise self.config_file.error(path, f"{line} does not exist{_near(root / line.lstrip('/'), root, root)}")

    def _named(self, *key: str | int) -> Iterator[tuple[KeyPath, Path]]:
        for at, name in self.config_file.texts(self.data, *key):
            if not (path := inside(self.directory / name, self.boundary)):
                limit = "the repository" if self.boundary == self.root else "the directory of this file"
                raise self.config_file.error(at, f"{name} lies outside {limit}")
            if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
                raise self.config_file.error(at, f"{name} does not exist{_near(path, self.directory, self.boundary)}")
            yield at, path

    def _files(self, at: KeyPath, path: Path) -> Iterator[Path]:
        """Hidden directories are skipped: a mounted ConfigMap keeps second copies in them."""
        below = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in _SUFFIXES)
        visible = [file for file in below if not any(part.startswith(".") for part in file.relative_to(path).parts)]
        files = visible if path.is_dir() else [path]
        for file in files:
            if not (real := inside(file, self.boundary)):
                raise self._error(at, file, "is a link that leads outside")
            if real.is_file():
                yield real


def _near(missing: Path, start: Path, boundary: Path) -> str:
    if not (os.path.isdir(missing.parent) and inside(missing.parent, boundary)):  # noqa: PTH112
        return ""
    above = os.path.relpath(missing.parent, start)
    hint = did_you_mean(missing.name, sorted(path.name for path in missing.parent.iterdir()))
    return hint if above == "." else hint.replace("mean ", f"mean {above}/", 1)


def _api(text: str) -> CustomApi:
    api_version, _, kind = text.rpartition("/")
    builtin = next((api for api in apis.of_api_version(api_version) if api.kind == kind), None)
    if builtin:
        return CustomApi(api_version, kind, builtin.plural, builtin.namespaced)
    return CustomApi(api_version, kind, plural_of(kind))
