"""The values of a helmfile's release: `values`, then `secrets`, then `set` and `setString`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from chartlint.kustomize.tree import join, matching
from chartlint.model.data import with_texts
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.model.values import target_path, target_value
from chartlint.workspace.loaders.declared.chart import UNLESS_WRITTEN
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin
from chartlint.workspace.loaders.helmfile.state import Entry, State
from chartlint.workspace.loaders.node import Node
from chartlint.workspace.loaders.objects import DerivedObject

_REFERENCE = re.compile(r"ref\+\w+://")  # a secret that helmfile fetches
_GIVES_VALUES = re.compile(r"--set|--values|(^| )-f\b")


@dataclass
class HelmfileValues:
    state: State
    entry: Entry
    holder: DerivedObject
    expanded: Callable[[str], str]  # fills in the expressions of a path
    is_ignored: Callable[[str], bool]  # by git
    values: ReleaseValues = field(default_factory=ReleaseValues)
    paths: set[str] = field(default_factory=set)  # of the files that it names, whether or not they exist

    def __post_init__(self) -> None:
        for node in (*self.entry.items("valuesTemplate"), *self.entry.items("values")):
            if isinstance(node.value, dict):
                self.values.add(ValuesOrigin(with_texts(node.value, _inline), node.span, self.holder))
            else:
                self._add_files(node)
        for node in self.entry.items("secrets"):
            self.values.hide(node.text or "its secrets")
            self.paths.update(matching(self.state.files.tree, self._path_of(self.expanded(node.text))))
        for key in ("set", "setTemplate", "setString", "env"):
            for index, node in enumerate(self.entry.items(key)):
                self._assign(node, key, index)
        if any(_GIVES_VALUES.search(node.text) for node in arguments_of(self.state)):
            self.values.hide("the args of helmDefaults")

    def _add_files(self, node: Node) -> None:
        files, written = self.state.files, self.expanded(node.text)
        path = self._path_of(written)
        if is_unknown(written) or "::" in written or "://" in written or self.entry.text("valuesPathPrefix"):
            self.values.hide(node.text)
            return
        found = matching(files.tree, path)
        self.paths.update(found or [path])
        for file in found:
            self._add_file(file)
        if not found:
            self._missing(node, written, path)

    def _add_file(self, file: str) -> None:
        source = self.state.files.source(file)
        if file.endswith(".gotmpl") and "{{" in source.text:
            self.values.hide(source.file)
            return
        for origin in self.values.read(source, self.holder, file, source.file):
            self.values.add(replace(origin, data=with_texts(origin.data, _resolved)))

    def _missing(self, node: Node, written: str, path: str) -> None:
        files = self.state.files
        handler = self.entry.text("missingFileHandler") or self.state.merged.text("missingFileHandler") or "Error"
        if not files.tree.absence(path).is_certain or path.startswith(("../", "/")) or self.is_ignored(path):
            self.values.hide(written)
        elif handler == "Error":
            message, at = f"its values file {written} does not exist", node.span(()).location
            self.values.fail(BuildError(BuildErrorKind.MISSING_PATH, message, (at,), condition=UNLESS_WRITTEN))

    def _assign(self, node: Node, key: str, index: int) -> None:
        value: Any
        if key == "env":
            value = UNKNOWN
        elif (node / "value").text:
            value = _typed(node / "value", key)
        elif written := (node / "file").text:
            self.paths.add(file := self._path_of(self.expanded(written)))
            value = self.state.files.source(file).text if file in self.state.files.tree.files else UNKNOWN
        elif items := (node / "values").items:
            value = [_typed(item, key) for item in items]
        else:
            return  # helmfile skips an empty value
        if "{{" in (name := (node / "name").text):
            self.values.hide(f"its {key}")
        elif path := target_path(name):
            self.values.assign(path, value, self.holder, ("spec", key, index))

    def _path_of(self, written: str) -> str:
        return join(self.state.directory, written)


def arguments_of(state: State) -> Iterator[Node]:
    """What helmfile adds to the `helm upgrade` command."""
    return (node for key in ("args", "syncArgs") for node in state.defaults.items(key))


def _typed(node: Node, key: str) -> Any:
    """helmfile escapes commas and braces, so `--set` never splits the value."""
    text = _inline(node.text)
    is_literal = key == "setString" or text.startswith(("'", '"'))
    return text if is_literal else target_value(re.sub(r"([{},])", r"\\\1", text), literal=False)


def _resolved(text: str) -> str:
    return UNKNOWN if _REFERENCE.search(text) else text


def _inline(text: str) -> str:
    """Whether an expression is evaluated here depends on the version of helmfile."""
    return UNKNOWN if "{{" in text else _resolved(text)
