"""What the text and the Markdown share: the entries that a reviewer reads, and the lines of each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from chartlint.model.data import as_text
from chartlint.model.diff import Action, Diff, FieldChange, Highlight, Noise, ObjectChange, ReleaseChange, Topic
from chartlint.model.location import Location
from chartlint.model.wording import first_few
from chartlint.report.diff.hunks import label_of
from chartlint.report.terminal import counted

Item = TypeVar("Item")

_MOST_OF_A_TOPIC = 6
_LONGEST_BRIEF = 40
_OBVIOUS_STEPS = re.compile(r"^spec\.(template\.spec\.)?")
# The topics whose items share one line.
_LISTS = {Topic.DELETED, Topic.MAY_BE_DELETED, Topic.RECREATED, Topic.KEPT, Topic.ADDED, Topic.MOVED, Topic.RESTARTS}
_LISTS |= {Topic.NOT_APPLIED, Topic.HOOKS, Topic.REACHABLE, Topic.UNREACHABLE}
# The fields that a highlight can state in full.
_STATED = {
    Topic.CHART: re.compile(r"^spec\.(chart\.spec\.version|chart\.version|version|ref\.(tag|semver|digest))$"),
    Topic.IMAGE: re.compile(r"\.(image|imageName|image\.(registry|repository|tag|digest|reference))$"),
    Topic.REPLICAS: re.compile(r"\.(replicas|replicaCount|instances|minReplicas|maxReplicas)$"),
}


@dataclass(frozen=True)
class Line:
    topic: str
    text: str
    source: Location | None = None


@dataclass
class Entry:
    """One change, wherever it happens."""

    change: ReleaseChange
    clusters: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)

    @property
    def where(self) -> str:
        clusters = [cluster for cluster in self.clusters if cluster not in ("", ".")]
        values = [name or "its defaults" for name in self.values] if any(self.values) else []
        count = f"{len(clusters)} clusters: " if len(clusters) > 3 else ""
        parts = (f"with {first_few(values)}" if values else "", f"in {count}{first_few(clusters)}" if clusters else "")
        return " ".join(filter(None, parts))

    @property
    def remark(self) -> str:
        """What follows the release's name in a title."""
        action = "" if self.change.action is Action.CHANGED else f"({self.change.action})"
        return " ".join(filter(None, (self.where, action)))

    @property
    def chart(self) -> str:
        return next((highlight.text for highlight in self.change.highlights if highlight.topic is Topic.CHART), "")

    def lines(self, *, in_full: bool = False) -> Iterator[Line]:
        for topic, highlights in self._by_topic.items():
            if topic is Topic.CHART:
                continue
            shown, more = (highlights, []) if in_full else _cut(highlights)
            if topic in _LISTS:
                yield Line(topic, ", ".join([*(highlight.text for highlight in shown), *more]))
            else:
                yield from (Line(topic, highlight.text, self._source_of(highlight)) for highlight in shown)
                yield from (Line(topic, text) for text in more)

    def details(self, *, in_full: bool = False) -> list[ObjectChange]:
        """The objects, without what the lines have said already."""
        if in_full:
            return list(self.change.objects)
        shown = {highlight.text for highlights in self._by_topic.values() for highlight in _cut(highlights)[0]}
        said = [highlight for highlight in self.change.highlights if highlight.text in shown]
        details = []
        for obj in self.change.objects:
            rest = tuple(entry for entry in obj.fields if not any(_states(found, obj, entry) for found in said))
            is_named = obj.fields or any(str(obj) == highlight.text.partition(" (")[0] for highlight in said)
            if rest or not is_named or (obj.source and obj.action is Action.REMOVED and not obj.source.revision):
                details.append(replace(obj, fields=rest))
        return details

    @cached_property
    def _by_topic(self) -> dict[Topic, list[Highlight]]:
        by_text: dict[Topic, dict[str, Highlight]] = {topic: {} for topic in Topic}
        for highlight in self.change.highlights:
            by_text[highlight.topic].setdefault(highlight.text, highlight)
        return {topic: list(highlights.values()) for topic, highlights in by_text.items() if highlights}

    def other_changes(self) -> Iterator[Line]:
        """A line for each edit that no highlight states, for a report in which the objects are folded."""
        by_text: dict[str, list[str]] = {}
        for obj in self.details():
            fields = [entry for entry in obj.fields if obj.kind != "Secret" or not entry.path.startswith("data.")]
            if fields and fields[0].path:
                by_text.setdefault(first_few(list(map(_brief, fields))), []).append(str(obj))
        shown, more = _cut([f"{first_few(names)}: {text}" for text, names in by_text.items()])
        yield from (Line("changed", text) for text in (*shown, *more))

    def _source_of(self, highlight: Highlight) -> Location | None:
        stated = (entry for obj in self.change.objects for entry in obj.fields if _states(highlight, obj, entry))
        return next((entry.source for entry in stated if entry.source), None)


def entries_of(diff: Diff) -> list[Entry]:
    """Those that delete something come first."""
    entries: dict[str, Entry] = {}
    for change in _with_declarations(diff.releases):
        objects = [replace(obj, source=None, fields=_untraced(obj.fields)) for obj in change.objects]
        key = repr((change.release, change.action, change.highlights, objects))
        entry = entries.setdefault(key, Entry(change))
        entry.clusters += [change.cluster] if change.cluster not in entry.clusters else []
        entry.values += [change.values] if change.values not in entry.values else []
    return sorted(entries.values(), key=lambda entry: not _destroys(entry.change))


def summary(diff: Diff) -> str:
    actions = Counter(obj.action for change in diff.changes for obj in change.objects)
    counts = [f"{actions[action]} {action}" for action in Action if actions[action]]
    if counts:
        said = f"{counted(actions.total(), 'object')} against {diff.base}: {', '.join(counts)}"
    elif diff.not_compared:
        said = f"No object changes against {diff.base} in what could be compared"
    elif any(change.left_out for change in diff.releases):
        said = f"Only noise changes in the objects against {diff.base}"
    else:
        said = f"No object changes against {diff.base}" if diff.changes else f"Nothing changes against {diff.base}"
    noises = Counter(entry.noise for change in diff.releases for entry in change.left_out)
    left_out = ", ".join(counted(noises[noise], noise) for noise in Noise if noises[noise])
    return f"{said}. Left out: {left_out}." if left_out else f"{said}."


def _with_declarations(releases: Sequence[ReleaseChange]) -> list[ReleaseChange]:
    """Shows a HelmRelease and its source with the objects that it renders, not under their Kustomization."""
    titles = {(change.cluster, change.release) for change in releases}
    moved: dict[tuple[str, str], list[ReleaseChange]] = {}
    kept = []
    for change in releases:
        for title in dict.fromkeys(obj.configures for obj in change.objects):
            if (change.cluster, title) in titles:
                moved.setdefault((change.cluster, title), []).append(_part_of(change, {title}))
        others = {"", *(obj.configures for obj in change.objects)}
        kept.append(_part_of(change, {title for title in others if (change.cluster, title) not in titles}))
    merged = (_joined([*moved.get((change.cluster, change.release), ()), change]) for change in kept)
    return [change for change in merged if not change.is_empty]


def _part_of(change: ReleaseChange, titles: set[str]) -> ReleaseChange:
    objects = tuple(obj for obj in change.objects if obj.configures in titles)
    highlights = (found for found in change.highlights if found.configures in titles or found.topic is Topic.NOTE)
    return replace(change, objects=objects, highlights=tuple(highlights))


def _joined(parts: Sequence[ReleaseChange]) -> ReleaseChange:
    objects = tuple(obj for part in parts for obj in part.objects)
    return replace(parts[-1], objects=objects, highlights=tuple(found for part in parts for found in part.highlights))


def _cut(items: list[Item]) -> tuple[list[Item], list[str]]:
    """The first few, and the words for the rest if there is one."""
    if len(items) <= _MOST_OF_A_TOPIC:
        return items, []
    return items[: _MOST_OF_A_TOPIC - 1], [f"and {len(items) - _MOST_OF_A_TOPIC + 1} more"]


def _brief(change: FieldChange) -> str:
    label = _OBVIOUS_STEPS.sub("", label_of(change))
    if change.old is None or change.new is None:
        value = as_text(change.new)
        return f"{label} = {value}" if _is_brief(value) else f"{label} {'removed' if change.new is None else 'added'}"
    old, new = as_text(change.old), as_text(change.new)
    return f"{label} {old} → {new}" if _is_brief(old) and _is_brief(new) and old != new else label


def _is_brief(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_BRIEF and "\n" not in text


def _untraced(fields: Sequence[FieldChange]) -> tuple[FieldChange, ...]:
    return tuple(replace(entry, source=None) for entry in fields)


def _destroys(change: ReleaseChange) -> bool:
    topics = (Topic.REINSTALLED, Topic.REJECTED, Topic.DELETED, Topic.MAY_BE_DELETED, Topic.RECREATED)
    return any(highlight.topic in topics for highlight in change.highlights)


def _states(highlight: Highlight, obj: ObjectChange, change: FieldChange) -> bool:
    """Whether the highlight is about this very field, or about what a HelmRelease renders from it."""
    if not ((pattern := _STATED.get(highlight.topic)) and pattern.search(change.path)):
        return False
    old, new = as_text(change.old), as_text(change.new)
    if highlight.topic is Topic.REPLICAS:
        is_own = highlight.text.startswith(f"{obj} ") and change.path.count(".") == 1
        return bool(is_own or obj.configures) and (old, new) == (highlight.old, highlight.new)
    if highlight.topic is Topic.CHART and not obj.configures:
        return False
    return bool(old and new and old != new) and old in highlight.old and new in highlight.new
