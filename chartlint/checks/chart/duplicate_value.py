"""A key that is twice in one map of a chart's values or metadata. Helm keeps the last, and does not merge maps."""

import re
from collections.abc import Iterator

from chartlint.analysis.chart_files import file_of
from chartlint.documents.reader import Document
from chartlint.documents.source import Source
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, dotted, has, leaves
from chartlint.model.finding import Level
from chartlint.model.location import Location
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule

_FILES = re.compile(r"Chart\.yaml|requirements\.yaml|(values([-._][^/]+)?|(ci/)?[^/]+[-._]values)\.ya?ml")
_MOST_IN_A_FILE = 20  # each costs a parse


@rule("chart/duplicate-value", needs={Requirement.CHART}, modes=FILES_ONLY, traits=Trait.AS_WRITTEN)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    if not (chart := release.source()):
        return
    for name in filter(_FILES.fullmatch, sorted(chart.files)):
        source = file_of(chart, name)
        for index, document in enumerate(source.documents):
            repeated = dict.fromkeys(document.written_keys.repeated)
            # An alias repeats the keys of its anchor, at the anchor's lines.
            by_line = {at: path for path in reversed(repeated) if (at := _key_at(source, document, path))}
            for at, path in list(reversed(by_line.items()))[:_MOST_IN_A_FILE]:
                if not any(path[:depth] in repeated for depth in range(len(path))):
                    yield _problem(name, source, index, path, at)


def _problem(name: str, source: Source, index: int, path: KeyPath, at: Location) -> Problem:
    above = Source(source.file, source.text[: source.offset(at.line)]).documents[index : index + 1]
    first = next((document for document in above if has(document.value, path)), None)
    kept = dig(source.documents[index].value, *path)
    # An empty first one is a placeholder that the second fills in.
    lost = leaves(dig(first.value, *path)) if first else ()
    is_harmless = first and all(leaf in (None, "") or dig(kept, *below) == leaf for below, leaf in lost)
    first_at = first and _key_at(source, first, path)
    return Problem(
        Level.NOTE if is_harmless else Level.WARNING,
        f"{name} has {dotted(path)} twice, so Helm ignores the first",
        at,
        "this one counts",
        related=((first_at, "ignored"),) if first_at else (),
        help="join the two: Helm does not merge them" if isinstance(kept, dict) else "remove one",
        key=dotted(path),
    )


def _key_at(source: Source, document: Document, path: KeyPath) -> Location | None:
    position = document.position(path)
    return source.location_between(position.key.start, position.key.end) if position and position.key else None
