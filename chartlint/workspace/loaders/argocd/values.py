"""The values that an Application gives to a chart: its values files, its inline values, then its parameters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from chartlint.argocd.globs import is_glob, matches_path
from chartlint.documents.fragment import SourceSpan
from chartlint.documents.reader import read_all
from chartlint.documents.text import LimitError, YamlError
from chartlint.helm.errors import CannotRenderError
from chartlint.kustomize.tree import Absence, FileTree, join
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.unknown import UNKNOWN, is_unknown, legible
from chartlint.model.values import target_path, target_value
from chartlint.workspace.loaders.argocd.repositories import from_root
from chartlint.workspace.loaders.argocd.source import ApplicationSource
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin, embedded_span

_BARE_COMMA = re.compile(r"(?<!\\),")
_TYPES: dict[str, tuple[type, str]] = {
    "values": (str, "a string; a map goes in valuesObject"),
    "valuesObject": (dict, "a map"),
    **dict.fromkeys(("valueFiles", "parameters", "fileParameters"), (list, "a list")),
}


@dataclass
class ApplicationValues(ReleaseValues):
    files: set[str] = field(default_factory=set)  # those that it names in the repository, missing ones too
    globs: list[str] = field(default_factory=list)
    packaged: list[tuple[KeyPath, str]] = field(default_factory=list)  # the values files within a remote chart
    integers: list[str] = field(default_factory=list)  # as for `--set`, since a values file would make them floats


def values_of(source: ApplicationSource) -> ApplicationValues:
    reader = _Reader(source)
    reader.check_types()
    reader.read_files()
    reader.read_inline()
    reader.read_parameters()
    return reader.values


def referenced_paths(source: ApplicationSource) -> Iterator[tuple[str, str]]:
    """The URL and the path of each values file that it takes from another source."""
    for name in map(as_text, list_at(source.written, "helm", "valueFiles")):
        if lender := _lender(source, name):
            yield lender.url, from_root(name.partition("/")[2])


def _lender(source: ApplicationSource, name: str) -> ApplicationSource | None:
    variable = name.partition("/")[0]
    return next((other for other in source.siblings if variable == f"${text_at(other.written, 'ref')}"), None)


@dataclass
class _Reader:
    source: ApplicationSource
    values: ApplicationValues = field(default_factory=ApplicationValues)

    def check_types(self) -> None:
        """Without this, the chart would be rendered as if the field were not there."""
        for key, (expected, wording) in _TYPES.items():
            given = dig(self.source.fields, "helm", key)
            if not (given is None or isinstance(given, expected) or is_unknown(given)):
                self._fail(BuildErrorKind.BUILD, ("helm", key), f"its helm.{key} must be {wording}")

    def read_files(self) -> None:
        """Each file is read once. One that is named keeps its place, even if a glob matches it earlier."""
        names = list(map(as_text, list_at(self.source.fields, "helm", "valueFiles")))
        keys: list[KeyPath] = [("helm", "valueFiles", index) for index in range(len(names))]
        places = [self._place(key, name) for key, name in zip(keys, names, strict=True)]
        taken = {place for place in places if isinstance(place, tuple)}
        for index, (key, name, place) in enumerate(zip(keys, names, places, strict=True)):
            if isinstance(place, tuple) and is_glob(place[1]):
                tree, pattern = place
                self.values.globs.append(join(tree.prefix or ".", pattern))
                found = sorted(path for path in tree.files if matches_path(pattern, path))
                if not found:
                    self._missing(key, f"no values file matches {name}", Absence(is_certain=tree.is_complete))
                for path in (path for path in found if (tree, path) not in taken):
                    taken.add((tree, path))
                    self._read_file(key, name, tree, path)
            elif isinstance(place, tuple) and place not in places[:index]:
                self._read_file(key, name, *place)
            elif isinstance(place, str) and not (self.values.origins or is_glob(place) or self.values.hidden):
                self.values.packaged.append((key, place))
            elif not isinstance(place, tuple):
                self.values.hide(legible(name.rpartition("@")[2].partition("?")[0]))  # a URL may hold a login

    def read_inline(self) -> None:
        helm, holder = map_at(self.source.fields, "helm"), self.source.holder
        if helm.get("valuesObject") is not None:
            self.values.add(ValuesOrigin(map_at(helm, "valuesObject"), partial(_in_object, self.source), holder))
            return
        text = text_at(helm, "values")
        try:
            documents = [document.value for document in read_all(text)]
        except YamlError as error:
            if isinstance(error, LimitError) or is_unknown(text):
                self.values.hide("its inline values")
            else:
                self._fail(BuildErrorKind.BUILD, ("helm", "values"), f"its values are not valid YAML ({error.cause})")
            return
        for data in documents:
            if isinstance(data, dict):
                self.values.add(
                    ValuesOrigin(data, partial(embedded_span, *self.source.field_of(("helm", "values"))), holder)
                )
            elif is_unknown(data):
                self.values.hide("its inline values")
            elif data is not None:
                self._fail(BuildErrorKind.BUILD, ("helm", "values"), "its values are not a map")

    def read_parameters(self) -> None:
        """Helm applies `--set`, then `--set-string`, then `--set-file`."""
        parameters = list(enumerate(list_at(self.source.fields, "helm", "parameters")))
        for index, parameter in sorted(parameters, key=lambda pair: dig(pair[1], "forceString") is True):
            text = self.source.expanded(as_text(dig(parameter, "value")))
            value = _as_parameter(text, is_string=dig(parameter, "forceString") is True)
            self._assign(("helm", "parameters", index), value)
        for index, parameter in enumerate(list_at(self.source.fields, "helm", "fileParameters")):
            key, name = ("helm", "fileParameters", index), text_at(parameter, "path")
            place, content = self._place((*key, "path"), name), UNKNOWN
            if isinstance(place, tuple) and self._exists(*place):
                content = place[0].source(place[1]).text
            elif isinstance(place, tuple) and (absence := place[0].absence(place[1])).is_certain:
                self._fail(BuildErrorKind.MISSING_PATH, (*key, "path"), f"its file {name} {absence.reason}")
            self._assign(key, content)

    def _assign(self, key: KeyPath, value: object) -> None:
        name = text_at(self.source.fields, *key, "name")
        if is_unknown(name):
            self.values.hide("its parameters")
        elif path := target_path(name):
            self.values.assign(path, value, *self.source.field_of((*key, "value")))
            self.values.integers = [other for other in self.values.integers if not other.startswith(f"{name}=")]
            if type(value) is int and re.fullmatch(r"[\w.-]+", name):
                self.values.integers.append(f"{name}={value}")

    def _place(self, key: KeyPath, written: str) -> tuple[FileTree, str] | str | None:
        """A path in a repository, a path within the remote chart, or None if the file is out of sight."""
        source, lender = self.source, _lender(self.source, written)
        if written.startswith("$") and not lender and source.prefix[-1] != "source" and not is_unknown(written):
            variable = written.partition("/")[0]
            self._fail(BuildErrorKind.MISSING_PATH, key, f"it reads {written}, and no source has `ref: {variable[1:]}`")
            return None
        if lender and lender.chart_name:
            self._fail(BuildErrorKind.MISSING_PATH, key, f"it reads {written}, and a `ref` cannot be a chart")
            return None
        name = source.expanded(written.partition("/")[2] if lender else written)
        if is_unknown(name) or "://" in name:
            return None
        if not lender and source.chart_name:
            return from_root(name)
        try:
            tree = source.repositories.tree(lender.url, lender.revision) if lender else source.files()
        except CannotRenderError:
            return None
        path = from_root(name) if lender or name.startswith("/") else join(source.path, name)
        return tree, source.repositories.real(tree, path)

    def _exists(self, tree: FileTree, path: str) -> bool:
        self.values.files.add(join(tree.prefix or ".", path))
        return path in tree.files

    def _read_file(self, key: KeyPath, name: str, tree: FileTree, path: str) -> None:
        if not self._exists(tree, path):
            absence = Absence("is a directory") if tree.is_directory(path) else tree.absence(path)
            self._missing(key, f"its values file {name} {absence.reason}", absence)
            return
        for origin in self.values.read(tree.source(path), self.source.holder, tree.files[path], name):
            self.values.add(origin)

    def _missing(self, key: KeyPath, message: str, absence: Absence) -> None:
        if not absence.is_certain:
            self.values.hide(text_at(self.source.fields, *key))
        elif dig(self.source.fields, "helm", "ignoreMissingValueFiles") is not True:
            self._fail(BuildErrorKind.MISSING_PATH, key, message)

    def _fail(self, kind: BuildErrorKind, key: KeyPath, message: str) -> None:
        self.values.fail(BuildError(kind, message, (self.source.span(key).location,)))


def _as_parameter(text: str, *, is_string: bool) -> object:
    """Argo CD escapes the commas of anything but a list."""
    if text.startswith("{") and text.endswith("}"):
        items = target_value(text, literal=False)
        return list(map(as_text, items)) if is_string and isinstance(items, list) else items
    if text.startswith("{"):
        return UNKNOWN
    if is_string or text.startswith(("'", '"')):
        return re.sub(r"\\(.)", r"\1", text)
    return target_value(_BARE_COMMA.sub(r"\\,", text), literal=False)


def _in_object(source: ApplicationSource, path: KeyPath) -> SourceSpan:
    return source.span(("helm", "valuesObject", *path))
