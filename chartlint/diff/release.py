"""Turns the paired objects of one release into its entry in the diff."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from chartlint.analysis.masking import masked_text
from chartlint.diff.highlights import highlights_of
from chartlint.diff.noise import NoiseFilter
from chartlint.diff.objects import Comparison
from chartlint.diff.state import Pair
from chartlint.model.data import KeyPath
from chartlint.model.diff import Action, Highlight, ObjectChange, ReleaseChange, Topic
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked

_MOST_TRACED = 50  # fields of one object

# The edited line that causes each difference. An empty path stands for the whole object.
Causes = Callable[[Sequence[tuple[Pair, KeyPath]]], list[Location | None]]


@dataclass
class Result:
    """What a worker finds."""

    changes: list[ReleaseChange] = field(default_factory=list)
    not_compared: list[Unchecked] = field(default_factory=list)
    is_rendered: bool = False
    secrets: frozenset[str] = frozenset()  # of a chart, whose declaration has them too
    groups: frozenset[str] = frozenset()  # the API groups of the declarations that a chart renders


def with_objects(
    heading: ReleaseChange,
    pairs: Iterable[Pair],
    secrets: frozenset[str],
    causes: Causes,
    noise_filter: NoiseFilter | None = None,
    is_rendered: Callable[[str], bool] = lambda _release: False,
) -> ReleaseChange:
    comparisons = [Comparison(pair, noise_filter or NoiseFilter(), secrets | pair.secrets) for pair in pairs]
    listed = [comparison for comparison in comparisons if comparison.is_listed]
    # Tracing renders the chart again, so everything is traced in one call.
    found = iter(causes([(comparison.pair, path) for comparison in listed for path in _traced_paths(comparison)]))
    objects = [_with_sources(comparison, [next(found) for _ in _traced_paths(comparison)]) for comparison in listed]
    everything = secrets.union(*(comparison.pair.secrets for comparison in comparisons))
    highlights = [*heading.highlights, *highlights_of(comparisons, is_rendered)]
    return replace(
        heading,
        release=masked_text(heading.release, secrets),
        highlights=_in_order(_masked(highlight, everything) for highlight in highlights),
        objects=tuple(objects),
        left_out=tuple(entry for comparison in comparisons for entry in comparison.left_out()),
    )


def _in_order(highlights: Iterable[Highlight]) -> tuple[Highlight, ...]:
    return tuple(sorted(dict.fromkeys(highlights), key=lambda highlight: list(Topic).index(highlight.topic)))


def condition_note(condition: str) -> list[Highlight]:
    return [Highlight(Topic.NOTE, f"applies only {condition}")] if condition else []


def _masked(highlight: Highlight, secrets: frozenset[str]) -> Highlight:
    texts = (
        masked_text(text, secrets) for text in (highlight.text, highlight.old, highlight.new, highlight.configures)
    )
    return Highlight(highlight.topic, *texts)


def _traced_paths(comparison: Comparison) -> list[KeyPath]:
    if comparison.action is not Action.CHANGED:
        return [()]
    if comparison.pair.key.kind == "CustomResourceDefinition":  # parsing a schema with its positions is slow
        return []
    # A list item that is gone has no line, but the list may have one.
    return [delta.new or delta.path[:-1] for delta in comparison.deltas[:_MOST_TRACED]]


def _with_sources(comparison: Comparison, sources: list[Location | None]) -> ObjectChange:
    change = comparison.change()
    # A snippet may hold a secret.
    lines = [source and Location(source.file, line=source.line, revision=source.revision) for source in sources]
    if change.action is not Action.CHANGED:
        return replace(change, source=lines[0])
    traced = (replace(entry, source=line) for entry, line in zip(change.fields, lines, strict=False))
    return replace(change, fields=(*traced, *change.fields[len(lines) :]))
