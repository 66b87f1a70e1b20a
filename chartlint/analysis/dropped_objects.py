"""Objects that a change takes out of the manifest: which line does that, and whether `keep` comes too late."""

from chartlint.analysis import resource_policy
from chartlint.analysis.change import Change
from chartlint.analysis.templates import condition_actions, subchart_of
from chartlint.deployers import deployer_of
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer, Value
from chartlint.model.resource import Resource
from chartlint.template.actions import selections

_NAMING_VALUES = ("nameOverride", "fullnameOverride", "namespaceOverride")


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
    now, then = deployer_of(change.new), deployer_of(change.old)
    if then.declaration and (at := now.post_renderers) and _value_of(at) not in (None, _value_of(then.post_renderers)):
        return at, "it is not in what these give"
    if change.new.template(old.origin.file):
        return ChartLine(old.origin.file), "no longer renders it"
    return now.chart_version or ChartField(("version",)), "this version no longer renders it"


def _value_of(field: Field | None) -> object:
    return field and dig(field.resource.body, *field.path)


def _switch_of(change: Change, old: Resource) -> KeyPath | None:
    """A changed value that the object's subchart, or a condition around it, hangs on."""
    subchart = subchart_of(old)
    switches: set[KeyPath] = {(*subchart, "enabled")} if subchart else set()
    for dependency in list_at(change.new.metadata, "dependencies"):
        if subchart and subchart[0] in (text_at(dependency, "name"), text_at(dependency, "alias")):
            switches |= {tuple(path.strip().split(".")) for path in text_at(dependency, "condition").split(",")}
            switches |= {("tags", str(tag)) for tag in list_at(dependency, "tags")}
    # `with` and variables split a path, so its keys are looked for one by one.
    read = {name for test in condition_actions(change.new, old) for use in selections(test) for name in use.fields}
    for path in change.changed_values:
        own = path[len(subchart) :] if path[: len(subchart)] == subchart else path
        if path in switches or (own and read.issuperset(own)):
            return path
    return None


def is_kept_too_late(change: Change, old: Resource) -> bool:
    if resource_policy.is_kept(old):
        return False
    if heir := change.counterpart(old, change.new) or change.successor(old):
        return heir.annotations.get(resource_policy.ANNOTATION) == "keep" and not heir.hook_events
    then, now = (resource_policy.ANNOTATION in side.template(old.origin.file) for side in (change.old, change.new))
    neighbours = [resource for resource in change.new.resources if resource.origin.file == old.origin.file]
    return now and not then and not any(map(resource_policy.is_kept, neighbours))
