"""Reading Kubernetes objects: the items of a List, fields by pattern, images and label selectors."""

from collections.abc import Iterator
from typing import Any

from chartlint.model.data import KeyPath, children, dig, list_at, map_at, text_at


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


def paths_matching(body: Any, pattern: str) -> list[KeyPath]:
    """The fields that exist at a dotted path, in which `*` stands for each item of a list."""
    paths: list[KeyPath] = [()]
    for step in pattern.split("."):
        below = ((*path, key) for path in paths for key, _ in children(dig(body, *path)))
        paths = [path for path in below if (isinstance(path[-1], int) if step == "*" else path[-1] == step)]
    return paths


def split_image(image: str) -> tuple[str, str, str]:
    """`ghcr.io/fluxcd/cli:v2@sha256:…` gives `ghcr.io/fluxcd`, `cli` and `v2`."""
    location, _, name_and_tag = image.partition("@")[0].rpartition("/")
    name, _, tag = name_and_tag.partition(":")
    return location, name, tag


def selector_terms(selector: Any) -> list[Any]:
    """The `matchExpressions` of a label selector, and its `matchLabels` in the same form."""
    pairs = map_at(selector, "matchLabels").items()
    equalities = [{"key": key, "operator": "In", "values": [value]} for key, value in pairs]
    return [*equalities, *list_at(selector, "matchExpressions")]


def term_holds(operator: str, label: Any, values: list[Any]) -> bool:
    """`label` is None if the object does not have it. A term with an unknown operator holds."""
    if operator in ("In", "NotIn"):
        return (label in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (label is not None) == (operator == "Exists")
    return True
