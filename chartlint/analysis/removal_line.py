"""Which line of a change takes an object out of the manifest."""

import re

from chartlint.analysis.change import Change
from chartlint.analysis.templates import conditions, subchart_of
from chartlint.model.data import KeyPath, dig, has, list_at, text_at
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer, Value
from chartlint.model.resource import Resource

_NAMING_VALUES = ("nameOverride", "fullnameOverride", "namespaceOverride")
_POST_RENDERERS = ("spec", "postRenderers")
_VERSION = ("spec", "chart", "spec", "version")


def cause_of_dropping(change: Change, old: Resource) -> tuple[Pointer, str]:
    """The line of the work tree that is nearest to why the object is gone, with a label."""
    if counterpart := change.counterpart(old, change.new):
        hook = ("metadata", "annotations", "helm.sh/hook")
        return Field(counterpart, hook if counterpart.hook_events else ("kind",)), "here it is no part of the manifest"
    if successor := change.successor(old):
        naming = next((path for path in change.changed_values if path[-1] in _NAMING_VALUES), None)
        part = "namespace" if successor.name == old.name else "name"
        label = f"makes it {successor.name}" if part == "name" else "moves it to another namespace"
        return Value(naming) if naming else Field(successor, ("metadata", part)), label
    if switch := _switch_of(change, old):
        return Value(switch), "switches it off"
    owner, earlier = change.new.helm_release, change.old.helm_release
    if owner and earlier and dig(owner.body, *_POST_RENDERERS) not in (None, dig(earlier.body, *_POST_RENDERERS)):
        return Field(owner, _POST_RENDERERS), "it is not in what these give"
    if change.new.template(old.origin.file):
        return ChartLine(old.origin.file), "no longer renders it"
    version = Field(owner, _VERSION) if owner and has(owner.body, _VERSION) else ChartField(("version",))
    return version, "this version no longer renders it"


def _switch_of(change: Change, old: Resource) -> KeyPath | None:
    """A changed value that the object's subchart, or a condition around it, hangs on."""
    subchart = subchart_of(old)
    switches: set[KeyPath] = {(*subchart, "enabled")} if subchart else set()
    for dependency in list_at(change.new.metadata, "dependencies"):
        if subchart and subchart[0] in (text_at(dependency, "name"), text_at(dependency, "alias")):
            switches |= {tuple(path.strip().split(".")) for path in text_at(dependency, "condition").split(",")}
            switches |= {("tags", str(tag)) for tag in list_at(dependency, "tags")}
    # `with` and variables split a path, so its keys are looked for one by one.
    read = set(re.findall(r"\.(\w+)", conditions(change.new, old)))
    for path in change.changed_values:
        own = path[len(subchart) :] if path[: len(subchart)] == subchart else path
        if path in switches or (own and read.issuperset(own)):
            return path
    return None
