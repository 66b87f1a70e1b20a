"""The fields of the built-in types, in each minor.

A type is named `apps/v1/Deployment`, `[]TYPE` for a list, `{}TYPE` for a map, or is one of the scalars `string`,
`boolean`, `int32`, `int64`, `int-or-string`, `quantity`, `bytes`, `time` and `any`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.model.catalog import read_facts

METADATA = "meta.k8s.io/v1/ObjectMeta"


@dataclass(frozen=True)
class Shape:
    """The type of a field in a range of minors."""

    type: str
    first: int
    last: int
    keys: tuple[str, ...]  # that tell the items of a list apart, for server-side apply


def type_of(api_version: str, kind: str, minor: int) -> str:
    """Empty for a kind that is not built into that minor."""
    api, name = apis.find(api_version, kind), f"{api_version}/{kind}"
    exists = api and api.availability(minor) in (Availability.SERVED, Availability.OFF_BY_DEFAULT)
    return name if exists and minor >= apis.OLDEST_MINOR and name in _table() else ""


@cache
def fields(struct: str, minor: int) -> Mapping[str, Shape]:
    """A minor that is newer than the table gets the newest known fields. Empty if the type is not a struct."""
    minor = min(minor, apis.newest_minor())
    shapes = ((name, shape) for name in _table().get(struct, ()) for shape in history(struct, name))
    return {name: shape for name, shape in shapes if shape.first <= minor <= shape.last}


def history(struct: str, name: str) -> Iterator[Shape]:
    for span in filter(None, _table().get(struct, {}).get(name, "").split("; ")):
        holds, minors, *keys = span.split()
        first, _, last = minors.partition("-")
        yield Shape(holds, int(first), int(last or apis.newest_minor()), tuple(keys))


@cache
def _table() -> dict[str, dict[str, str]]:
    types: dict[str, dict[str, str]] = read_facts("kubernetes-fields.json")["types"]
    return types
