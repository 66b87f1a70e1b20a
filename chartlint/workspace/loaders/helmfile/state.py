"""One helmfile with its bases, merged as helmfile merges them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.documents.fragment import fragments_of
from chartlint.kustomize.tree import directory_of, join
from chartlint.model.data import dig, has, list_at, map_at, text_at
from chartlint.model.values import merged
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.node import Node

# An expression inside a string leaves the file's structure as it is. These do not.
_STRUCTURE = re.compile(r"\{\{-? *(if|range|with|define|end)\b|^[ -]*([\w.-]+: +)?\{\{", re.M)
_MOST_LAYERS = 200


class UnfollowedError(Exception):
    """Only helmfile itself can tell what the file declares. The message says why."""


@dataclass(frozen=True)
class Layers:
    """Maps that are merged in order: lists are appended, and for the rest the last one that is set wins."""

    nodes: Sequence[Node]

    def get(self, key: str) -> Node | None:
        """To helmfile `false` is not set, so it never wins over `true`."""
        given = [node / key for node in self.nodes if dig(node.value, key) is not None]
        return next((node for node in reversed(given) if node.value), given[-1] if given else None)

    def text(self, key: str) -> str:
        return node.text if (node := self.get(key)) else ""

    def items(self, key: str) -> list[Node]:
        return [item for node in self.nodes for item in (node / key).items]

    def below(self, key: str) -> "Layers":
        return Layers([node / key for node in self.nodes if has(node.value, (key,))])


@dataclass(frozen=True)
class Entry(Layers):
    """A release, after the templates that it inherits."""

    excepted: frozenset[tuple[Node, str]] = frozenset()

    def items(self, key: str) -> list[Node]:
        return [item for node in self.nodes if (node, key) not in self.excepted for item in (node / key).items]


@dataclass(frozen=True)
class State:
    file: str
    files: Files
    parts: Sequence[Layers]  # each of the file's documents, after its bases

    @classmethod
    def read(cls, file: str, files: Files) -> "State":
        count = iter(range(_MOST_LAYERS))

        def with_bases(node: Node) -> Iterator[Node]:
            if next(count, None) is None:
                raise UnfollowedError("it has too many bases, or they include each other")
            for base in (node / "bases").items:
                if (path := join(directory_of(file), base.text)) not in files.tree.files:
                    raise UnfollowedError(f"its base {base.text} is not in the repository")
                for document in _documents(path, files, f"its base {base.text}"):
                    yield from with_bases(document)
            yield node

        return cls(file, files, [Layers(list(with_bases(node))) for node in _documents(file, files, "it")])

    @property
    def directory(self) -> str:
        """Where relative paths start, those in its bases too."""
        return directory_of(self.file)

    @property
    def merged(self) -> Layers:
        return Layers([node for part in self.parts for node in part.nodes])

    @property
    def defaults(self) -> Layers:
        return self.merged.below("helmDefaults")

    @property
    def environments(self) -> list[str]:
        return list(dict.fromkeys(name for node in self.merged.nodes for name in map_at(node.value, "environments")))

    def items(self, key: str) -> list[Node]:
        """A later document's list replaces an earlier one's."""
        return next(filter(None, (part.items(key) for part in reversed(self.parts))), [])

    def entry(self, release: Node) -> Entry:
        own = [text_at(item, "template") for item in list_at(release.value, "inherit")]
        given = self.merged.get("defaultInherit")
        implied = [node.text for node in (given.items or [given] if given else []) if node.text not in own]
        nodes: list[Node] = []
        excepted: set[tuple[Node, str]] = set()

        def add(node: Node, inherits: Iterable[Any], without: list[str], depth: int) -> None:
            for inherit in inherits:
                name = text_at(inherit, "template")
                if not (template := self.merged.below("templates").get(name)) or len(nodes) + depth > _MOST_LAYERS:
                    raise UnfollowedError(f"its template {name} is not defined, or inherits itself")
                add(template, list_at(template.value, "inherit"), [*without, *list_at(inherit, "except")], depth + 1)
            nodes.append(node)
            excepted.update((node, str(key)) for key in without)

        add(release, [*({"template": name} for name in implied), *list_at(release.value, "inherit")], [], 0)
        return Entry(nodes, frozenset(excepted))

    def environment(self, name: str) -> Layers:
        return self.merged.below("environments").below(name)

    def values(self, environment: str) -> dict[str, Any] | None:
        """The state values, which conditions read. None if the files do not show them all."""
        settings, layers = self.environment(environment), []
        for node in (*self.items("values"), *settings.items("values")):
            file = join(self.directory, node.text)
            if isinstance(node.value, dict):
                layers.append(node.value)
            elif file in self.files.tree.files and "{{" not in self.files.source(file).text:
                layers += [document.value for document in self.files.source(file).documents]
            else:
                return None
        return None if settings.items("secrets") else merged(*layers)


def is_template(file: str, files: Files) -> bool:
    """Before helmfile 1.0 every helmfile was a template, whatever its name."""
    source = files.source(file)
    return "{{" in source.text and (
        file.endswith(".gotmpl") or not source.documents or bool(_STRUCTURE.search(source.text))
    )


def _documents(file: str, files: Files, subject: str) -> list[Node]:
    if is_template(file, files):
        raise UnfollowedError(f"{subject} is a template, which can run programs and so is never evaluated")
    nodes = [Node(file, fragment) for fragment in fragments_of(files.source(file)) if fragment.value is not None]
    if not (nodes and all(isinstance(node.value, dict) for node in nodes)):
        raise UnfollowedError(f"{subject} is not a map in valid YAML")
    return nodes
