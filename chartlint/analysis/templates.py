"""What the template behind an object may do. The text only shows where to look; the rendered object decides."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from chartlint.model.data import KeyPath, as_text, dig, leaves
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource
from chartlint.template.actions import Action, scan

_NAME_LINE = re.compile(r"^ {0,4}name:.*", re.M)
_OWN_NAME = re.compile(r"^metadata:.*\n(?:[ {#].*\n)*? +name:", re.M)
_HASH_FUNCTIONS = ("sha1sum", "sha256sum", "sha512sum", "adler32sum")
_DATE_FUNCTIONS = ("date", "dateInZone", "date_in_zone")
_DIGITS = re.compile(r"[0-9]+")
_DIGEST = re.compile(r"(?=[a-f]{0,3}[0-9])[0-9a-f]{4,}")
_VALUE = re.compile(r"\.Values\b((?:\.\w+)*)")
# A hash of names alone only shortens them.
_CONTENT = re.compile(r"\.Values\b[\w.]*+(?<!Override)(?<![nN]ame)|\.Files|\.Template|\bto(Yaml|(Raw|Pretty)?Json)\b")


def own_code(release: Release, resource: Resource) -> str:
    """The actions of the template that renders the object, one a line."""
    return _code_in(release.template(resource.origin.file))


def with_helpers(release: Release, code: str, file: str = "") -> Iterator[str]:
    """The code, then that of each helper that it calls at any depth, and of each file beside `file`."""
    yield code
    yield from map(_code_in, _called(release, scan(code).actions, file))


def conditions(release: Release, resource: Resource) -> str:
    """The code that may decide whether the object is rendered at all."""
    return _code(_feeding(release, *_tests_in(release.template(resource.origin.file))))


def name_code(release: Release, resource: Resource) -> str:
    """The code that may produce the object's name."""
    return _code(_name_actions(release, resource))


def values_in(code: str, resource: Resource) -> list[KeyPath]:
    """The values that the object's code reads by their full path, as keys of the top chart's values."""
    return [(*subchart_of(resource), *keys.split(".")[1:]) for keys in _VALUE.findall(code)]


def asks_which_action(release: Release, resource: Resource) -> bool:
    """Whether an install may render the object while an upgrade does not."""
    return bool(re.search(r"\.Release\.(IsInstall|IsUpgrade|Revision)", conditions(release, resource)))


def subchart_of(resource: Resource) -> tuple[str, ...]:
    """The key under which the values of the object's own chart lie."""
    return tuple(re.findall(r"(?:^|/)charts/([^/]+)", resource.origin.file))


def is_renamed(resource: Resource, release: Release, variant: Release) -> bool:
    """Whether its template gives it a new name in the variant. An object that is switched off is not renamed."""

    def names(within: Release) -> set[str]:
        wanted = (resource.origin.file, resource.kind)
        return {other.name for other in within.resources if (other.origin.file, other.kind) == wanted}

    return resource.name not in names(variant) and bool(names(variant) - names(release))


def is_named_by_revision(release: Release, resource: Resource) -> bool:
    if ".Release.Revision" not in name_code(release, resource):
        return False
    if variant := release.variant(RenderOverrides(revision=2)):
        return is_renamed(resource, release, variant)
    return bool(_DIGITS.search(_computed_part(release, resource)))


def is_named_by_time(release: Release, resource: Resource) -> bool:
    """Whether the rendered name holds a timestamp. Two renders cannot show that, as they may run in the same second."""
    if not re.search(r"\d\d", resource.name):
        return False
    actions = _name_actions(release, resource)
    if not _reads_clock(actions):
        return False
    is_hashed = _reads_clock(_hashed(release, actions))
    layouts = [] if is_hashed else [text for action in actions for text in _date_layouts(action)]
    shortest = min((max(map(len, _DIGITS.findall(layout))) for layout in layouts), default=2)
    # `trunc` may cut the time of day off a long timestamp. The date has 8 digits.
    return any(len(digits) >= min(shortest, 8) for digits in _DIGITS.findall(_computed_part(release, resource)))


def is_named_by_content(release: Release, resource: Resource) -> bool:
    """Whether the rendered name holds a hash of values or files."""
    if not _DIGEST.search(resource.name):
        return False
    code = _code(_hashed(release, _name_actions(release, resource)))
    sources = [found[0] for found in _CONTENT.finditer(code)]
    if not sources or not _DIGEST.search(_computed_part(release, resource)):
        return False
    changed = {
        (*path, *keys): f"{value}x" if isinstance(value, str) else value + 1
        for path in values_in(" ".join(sources), resource)
        for keys, value in leaves(dig(release.values, *path))
        if value and type(value) in (str, int, float)
    }
    # No variant can change a file. Without a variant, the digest in the rendered name is the evidence.
    reads_files = ".Files" in sources or ".Template" in sources
    variant = release.variant(RenderOverrides(values=changed)) if changed and not reads_files else None
    return not variant or resource.name not in (other.name for other in variant.resources)


def _computed_part(release: Release, resource: Resource) -> str:
    """The rendered name without what was copied into it from the release, the chart, the values or the template."""
    actions = _name_actions(release, resource)
    fields = {field.lower() for field in re.findall(r'[."](\w+)', _code(actions))}
    inputs = [release.name, release.namespace] if "namespace" in fields else [release.name]
    for data in (release.metadata, release.values):
        inputs += (as_text(value) for path, value in leaves(data) if path and str(path[-1]).lower() in fields)
    inputs += (text for action in actions for text in action.strings if text not in _date_layouts(action))
    for text in _texts_with_name(release, resource):
        inputs += (scan(line).plain_text for line in _NAME_LINE.findall(text))
    inputs += (scan(text).plain_text for text in _called(release, actions))
    copied = {digits for text in inputs for digits in _DIGITS.findall(text)}
    words = {word for text in inputs for word in re.findall(r"[a-z0-9]+", text.lower())}
    parts = (part for part in re.findall(r"[a-z0-9]+", resource.name.lower()) if part not in words)
    return " ".join(part for part in parts if not copied.issuperset(_DIGITS.findall(part)))


def _reads_clock(actions: Iterable[Action]) -> bool:
    return any(action.calls("now") or ".Release.Time" in action.code for action in actions)


def _date_layouts(action: Action) -> list[str]:
    """Go writes a date layout as the time 2006-01-02 15:04:05."""
    layouts = [text for text in action.strings if re.search(r"0[1-6]|15", text)]
    return layouts if layouts and action.calls(*_DATE_FUNCTIONS) else []


def _hashed(release: Release, actions: Sequence[Action]) -> list[Action]:
    """The actions that compute a hash, with all that feeds them."""
    return _feeding(release, [action for action in actions if action.calls(*_HASH_FUNCTIONS)], actions)


def _texts_with_name(release: Release, resource: Resource) -> list[str]:
    """The object's template. If that has no `metadata.name`, also its helpers, since one of them writes the name."""
    text = release.template(resource.origin.file)
    return [text] if _OWN_NAME.search(text) else [text, *_called(release, scan(text).actions)]


def _name_actions(release: Release, resource: Resource) -> list[Action]:
    return [
        action
        for text in _texts_with_name(release, resource)
        for action in _feeding(release, _on_name_lines(text), scan(text).actions)
    ]


@lru_cache(maxsize=64)
def _on_name_lines(text: str) -> list[Action]:
    template = scan(text)
    return [action for line in _NAME_LINE.finditer(text) for action in template.actions_between(*line.span())]


@lru_cache(maxsize=16)
def _tests_in(text: str) -> tuple[list[Action], list[Action]]:
    """The clauses before the last object, and all actions there. Cached, as a template may hold megabytes of CRDs."""
    last = f"\n{text}".rfind("\nkind:")
    if last < 0:
        return scan(text).actions, scan(text).actions
    actions = scan(text).actions_between(0, last)
    return [action for action in actions if action.clause], actions


@lru_cache(maxsize=64)
def _code_in(text: str) -> str:
    return _code(scan(text).actions)


def _code(actions: Iterable[Action]) -> str:
    return "\n".join("{{ " + action.code.replace("\n", " ") + " }}" for action in actions if action.code)


def _called(release: Release, actions: Sequence[Action], file: str = "") -> Iterator[str]:
    """The text of each helper that the actions call at any depth, and of each file of the chart of `file`."""
    chart_directory = file.rpartition("templates/")[0]
    pending = [actions]
    seen: set[str] = set()
    while pending:
        actions = pending.pop()
        helpers = {name for action in actions for name in action.helpers_called}
        files = {name for action in actions for name in action.files_called}
        for name in sorted((helpers | files) - seen):
            seen.add(name)
            text = release.template(chart_directory + name) if name in files else release.helpers().get(name, "")
            yield text
            pending.append(scan(text).actions)


def _feeding(release: Release, starts: Sequence[Action], within: Sequence[Action]) -> list[Action]:
    """`starts`, the actions of `within` that set their variables, and the actions of the helpers that those call."""
    actions = list(starts)
    used: set[str] = set()
    while more := {variable for action in actions for variable in action.variables} - used:
        used |= more
        actions += (action for action in within if action.assignment and more.intersection(action.assignment.variables))
    return [*actions, *(action for text in _called(release, actions) for action in scan(text).actions)]
