"""What the text and the Markdown share: the entries that a reviewer reads, and the lines of each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from chartlint.model.data import as_text
from chartlint.model.diff import Action, Diff, Effect, FieldChange, Highlight, Noise, ObjectChange, ReleaseChange, Topic
from chartlint.model.location import Location
from chartlint.report.terminal import counted, some

_MOST_OF_A_TOPIC = 6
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
        parts = (f"with {some(values)}" if values else "", f"in {count}{some(clusters)}" if clusters else "")
        return " ".join(filter(None, parts))

    @property
    def chart(self) -> str:
        return next((highlight.text for highlight in self.change.highlights if highlight.topic is Topic.CHART), "")

    def lines(self, *, in_full: bool = False) -> Iterator[Line]:
        for topic in Topic:
            highlights = [highlight for highlight in self.change.highlights if highlight.topic is topic]
            highlights = list({highlight.text: highlight for highlight in highlights}.values())
            if topic is Topic.CHART or not highlights:
                continue
            shown = highlights if in_full or len(highlights) <= _MOST_OF_A_TOPIC else highlights[: _MOST_OF_A_TOPIC - 1]
            more = [f"and {len(highlights) - len(shown)} more"] if len(shown) < len(highlights) else []
            if topic in _LISTS:
                yield Line(topic, ", ".join([*(highlight.text for highlight in shown), *more]))
            else:
                yield from (Line(topic, highlight.text, self._source_of(highlight)) for highlight in shown)
                yield from (Line(topic, text) for text in more)

    def details(self, *, in_full: bool = False) -> list[ObjectChange]:
        """The objects, without what the highlights have said already."""
        if in_full:
            return list(self.change.objects)
        details = []
        for obj in self.change.objects:
            rest = tuple(
                entry
                for entry in obj.fields
                if not any(_states(highlight, entry) for highlight in self.change.highlights)
            )
            if rest or (obj.action is Action.REMOVED and (obj.source or obj.effect is Effect.HOOK)):
                details.append(replace(obj, fields=rest))
        return details

    def _source_of(self, highlight: Highlight) -> Location | None:
        fields = (entry for obj in self.change.objects for entry in obj.fields)
        return next((entry.source for entry in fields if entry.source and _states(highlight, entry)), None)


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


def _untraced(fields: Sequence[FieldChange]) -> tuple[FieldChange, ...]:
    return tuple(replace(entry, source=None) for entry in fields)


def _destroys(change: ReleaseChange) -> bool:
    topics = (Topic.REINSTALLED, Topic.REJECTED, Topic.DELETED, Topic.MAY_BE_DELETED, Topic.RECREATED)
    return any(highlight.topic in topics for highlight in change.highlights)


def _states(highlight: Highlight, change: FieldChange) -> bool:
    if not ((pattern := _STATED.get(highlight.topic)) and pattern.search(change.path)):
        return False
    old, new = as_text(change.old), as_text(change.new)
    return bool(old and new and old != new) and old in highlight.old and new in highlight.new
