"""All the files of a repository, by their path from its root. Each index is built at its first use."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

from chartlint.documents.source import Source
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, directory_of, join
from chartlint.model.data import list_at, text_at
from chartlint.model.resource import Resource
from chartlint.system import reads
from chartlint.workspace.loaders.manifests import plain_objects
from chartlint.workspace.repository import read_or_empty

_VENDORED = re.compile(r"(^|/)(vendor|node_modules)/")
_SOURCE = (".go", ".rs", ".java", ".kt", ".scala", ".cs", ".c", ".cpp", ".py", ".js", ".ts", ".rb", ".php", ".ex")
# Source in a scripting language is a program only beside one of these. Otherwise it is a helper script.
_BUILD_FILE = re.compile(
    r"(^|/)(Cargo\.toml|pyproject\.toml|setup\.py|package\.json|Gemfile|composer\.json|mix\.exs|CMakeLists\.txt)$"
    r"|\.(go|java|kt|scala|cs)$"
)
_TEST_CODE = re.compile(
    r"([-_.](test|spec)s?\.(go|py|js|ts|rb|rs|exs|rego|sh)|Tests?\.(java|kt|scala|cs|php)|\.bats)$"
    r"|(^|/)(test[-_][^/]*\.(py|sh)|conftest\.py|tests?\.(rs|sh)|[^/]*e2e[^/]*\.sh|(tests|e2e)/.*\.sh)$"
)
_MOST_MANIFESTS_FOR_A_SOURCE_FILE = 10
# With one of these at its root, a repository is a program, however many manifests its tests have.
_COMPILED_PROJECT = {"go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts"}
_FEWEST_SOURCES_OF_A_PROJECT = 5
_EXPRESSION = re.compile(r"\$?\{\{[^{}\n]*\}\}|\$\{[^{}\n]*\}|\$\([^()\n]*\)|\$\w+|%[sv]|\{\w*\}")
_TOKEN = re.compile(r"[\w.*/@+~-]+")
# A word with no slash and no dot may be a namespace or a release. It is a path only after one of these.
_MARKED_WORD = re.compile(r"""(?:["'`]|[:=] |- |-[fk] |--(?:filename|kustomize|path)[= ]|(?:build|cd) )([\w-]+)""")
_MOST_PARTS = 32


@dataclass(eq=False)
class Listing:
    root: Path
    paths: Sequence[Path]
    _texts: dict[str, str] = field(default_factory=dict)

    def name_of(self, path: Path) -> str:
        return str(path)[len(str(self.root).rstrip("/")) + 1 :] or "."

    @cached_property
    def files(self) -> list[str]:
        return list(map(self.name_of, self.paths))

    @cached_property
    def own_files(self) -> list[str]:
        """Without vendored code, which says nothing about this repository."""
        return [file for file in self.files if not vendor_directory_of(file)]

    @cached_property
    def yaml_files(self) -> list[str]:
        return [file for file in self.own_files if file.endswith((".yaml", ".yml"))]

    @cached_property
    def charts(self) -> frozenset[str]:
        return frozenset(directory_of(file) for file in self.files if f"/{file}".endswith("/Chart.yaml"))

    @cached_property
    def test_code(self) -> list[str]:
        return list(filter(is_test_code, self.own_files))

    @cached_property
    def is_program(self) -> bool:
        """Whether this is the source of a program, as opposed to manifests and charts with a few scripts."""
        sources = [file for file in self.own_files if is_source(file)]
        if len(sources) >= _FEWEST_SOURCES_OF_A_PROJECT and self.names_in(".") & _COMPILED_PROJECT:
            return True
        is_enough = len(sources) * _MOST_MANIFESTS_FOR_A_SOURCE_FILE >= len(self.yaml_files)
        return bool(sources) and is_enough and any(map(_BUILD_FILE.search, self.own_files))

    def exists(self, path: str) -> bool:
        return path == "." or posixpath.basename(path) in self.names_in(directory_of(path))

    def names_in(self, directory: str) -> set[str]:
        """The names of the directory's files and subdirectories."""
        return self._directories.get(directory, set())

    def kustomization_in(self, directory: str) -> str:
        return next((join(directory, name) for name in KUSTOMIZATION_NAMES if name in self.names_in(directory)), "")

    def text(self, file: str) -> str:
        """Empty if it cannot be read, or is a link out of the repository."""
        if file not in self._texts:
            self._texts[file] = Source.of(file, read_or_empty(self.root / file, self.root)).text
        return self._texts[file]

    def search(self, file: str, text: str) -> bool:
        """For an answer that only decides which tasks there are. No task uses the file because of it."""
        with reads.collecting():
            return text in Source.of(file, read_or_empty(self.root / file, self.root)).text

    def objects(self, file: str) -> list[Resource]:
        return list(plain_objects(Source(file, self.text(file)).documents, file))

    def chart_metadata(self, chart: str) -> Any:
        documents = Source(chart, self.text(join(chart, "Chart.yaml"))).documents
        return documents[0].value if documents else None

    def local_dependencies(self, chart: str) -> set[str]:
        """The paths that the chart's `file://` dependencies name."""
        urls = (text_at(dependency, "repository") for dependency in list_at(self.chart_metadata(chart), "dependencies"))
        return {join(chart, url.removeprefix("file://")) for url in urls if url.startswith("file://")}

    def with_dependencies(self, chart: str) -> list[str]:
        """The chart's directory, and those of its `file://` dependencies at any depth."""
        directories = [chart]
        for directory in directories:
            named = self.local_dependencies(directory)
            directories += sorted(path for path in named if path not in directories and not path.startswith("../"))
        return directories

    @cached_property
    def _directories(self) -> dict[str, set[str]]:
        directories: dict[str, set[str]] = {}
        for path in self.files:
            while path:
                path, _, name = path.rpartition("/")
                names = directories.setdefault(path or ".", set())
                if name in names:
                    break
                names.add(name)
        return directories


def vendor_directory_of(path: str) -> str:
    found = _VENDORED.search(path)
    return path[: found.end() - 1] if found else ""


def is_test_code(file: str) -> bool:
    return bool(_TEST_CODE.search(file))


def is_source(file: str) -> bool:
    return file.endswith(_SOURCE) and not is_test_code(file)


def parents_of(path: str) -> Iterator[str]:
    """The nearest first, and the root last."""
    while path != ".":
        path = directory_of(path)
        yield path


def paths_in(text: str, bases: Sequence[str], listing: Listing) -> Iterator[str]:
    """The paths that a script, a document or source code names. Each is relative to the first of `bases` with it."""
    text = _EXPRESSION.sub("*", text)
    marked = set(_MARKED_WORD.findall(text))
    for token in set(_TOKEN.findall(text)):
        path = next(_resolved(token, bases, listing), None)
        if path and ("/" in token or "." in token or token in marked or path in listing.charts):
            yield path


def _resolved(token: str, bases: Sequence[str], listing: Listing) -> Iterator[str]:
    parts = [part for part in token.split("/") if part][:_MOST_PARTS]
    if token.startswith("//") or "github.com" in parts:  # a URL ends in a path from the root
        candidates = ["/".join(parts[start:]) for start in range(1, len(parts))]
    else:
        # A leading variable is some parent directory. A later one matches anything in the directory before it.
        literal = "/".join(takewhile(lambda part: "*" not in part, dropwhile(lambda part: "*" in part, parts)))
        candidates = [posixpath.normpath(f"{base}/{literal}") for base in bases if literal]
    return filter(listing.exists, candidates)
