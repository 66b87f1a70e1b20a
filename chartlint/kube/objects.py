"""The objects that a document stands for."""

from collections.abc import Iterator
from typing import Any

from chartlint.model.data import KeyPath, text_at


def objects_in(document: Any, prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The document itself, or the items of a List, each with its path."""
    if not isinstance(document, dict):
        return
    kind = text_at(document, "kind")
    items = document.get("items")
    if not (kind.endswith("List") and (isinstance(items, list) or (items is None and kind == "List"))):
        yield prefix, document
        return
    for index, item in enumerate(items or ()):
        if isinstance(item, dict) and kind != "List" and not (item.get("kind") or item.get("apiVersion")):
            # The items of a typed list, such as a ConfigMapList, take their type from it.
            item = {**item, "apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
        yield from objects_in(item, (*prefix, "items", index))
