"""What the template of an object may do. The code shows where to look, and a render decides."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from chartlint.analysis.matching import in_variant, is_renamed
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, as_text, dig, leaves
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource
from chartlint.template.actions import branches, feeding, is_only_a_test, selections, truth, values_named, writers
from chartlint.template.objects import NameLine, deciding_actions, name_lines
from chartlint.template.syntax import Action, Template, parse

_HASHES = ("sha1sum", "sha256sum", "sha512sum", "adler32sum")
_ENCODERS = ("toYaml", "toJson", "toRawJson", "toPrettyJson")
_CHOICES = ("default", "coalesce", "ternary", "or", "and")
_DIGITS = re.compile(r"[0-9]+")
_DIGEST = re.compile(r"(?=[a-f]{0,3}[0-9])[0-9a-f]{4,}")
_TIMESTAMP = re.compile(r"\d\d")


def template_of(release: Release, resource: Resource) -> Template:
    return _parser(release)(release.template(resource.origin.file), resource.origin.file)


def actions_run(release: Release, resource: Resource) -> list[Action]:
    """The actions of the object's template, and of each helper and file that it includes."""
    templates = templates_run(release, template_of(release, resource))
    return [action for template in templates for action in template.actions]


def templates_run(release: Release, start: Template) -> list[Template]:
    """The template, and each helper and file that it includes at any depth."""
    templates = [start]
    for template in templates:
        called = (found for action in template.actions for found in _called(release, action, start.name))
        templates += [found for found in dict.fromkeys(called) if found not in templates]
    return templates


def condition_actions(release: Release, resource: Resource) -> list[Action]:
    """The actions that may decide whether the object is rendered at all."""
    return _feeding(release, resource, deciding_actions(template_of(release, resource), resource.kind), conditions=True)


def name_actions(release: Release, resource: Resource) -> list[Action]:
    """The actions that may produce the object's name, in any branch."""
    return _feeding(release, resource, [action for line in _name_lines(release, resource) for action in line.actions])


def values_read(release: Release, resource: Resource, actions: Iterable[Action]) -> list[KeyPath]:
    """As keys of the top chart's values. An action that only tests or renames a value does not count."""
    keys, values = subchart_of(resource), _own_values(release, resource)
    reads = ((action, path) for action in actions for path in values_named(action, values))
    return [(*keys, *path) for action, path in reads if not is_only_a_test(action, dig(values, *path))]


def subchart_of(resource: Resource) -> tuple[str, ...]:
    """The key that holds the values of the object's own chart."""
    return tuple(re.findall(r"(?:^|/)charts/([^/]+)", resource.origin.file))


def only_install_renders(release: Release, resource: Resource) -> Answer:
    """Whether an upgrade leaves the object out, even on the same cluster. Unknown if it cannot be rendered."""
    if not any(action.reads("IsInstall", "IsUpgrade", "Revision") for action in condition_actions(release, resource)):
        return Answer.NO
    if not (upgrade := release.variant(RenderOverrides(revision=2))):
        return Answer.UNKNOWN
    return Answer.NO if in_variant(resource, upgrade) else Answer.YES


def has_literal_name(release: Release, resource: Resource) -> bool:
    lines = name_lines(template_of(release, resource), resource.kind, resource.name)
    return bool(lines) and not any(line.actions for line in lines)


def condition_about_name(release: Release, resource: Resource) -> str:
    """For a failure that happens only if the next upgrade keeps the object's name. Empty if nothing says otherwise."""
    if time_in_name(release, resource) is Answer.UNKNOWN:
        return "unless the timestamp in its name comes from `now`"
    return "unless its name has the release revision" if revision_in_name(release, resource) is Answer.UNKNOWN else ""


def revision_in_name(release: Release, resource: Resource) -> Answer:
    if not any(action.reads("Revision") for action in name_actions(release, resource)):
        return Answer.NO
    if variant := release.variant(RenderOverrides(revision=2)):
        return Answer.YES if is_renamed(resource, release, variant) else Answer.NO
    return _flows_into_name(release, resource, lambda action: action.reads("Revision"), _DIGITS)


def time_in_name(release: Release, resource: Resource) -> Answer:
    """Two renders cannot show this, because they may run in the same second.

    Unknown if the branch that calls `now` may not be the one that wrote the name.
    """
    answer = _flows_into_name(release, resource, _reads_clock, _TIMESTAMP)
    if answer is Answer.NO and _TIMESTAMP.search(resource.name):
        # A helper that writes the name line may get the time as an argument.
        helpers = {action.template.name for line in _name_lines(release, resource) for action in line.actions}
        calls = (action for action in actions_run(release, resource) if helpers.intersection(action.helpers_called))
        is_passed = any(map(_reads_clock, feeding(calls, lambda _action: [])))
        return Answer.UNKNOWN if is_passed and _TIMESTAMP.search(_computed_part(release, resource)) else answer
    return answer


def content_in_name(release: Release, resource: Resource) -> Answer:
    """Whether the name contains a hash of values or files."""
    if (answer := _flows_into_name(release, resource, lambda action: action.calls(*_HASHES), _DIGEST)) is Answer.NO:
        return answer
    hashes = [action for action in _printed_in_name(release, resource, surely=False) if action.calls(*_HASHES)]
    hashed = _feeding(release, resource, hashes)
    if any(action.reads("Files", "Template") for action in hashed):
        return answer  # no variant can change a file
    # A chart hashes a name only to shorten it, and such a hash does not change.
    paths = [path for path in values_read(release, resource, hashed) if not _is_a_name(path)]
    changed = {
        path: f"{value}x" if isinstance(value, str) else value + 1
        for base in paths
        for path, value in leaves(dig(release.values, *base), base)
        if value and type(value) in (str, int, float)
    }
    if changed and (variant := release.variant(RenderOverrides(values=changed))):
        return Answer.NO if in_variant(resource, variant) else Answer.YES
    return answer if paths or any(action.calls(*_ENCODERS) for action in hashed) else Answer.NO


def _flows_into_name(
    release: Release, resource: Resource, is_source: Callable[[Action], bool], shape: re.Pattern[str]
) -> Answer:
    """Whether the result of a source flows into the name, and the rendered name has a computed part of that shape."""
    if not shape.search(resource.name) or not any(map(is_source, name_actions(release, resource))):
        return Answer.NO
    if not any(map(is_source, _printed_in_name(release, resource, surely=False))):
        return Answer.NO
    if not shape.search(_computed_part(release, resource)):
        return Answer.NO
    # Several lines may fit the name. Each of them must lead to a source.
    lines = _name_lines(release, resource)
    is_sure = all(any(map(is_source, _printed_in_name(release, resource, [line], surely=True))) for line in lines)
    return Answer.YES if is_sure else Answer.UNKNOWN


def _printed_in_name(
    release: Release, resource: Resource, lines: Iterable[NameLine] = (), *, surely: bool
) -> list[Action]:
    """The actions whose result may reach the name with these values, or that surely does."""
    lines, values = list(lines) or _name_lines(release, resource), _own_values(release, resource)
    given = {clause for line in lines for clause in line.clauses}

    def follow(action: Action) -> bool:
        tests = branches(clause for clause in action.within if clause not in given)
        results = [(truth(test.pipeline, values), wanted) for test, wanted in tests]
        if not surely:
            return all(result in (wanted, None) for result, wanted in results)
        has_choice = action.calls(*_CHOICES) or any(len(writers(action, use.holder)) > 1 for use in selections(action))
        return not has_choice and all(result is wanted for result, wanted in results)

    def printed(action: Action) -> list[Action]:
        return [inner for template in _run_by(release, resource, action) for inner in template.actions if inner.prints]

    return feeding((action for line in lines for action in line.actions if action.prints), printed, follow=follow)


def _computed_part(release: Release, resource: Resource) -> str:
    """The rendered name without what was copied into it from the release, the chart, the values or the template."""
    actions = name_actions(release, resource)
    fields = {field.lower() for action in actions for use in selections(action) for field in use.fields}
    inputs = [release.name, release.namespace] if "namespace" in fields else [release.name]
    inputs += (text for action in actions for text in action.strings)
    fields.update(map(str.lower, inputs))  # a string may be the key of a value
    for data in (release.metadata, release.values):
        inputs += (as_text(value) for path, value in leaves(data) if path and str(path[-1]).lower() in fields)
    inputs += (line.text for line in _name_lines(release, resource))
    inputs += (template.masked for action in actions for template in _called(release, action, resource.origin.file))
    copied = {digits for text in inputs for digits in _DIGITS.findall(text)}
    words = {word for text in inputs for word in re.findall(r"[a-z0-9]+", text.lower())}
    parts = (part for part in re.findall(r"[a-z0-9]+", resource.name.lower()) if part not in words)
    return " ".join(part for part in parts if not copied.issuperset(_DIGITS.findall(part)))


def _name_lines(release: Release, resource: Resource) -> list[NameLine]:
    """The lines that may write `metadata.name`. If the object's template has none, a helper writes it."""
    template = template_of(release, resource)
    if own := name_lines(template, resource.kind, resource.name):
        return own
    templates = templates_run(release, template)
    found = [line for other in templates for line in name_lines(other, resource.kind, resource.name)]
    return found or [line for other in templates for line in name_lines(other, "", resource.name)]


def _feeding(
    release: Release, resource: Resource, starts: Iterable[Action], *, conditions: bool = False
) -> list[Action]:
    def called(action: Action) -> list[Action]:
        return [inner for template in _run_by(release, resource, action) for inner in template.actions]

    return feeding(starts, called, conditions=conditions)


def _run_by(release: Release, resource: Resource, action: Action) -> list[Template]:
    """The templates that it includes, and those in the values that it may pass to `tpl`."""
    called = _called(release, action, resource.origin.file)
    if any(other.calls("tpl") for other in (action, *(inner for template in called for inner in template.actions))):
        values = (dig(release.values, *path) for path in values_read(release, resource, [action]))
        called += (_parser(release)(text) for value in values for _, text in leaves(value) if "{{" in as_text(text))
    return called


def _called(release: Release, action: Action, file: str) -> list[Template]:
    """The helpers that it includes, and the files of the chart that has `file`."""
    paths = (file.rpartition("templates/")[0] + path for path in action.files_called)
    helpers = [_parser(release)(release.helpers().get(name, ""), name) for name in action.helpers_called]
    return helpers + [_parser(release)(release.template(path), path) for path in paths]


@once_a_release
def _parser(_release: Release) -> Callable[..., Template]:
    """Actions are compared by identity, so a release keeps its templates even if `parse` forgets them."""
    return cache(parse)


def _own_values(release: Release, resource: Resource) -> Any:
    return dig(release.values, *subchart_of(resource))


def _reads_clock(action: Action) -> bool:
    return action.calls("now") or (action.reads("Time") and action.reads("Release"))


def _is_a_name(path: KeyPath) -> bool:
    return bool(path) and str(path[-1]).endswith(("name", "Name", "Override"))
