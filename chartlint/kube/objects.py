"""Reading Kubernetes objects: the items of a List, fields by pattern, images, label selectors and quantities."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from chartlint.model.data import KeyPath, children, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource

NAME_LABEL = "kubernetes.io/metadata.name"  # the API server gives it to every Namespace
_MULTIPLES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
}
# The digits may be missing: Kubernetes reads `Mi` as zero.
_QUANTITY = re.compile(r"([-+]?)([0-9]*\.?[0-9]*)(?:[eE]([-+]?[0-9]{1,3})|([a-zA-Z]{0,2}))")
_LONGEST = 100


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


def type_of(resource: Resource) -> str:
    """As the fact tables write it: `apps/Deployment`, or `Secret` for the core group."""
    return f"{resource.group}/{resource.kind}".removeprefix("/")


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


def amount_of(value: Any) -> Decimal | None:
    """The amount of a quantity such as `500m` or `2Gi`. None if the value is not one."""
    if type(value) not in (str, int, float):
        return None
    text = str(value).strip(" ")
    found = _QUANTITY.fullmatch(text) if 0 < len(text) <= _LONGEST else None
    if not found:
        return None
    sign, digits, exponent, suffix = found.groups()
    multiple = Decimal(10) ** int(exponent) if exponent else _MULTIPLES.get(suffix)
    return None if multiple is None else Decimal(f"{sign}0{digits}") * multiple
