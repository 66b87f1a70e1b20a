"""The sets of parameters that an ApplicationSet's generators give, as far as the files tell."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chartlint.argocd.application import IN_CLUSTER
from chartlint.argocd.globs import matches
from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.flux.variables import entries_of
from chartlint.helm.errors import CannotRenderError
from chartlint.kube.objects import selector_terms, term_holds
from chartlint.kustomize.tree import FileTree, directory_of, lies_in, matches_by_name
from chartlint.model.data import as_text, dig, leaves, list_at, map_at, text_at
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import unknowns_in
from chartlint.model.values import merged
from chartlint.workspace.loaders.argocd.repositories import Repositories
from chartlint.workspace.loaders.argocd.templates import Parameters, Templates
from chartlint.workspace.loaders.objects import SourceObject

_MOST_SETS = 10_000
_OTHER_CLUSTERS = "it may also generate Applications for clusters that the repository does not define"


class Generated(NamedTuple):
    parameters: Parameters
    files: frozenset[str] = frozenset()  # that they were read from


@dataclass
class Generators:
    """Its methods raise `CannotRenderError` for a generator that needs more than the files."""

    templates: Templates
    repositories: Repositories
    cluster_secrets: Sequence[SourceObject]
    gaps: set[str] = field(default_factory=set)  # why there may be more results

    def run(self, generator: Any) -> list[Generated]:
        known = {
            "list": self._list,
            "git": self._git,
            "clusters": self._clusters,
            "matrix": self._matrix,
            "merge": self._merge,
        }
        name = name_of(generator)
        if name not in known:
            raise CannotRenderError(f"its {name} generator asks a server", kind=UncheckedKind.EXTERNAL)
        settings = map_at(generator, name)
        results = self._with_values(list(known[name](settings)), map_at(settings, "values"))
        return [result for result in results if _selects(dig(generator, "selector"), _flat(result.parameters))]

    def _list(self, settings: dict[str, Any]) -> Iterator[Generated]:
        for element in (
            *list_at(settings, "elements"),
            *list_at(_parsed(text_at(settings, "elementsYaml"), "elementsYaml")),
        ):
            yield Generated(self._shaped(map_at(element)))

    def _git(self, settings: dict[str, Any]) -> Iterator[Generated]:
        url, prefix = text_at(settings, "repoURL"), text_at(settings, "pathParamPrefix")
        is_of_files = not list_at(settings, "directories")
        entries = list_at(settings, "files" if is_of_files else "directories")
        found = _files if is_of_files else _directories
        self.repositories.recognize((url, path) for path in found(self.repositories.files.tree, entries)[:1])
        tree = self.repositories.tree(url, as_text(settings.get("revision")))
        for path in found(tree, entries):
            if not is_of_files:
                yield Generated(self._about_path(path, prefix), frozenset([_file_in(tree, path)]))
                continue
            content = _parsed(tree.source(path).text, tree.source(path).file)
            about = self._about_path(directory_of(path), prefix, path)
            for item in content if isinstance(content, list) else [content]:
                yield Generated(self._shaped(map_at(item)) | about, frozenset([tree.files[path]]))

    def _clusters(self, settings: dict[str, Any]) -> Iterator[Generated]:
        if settings.get("flatList") is True:
            raise CannotRenderError("it needs the list of all clusters", kind=UncheckedKind.UNKNOWN)
        self.gaps.add(_OTHER_CLUSTERS)
        selector, servers = settings.get("selector"), []
        for secret in self.cluster_secrets:
            data = {key: entry.text for key, entry in entries_of(secret.resource).items()}
            metadata = {key: map_at(secret.resource.body, "metadata", key) for key in ("labels", "annotations")}
            servers.append(data.get("server"))
            if _selects(selector, metadata["labels"]):
                about = _about_cluster(data.get("name", ""), data.get("server", ""), data.get("project", ""))
                yield Generated(self._shaped(about | {"metadata": metadata}), frozenset(secret.files))
        if not selector_terms(selector) and IN_CLUSTER.server not in servers:
            yield Generated(_about_cluster(*IN_CLUSTER, ""))

    def _matrix(self, settings: dict[str, Any]) -> Iterator[Generated]:
        """The second generator may use the parameters of the first, which also win."""
        generators = list_at(settings, "generators")
        if len(generators) != 2:
            raise CannotRenderError("its matrix does not have two generators")
        outer, second = self.run(generators[0]), map_at(generators[1])
        name, count = name_of(second), 0
        # A generator's `values` are filled in later, when its own parameters are known too.
        values = map_at(second, name, "values")
        template: Parameters = second | {name: map_at(second, name) | {"values": {}}}
        for first, filled in zip(outer, self.templates.filled(template, [own for own, _ in outer]), strict=True):
            inner = [Generated(merged(own, first.parameters), files | first.files) for own, files in self.run(filled)]
            if (count := count + len(inner)) > _MOST_SETS:
                raise CannotRenderError(f"it generates more than {_MOST_SETS} Applications")
            for parameters, files in self._with_values(inner, values):
                yield Generated(merged(parameters, first.parameters), files)

    def _merge(self, settings: dict[str, Any]) -> Iterator[Generated]:
        def key_of(result: Generated) -> str:
            return repr([_flat(result.parameters).get(as_text(key)) for key in list_at(settings, "mergeKeys")])

        base, *others = [self.run(generator) for generator in list_at(settings, "generators")] or [[]]
        overrides = [{key_of(result): result for result in results} for results in others]
        for result in base:
            layers = [result, *(by_key[key] for by_key in overrides if (key := key_of(result)) in by_key)]
            yield Generated(merged(*(own for own, _ in layers)), frozenset[str]().union(*(read for _, read in layers)))

    def _with_values(self, results: list[Generated], values: dict[str, Any]) -> list[Generated]:
        if not values:
            return results
        filled = self.templates.filled(values, [result.parameters for result in results])
        pairs = zip(results, filled, strict=True)
        return [Generated(own | self._shaped({"values": more}), files) for (own, files), more in pairs]

    def _about_path(self, directory: str, prefix: str, file: str = "") -> Parameters:
        names = {"basename": posixpath.basename(directory)} | ({"filename": posixpath.basename(file)} if file else {})
        names |= {f"{key}Normalized": _normalized(name) for key, name in names.items()}
        segments = directory.split("/")
        if self.templates.uses_go:
            about = {"path": names | {"path": directory, "segments": segments}}
            return {prefix: about} if prefix else about
        flat = {"": directory} | {f".{key}": name for key, name in names.items()}
        flat |= {f"[{index}]": segment for index, segment in enumerate(segments)}
        return {f"{prefix}.path{key}".removeprefix("."): value for key, value in flat.items()}

    def _shaped(self, parameters: Parameters) -> Parameters:
        return parameters if self.templates.uses_go else _flat(parameters)


def name_of(generator: Any) -> str:
    return next((key for key in map_at(generator) if key != "selector"), "empty")


def _directories(tree: FileTree, entries: list[Any]) -> list[str]:
    visible = (path for path in tree.directories if not any(name.startswith(".") for name in path.split("/")))
    return _chosen(visible, entries, matches_by_name)


def _file_in(tree: FileTree, path: str) -> str:
    """One file stands for a directory, since a change that adds or removes the directory has all of them."""
    while path not in tree.files:
        path = tree.children(path)[0]
    return tree.files[path]


def _files(tree: FileTree, entries: list[Any]) -> list[str]:
    """As `git ls-files` matches, so `*` also crosses directories."""
    return _chosen(tree.files, entries, lambda pattern, path: matches(pattern, path) or lies_in(path, pattern))


def _chosen(paths: Iterable[str], entries: list[Any], is_match: Callable[[str, str], bool]) -> list[str]:
    """An exclusion wins, wherever it is in the list."""

    def is_chosen(path: str) -> bool:
        matching = [entry for entry in entries if is_match(text_at(entry, "path").removeprefix("./"), path)]
        return bool(matching) and not any(dig(entry, "exclude") is True for entry in matching)

    return sorted(filter(is_chosen, paths))


def _about_cluster(name: str, server: str, project: str) -> Parameters:
    return {"name": name, "nameNormalized": _normalized(name), "server": server, "project": project}


def _selects(selector: Any, labels: dict[str, Any]) -> bool:
    terms = [(term, labels.get(text_at(term, "key"))) for term in selector_terms(selector)]
    if unknowns_in([list(pair) for pair in terms]):
        raise CannotRenderError("its selector needs an unknown value", kind=UncheckedKind.UNKNOWN)
    return all(term_holds(text_at(term, "operator"), label, list_at(term, "values")) for term, label in terms)


def _flat(parameters: Parameters) -> Parameters:
    return {".".join(map(str, path)): as_text(value) for path, value in leaves(parameters)}


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def _parsed(text: str, name: str) -> Any:
    try:
        return read_one(text).value
    except YamlError:
        raise CannotRenderError(f"one of its generators reads {name}, which is not valid YAML") from None
