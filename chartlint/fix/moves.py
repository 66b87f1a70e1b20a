"""The edits that move a document, a patch, a selector or a reference to an object's new API version."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.documents.fragment import Fragment
from chartlint.fix.editor import UnfixableError
from chartlint.fix.mentions import Form, Mention, Moving
from chartlint.fix.replacements import WrittenValue
from chartlint.flux import migration, versions
from chartlint.model.data import KeyPath, children, dig, text_at
from chartlint.model.fix import Edit, Remove, Rename, Set

API_VERSION = ("apiVersion",)

Change = tuple[Fragment, Edit]


def moved(body: WrittenValue, new: str) -> Iterator[Change]:
    """For an object, or a patch in the shape of one."""
    return ((body.fragment, replace(edit, path=(*body.path, *edit.path))) for edit in _migration(body.value, new))


def following(mention: Mention, moving: Moving, new: str) -> Iterator[Change]:
    at = mention.at
    match mention.form:
        case Form.PATCH:
            yield from moved(at, new)
        case Form.REFERENCE:
            yield at.fragment, Set((*at.path, *API_VERSION), new)
        case Form.SELECTOR:
            yield from ((at.fragment, edit) for edit in _reselected(mention, moving.api_version, new))
        case Form.OPERATIONS:
            # In reverse order, so that removing an operation does not shift the other indexes.
            for index, _ in reversed(list(children(at.value))):
                yield from ((at.fragment, edit) for edit in _operation(at.below(index), moving.kind, new))


def _reselected(mention: Mention, old: str, new: str) -> Iterator[Edit]:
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
