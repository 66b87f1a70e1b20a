"""Finds and updates what refers to an object by API version: patches, targets, field specs and references.

If only the object gets a new version, a patch breaks the build, and a target or field spec silently matches nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from chartlint.documents.fragment import Fragment, fragments_of
from chartlint.fix.editor import UnfixableError
from chartlint.fix.replacements import WrittenValue
from chartlint.flux import migration, versions
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.patches import fits
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, directory_of, join
from chartlint.model.data import KeyPath, as_text, children, dig, list_at, map_at, text_at
from chartlint.model.fix import Edit, Remove, Rename, Set
from chartlint.model.resource import group_of
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.entry_points import files_read_by
from chartlint.workspace.loaders.flux.sources import in_source

_PATCH_LISTS = ("patches", "patchesStrategicMerge", "patchesJson6902")
_KEYWORDS = ("patches", "replacements", "configurations", "objref")
API_VERSION = ("apiVersion",)

DocumentEdit = tuple[Fragment, Edit]


class MentionKind(Enum):
    PATCH = auto()  # a partial object
    OPERATIONS = auto()  # a JSON patch
    SELECTOR = auto()  # a map with `group`, `version` and `kind`
    REFERENCE = auto()  # a map with `apiVersion` and `kind`


@dataclass(frozen=True)
class MigratedObject:
    """An object that gets another apiVersion."""

    file: str
    api_version: str
    kind: str
    written_name: str
    built_name: str
    releases: tuple[str, ...] | None  # those that render it, if a chart holds it


@dataclass(frozen=True)
class _Context:
    file: str
    root: Any  # the outermost document
    is_local: bool = False  # it applies only to what `root` builds
    is_post_render: bool = False


@dataclass(frozen=True)
class Mention:
    form: MentionKind
    at: WrittenValue
    selector: dict[str, Any]  # which objects it is about
    context: _Context
    is_binding: bool = True  # False for a patch under a target, whose own apiVersion kustomize ignores

    @cached_property
    def is_for_many(self) -> bool:
        return not re.fullmatch(r"[\w.-]+", as_text(self.selector.get("name")))

    def is_for(self, api_version: str, kind: str) -> bool:
        group, _, version = api_version.rpartition("/")
        facts = {"kind": kind, "version": version, "group": group}
        return all(_fits(self.selector.get(key), fact) for key, fact in facts.items())

    def names(self, migrated: MigratedObject) -> bool:
        name, first, last = as_text(self.selector.get("name")), migrated.written_name, migrated.built_name
        # Between its file and the cluster a name may gain prefixes and suffixes.
        if self.is_for_many:
            return _fits(name, first) or _fits(name, last)
        return name in (first, last) or bool(first and first in name and name in last)


@dataclass
class Mentions:
    files: Files
    _by_file: dict[str, list[Mention]] = field(default_factory=dict)
    _by_type: dict[tuple[str, str], list[Mention]] = field(default_factory=dict)
    _scopes: dict[int, set[str] | None] = field(default_factory=dict)

    def of(self, migrated: MigratedObject) -> Iterator[Mention]:
        for mention in self._near(migrated.api_version, migrated.kind):
            if mention.names(migrated) and self._reaches(mention.context, migrated):
                yield mention

    def _near(self, api_version: str, kind: str) -> list[Mention]:
        """Only files that may hold a mention are parsed."""
        if (api_version, kind) not in self._by_type:
            holding = (file for file in self.files.manifests if api_version in self.files.source(file).text)
            found = (mention for file in dict.fromkeys([*self._patching, *holding]) for mention in self._in_file(file))
            self._by_type[api_version, kind] = [mention for mention in found if mention.is_for(api_version, kind)]
        return self._by_type[api_version, kind]

    @cached_property
    def _patching(self) -> list[str]:
        return [
            file
            for file in self.files.manifests
            if any(keyword in self.files.source(file).text for keyword in _KEYWORDS)
        ]

    def _in_file(self, file: str) -> list[Mention]:
        if file not in self._by_file:
            roots = [root for root in self._roots(file) if dig(root.value, "kind") != "CustomResourceDefinition"]
            self._by_file[file] = [found for root in roots for found in self._below(root, _Context(file, root.value))]
        return self._by_file[file]

    def _roots(self, file: str) -> list[WrittenValue]:
        return list(map(WrittenValue, fragments_of(self.files.source(file))))

    def _named_file(self, context: _Context, name: Any) -> list[WrittenValue]:
        file = join(directory_of(context.file), as_text(name))
        return self._roots(file) if _is_kustomization(context.file) and file in self.files.tree.files else []

    def _below(self, node: WrittenValue, context: _Context, *, selects: bool = False) -> Iterator[Mention]:
        """Mentions below `node`, except in chart values. With `selects`, a map with a `version` can be a selector."""
        value = node.value
        if isinstance(value, dict) and node.path:
            if value.get("version") and (value.get("kind") or value.get("group")) and selects:
                yield Mention(MentionKind.SELECTOR, node, value, context)
            elif text_at(value, "apiVersion") and text_at(value, "kind") and "metadata" not in value:
                yield Mention(MentionKind.REFERENCE, node, _selector_of(value, value.get("name")), context)
        for key, child in children(value):
            if not isinstance(child, dict | list) or (*node.path[-1:], key) == ("spec", "values"):
                continue
            inner = node.below(key)
            is_own = dig(context.root, "spec") is value or context.root is value
            local = _Context(context.file, context.root, is_own, context.is_post_render)
            if key in _PATCH_LISTS and isinstance(child, list):
                for index in range(len(child)):
                    yield from self._in_patch_entry(inner.below(index), local, context)
            elif key in ("configurations", "replacements") and _is_kustomization(context.file):
                names = (dig(entry, "path") or entry for _, entry in children(child))
                for root in (inner, *(root for name in names for root in self._named_file(context, name))):
                    yield from self._below(root, local, selects=True)
            else:
                deeper = _Context(context.file, context.root, False, True) if key == "postRenderers" else context
                yield from self._below(inner, deeper, selects=selects)

    def _in_patch_entry(self, entry: WrittenValue, local: _Context, outer: _Context) -> Iterator[Mention]:
        target = map_at(entry.value, "target")
        if target.get("version") or target.get("group"):
            yield Mention(MentionKind.SELECTOR, entry.below("target"), target, local)
        for patch in self._documents_of(entry, local):
            if text_at(patch.value, "apiVersion"):
                own = _selector_of(patch.value, dig(patch.value, "metadata", "name"))
                selector = target | {"kind": own["kind"], "group": own["group"]} if target else own
                yield Mention(MentionKind.PATCH, patch, selector, local, is_binding=not target)
            elif target and isinstance(patch.value, list):
                yield Mention(MentionKind.OPERATIONS, patch, target, local)
            yield from self._below(patch, outer)

    def _documents_of(self, entry: WrittenValue, context: _Context) -> Sequence[WrittenValue]:
        if isinstance(entry.value, str):
            return self._named_file(context, entry.value) or entry.embedded()
        if dig(entry.value, "kind"):
            return [entry]
        if list_at(entry.value, "patch"):
            return [entry.below("patch")]
        return self._named_file(context, dig(entry.value, "path")) or entry.below("patch").embedded()

    def _reaches(self, context: _Context, migrated: MigratedObject) -> bool:
        if context.is_post_render or migrated.releases is not None:
            name = as_text(dig(context.root, "metadata", "name"))
            owners = (re.split(r"[ /]", label)[-1] for label in migrated.releases or ())
            return context.is_post_render and name in owners
        if not context.is_local:
            return True
        if id(context.root) not in self._scopes:
            self._scopes[id(context.root)] = self._scope(context)
        scope = self._scopes[id(context.root)]
        return scope is None or migrated.file in scope

    def _scope(self, context: _Context) -> set[str] | None:
        """The files that a kustomization builds. None if that depends on what includes it, as for a component."""
        tree, spec = self.files.tree, map_at(context.root, "spec")
        if text_at(spec, "path") and tree.is_directory(directory := in_source(spec["path"])):
            return files_read_by(tree, directory, Edits.of(spec))
        if _is_kustomization(context.file) and not spec and dig(context.root, "kind") != "Component":
            return files_read_by(tree, directory_of(context.file), None)
        return None


def _selector_of(value: Any, name: Any) -> dict[str, Any]:
    api_version = text_at(value, "apiVersion")
    group, version = group_of(api_version) or "^$", api_version.rpartition("/")[2]
    return {"group": group, "version": version, "kind": text_at(value, "kind"), "name": name}


def _is_kustomization(file: str) -> bool:
    return file.rpartition("/")[2] in KUSTOMIZATION_NAMES


def _fits(pattern: Any, text: str) -> bool:
    return pattern == text or fits(as_text(pattern), text)


def object_edits(body: WrittenValue, new: str) -> Iterator[DocumentEdit]:
    """For an object, or a patch in the shape of one."""
    return ((body.fragment, replace(edit, path=(*body.path, *edit.path))) for edit in _migration(body.value, new))


def mention_edits(mention: Mention, migrated: MigratedObject, new: str) -> Iterator[DocumentEdit]:
    at = mention.at
    match mention.form:
        case MentionKind.PATCH:
            yield from object_edits(at, new)
        case MentionKind.REFERENCE:
            yield at.fragment, Set((*at.path, *API_VERSION), new)
        case MentionKind.SELECTOR:
            yield from ((at.fragment, edit) for edit in _selector_edits(mention, migrated.api_version, new))
        case MentionKind.OPERATIONS:
            # In reverse order, so that removing an operation does not shift the other indexes.
            for index, _ in reversed(list(children(at.value))):
                yield from ((at.fragment, edit) for edit in _operation(at.below(index), migrated.kind, new))


def _selector_edits(mention: Mention, old: str, new: str) -> Iterator[Edit]:
    selector, path = mention.at.value, mention.at.path
    for key, before, after in zip(
        ("group", "version"), old.rpartition("/")[::2], new.rpartition("/")[::2], strict=True
    ):
        if selector.get(key) == before != after:
            # Without the key, the selector matches both the migrated objects and the others.
            yield Remove((*path, key)) if mention.is_for_many and "kind" in selector else Set((*path, key), after)


def _operation(operation: WrittenValue, kind: str, new: str) -> Iterator[Edit]:
    """Migrates one JSON patch operation, by migrating an object that has only that value at that path."""
    pointer, body = text_at(operation.value, "path"), dig(operation.value, "value")
    if not pointer.startswith("/spec") or dig(operation.value, "op") not in ("add", "replace"):
        return
    path: KeyPath = tuple(0 if part == "-" or part.isdigit() else part for part in pointer.split("/")[1:])
    for step in reversed(path):
        body = [body] if step == 0 else {step: body}
    for edit in _migration({"apiVersion": new, "kind": kind, **body}, new):
        if len(edit.path) > len(path):
            yield replace(edit, path=(*operation.path, "value", *edit.path[len(path) :]))
        elif isinstance(edit, Remove):
            yield Remove(operation.path)
        elif len(edit.path) < len(path):
            raise UnfixableError(f"a JSON patch writes {pointer}, a part of a field that {new} lacks")
        elif isinstance(edit, Rename):
            yield Set((*operation.path, "path"), f"{pointer.rpartition('/')[0]}/{edit.name}")
        elif isinstance(edit, Set):
            yield Set((*operation.path, "value"), edit.value)


def _migration(body: Any, new: str) -> list[Edit]:
    api = versions.find(new, text_at(body, "kind"))
    if not (api and api.stored):
        return [Set(API_VERSION, new)] if text_at(body, "apiVersion") != new else []
    edits = migration.migrate(body, api.stored[-1])
    if edits is None:
        raise UnfixableError("a field that has to move is not well formed")
    return edits
