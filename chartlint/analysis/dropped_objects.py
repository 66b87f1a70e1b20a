"""Objects that a change removes from the manifest: which line removes them, and whether `keep` comes too late."""

from chartlint.analysis.change import Change
from chartlint.analysis.change_conditions import condition_about
from chartlint.analysis.hooks import hook_field
from chartlint.analysis.resource_policy import POLICY, is_kept
from chartlint.analysis.templates import condition_actions, subchart_of
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer, Value
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, with_condition
from chartlint.template.actions import selections

_NAMING_VALUES = ("nameOverride", "fullnameOverride", "namespaceOverride")


def problem_about_dropped(change: Change, old: Resource, level: Level, message: str, advice: str) -> Problem:
    """Points to the line that removes the object, and then to the object as it was deployed."""
    deployer = deployer_of(change.new)
    if not is_kept(old):
        deployed = Field(old), "it was deployed without keep" if deployer.runs_helm else "as it was deployed"
    elif deployer.keeps(old):
        deployed = Field(old, POLICY), "it was deployed with keep"
    else:
        deployed = Field(old, POLICY), f"{deployer.name} does not read this when it prunes"
    problem = Problem(level, message, *_cause(change, old), related=(deployed,), help=advice)
    return with_condition(problem, condition_about(change, old))


def _cause(change: Change, old: Resource) -> tuple[Pointer, str]:
    """The line in the work tree that best explains why the object is gone, and its label."""
    if counterpart := change.counterpart(old):
        return hook_field(counterpart) if counterpart.hook_events else Field(
            counterpart
        ), "no longer part of the manifest"
    if successor := change.successor(old):
        naming = next((path for path in change.changed_values if path[-1] in _NAMING_VALUES), None)
        part = "namespace" if successor.name == old.name else "name"
        label = f"renames it to {successor.name}" if part == "name" else "moves it to another namespace"
        return Value(naming) if naming else Field(successor, ("metadata", part)), label
    if switch := _switch_of(change, old):
        return Value(switch), "disables it"
    now, then = deployer_of(change.new), deployer_of(change.old)
    if then.declaration and (at := now.post_renderers) and _value_of(at) not in (None, _value_of(then.post_renderers)):
        return at, "the output of these post-renderers does not have it"
    if change.new.template(old.origin.file):
        return ChartLine(old.origin.file), "no longer renders it"
    return now.chart_version or ChartField(("version",)), "this version no longer renders it"


def _value_of(field: Field | None) -> object:
    return field and dig(field.resource.body, *field.path)


def _switch_of(change: Change, old: Resource) -> KeyPath | None:
    """A changed value that enables the object's subchart, or that a condition around the object reads."""
    subchart = subchart_of(old)
    switches: set[KeyPath] = {(*subchart, "enabled")} if subchart else set()
    for dependency in list_at(change.new.metadata, "dependencies"):
        if subchart and subchart[0] in (text_at(dependency, "name"), text_at(dependency, "alias")):
            switches |= {tuple(path.strip().split(".")) for path in text_at(dependency, "condition").split(",")}
            switches |= {("tags", str(tag)) for tag in list_at(dependency, "tags")}
    # `with` and variables split a path, so look for each key on its own.
    read = {name for test in condition_actions(change.new, old) for use in selections(test) for name in use.fields}
    for path in change.changed_values:
        own = path[len(subchart) :] if path[: len(subchart)] == subchart else path
        if path in switches or (own and read.issuperset(own)):
            return path
    return None


def is_kept_too_late(change: Change, old: Resource) -> bool:
    if is_kept(old) or not deployer_of(change.new).runs_helm:
        return False
    if new := change.counterpart(old) or change.successor(old):
        return new.annotations.get(RESOURCE_POLICY) == "keep" and not new.hook_events
    then, now = (RESOURCE_POLICY in side.template(old.origin.file) for side in (change.old, change.new))
    neighbours = [resource for resource in change.new.resources if resource.origin.file == old.origin.file]
    return now and not then and not any(map(is_kept, neighbours))
