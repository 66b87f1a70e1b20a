"""The changes to a custom resource that its CRD's transition rules reject. `self == oldSelf` needs no CEL library."""

from collections.abc import Iterator
from typing import Any

from chartlint.kube import cel
from chartlint.kube.cel_rules import FIRST_MINOR, as_cel, broken, schema_below
from chartlint.kube.equality import Difference, differences
from chartlint.kube.immutable import ImmutableFieldError
from chartlint.kube.structural import with_defaults
from chartlint.model.data import KeyPath, dig, leaves, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown


def schema_in(crd: Resource, resource: Resource) -> dict[str, Any]:
    """Empty if the definition is not that of the resource."""
    spec = crd.body.get("spec")
    if crd.kind != "CustomResourceDefinition" or text_at(spec, "names", "kind") != resource.kind:
        return {}
    versions = {
        f"{text_at(spec, 'group')}/{text_at(version, 'name')}": version for version in list_at(spec, "versions")
    }
    return map_at(versions, resource.api_version, "schema", "openAPIV3Schema")


def rejections(schema: dict[str, Any], old: Resource, new: Resource, minor: int) -> Iterator[ImmutableFieldError]:
    if minor >= FIRST_MINOR and old.api_version == new.api_version:
        yield from _rejections(schema, _as_rules_see(schema, old), _as_rules_see(schema, new), ())


def _as_rules_see(schema: dict[str, Any], resource: Resource) -> dict[str, Any]:
    """They see only the name of the metadata. The controller writes the status."""
    body = {key: value for key, value in with_defaults(schema, resource.body).items() if key != "status"}
    return body | {"metadata": {"name": resource.name}}


def _rejections(schema: Any, old: Any, new: Any, path: KeyPath) -> Iterator[ImmutableFieldError]:
    """The server runs such a rule only where both objects have the field."""
    if old is None or new is None or old == new:
        return
    for rule in list_at(schema, "x-kubernetes-validations"):
        if "".join(text_at(rule, "rule").split()) in ("self==oldSelf", "oldSelf==self") and _differ(schema, old, new):
            words = "" if dig(rule, "messageExpression") else text_at(rule, "message").strip() or "failed rule"
            yield ImmutableFieldError(path, Difference(path, old, new), words or "is invalid")
            return
        if error := _by_cel(rule, schema, old, new, path):
            yield error
            return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new:
            yield from _rejections(schema_below(schema, key), old.get(key), new[key], (*path, key))
    elif keys := list_at(schema, "x-kubernetes-list-map-keys"):
        earlier = {repr([dig(item, key) for key in keys]): item for item in list_at(old)}
        for index, item in enumerate(list_at(new)):
            counterpart = earlier.get(repr([dig(item, key) for key in keys]))
            yield from _rejections(schema.get("items"), counterpart, item, (*path, index))


def _by_cel(rule: Any, schema: Any, old: Any, new: Any, path: KeyPath) -> ImmutableFieldError | None:
    expression = text_at(rule, "rule")
    if "oldSelf" not in expression or not cel.is_installed():
        return None
    if dig(rule, "optionalOldSelf") is True:
        rule = rule | {"rule": f"cel.bind(oldSelf, optional.of(oldSelf), ({expression}))"}
    variables = {name: as_cel(schema, value, is_ordered=False) for name, value in (("oldSelf", old), ("self", new))}
    found = next(broken(rule, path, variables), None)
    message = found and ("failed rule" if found.message.startswith("failed rule") else found.message)
    difference = next(differences(old, new, path), Difference(path, old, new))
    return ImmutableFieldError(path or difference.path, difference, message) if message else None


def _differ(schema: Any, old: Any, new: Any) -> bool:
    return _canonical(schema, old) != _canonical(schema, new) and not any(
        is_unknown(leaf) for _, leaf in leaves([old, new])
    )


def _canonical(schema: Any, value: Any) -> Any:
    """CEL sees no undeclared field, no order in a set or a keyed list, and the meaning of a time, not its text."""
    if isinstance(value, dict):
        return {
            key: _canonical(schema_below(schema, key), value[key]) for key in sorted(value) if schema_below(schema, key)
        }
    if isinstance(value, list):
        items = [_canonical(dig(schema, "items"), item) for item in value]
        return sorted(items, key=repr) if dig(schema, "x-kubernetes-list-type") in ("set", "map") else items
    return None if dig(schema, "format") in ("duration", "date-time") else value
