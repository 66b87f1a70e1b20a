"""Values that the chart never reads."""

from collections.abc import Iterator, Sequence

from chartlint.analysis.lookups import UnfoundKey, unfound_keys
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, as_text, dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Value
from chartlint.model.release import Release, Requirement, UnreadValue
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule
from chartlint.model.secrets import is_secret_path

_MOST_SEPARATE = 2  # more keys than this in one map, with no suggestion, are one finding
_MOST_NAMED = 5
_MOST_CANDIDATES = 3


@rule("release/unread-value", needs={Requirement.CHART}, modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    unexplained: dict[KeyPath, list[UnreadValue]] = {}
    values = release.unread_values()
    for unfound in unfound_keys(release, [value.path for value in values if value.is_looked_up]):
        yield _unfound(release, unfound)
    for unread in (value for value in values if not value.is_looked_up):
        if unread.meant is None and not unread.candidates:
            unexplained.setdefault(unread.path[:-1], []).append(unread)
        else:
            yield _one(release, unread)
    for siblings in unexplained.values():
        if len(siblings) > _MOST_SEPARATE:
            yield _several(release, siblings)
        else:
            yield from (_one(release, sibling) for sibling in siblings)


def _one(release: Release, unread: UnreadValue) -> Problem:
    question, advice = _suggestion(unread)
    return Problem(
        Level.WARNING,
        f"the release {release.name} sets {_written(unread.path)}, which {_chart(release)} never reads{question}",
        Value(unread.path, secret=any(map(is_secret_path, (unread.meant or (), *unread.candidates)))),
        label=_label(unread),
        help=advice,
        key=f"{_written(unread.path)} {_chart(release)}",
    )


def _unfound(release: Release, unfound: UnfoundKey) -> Problem:
    path, names = unfound.path, _written(unfound.names_at)
    name, known = _written(path[-1:]), ", ".join(_written((key,)) for key in unfound.names[:_MOST_NAMED])
    return Problem(
        Level.WARNING,
        f"the release {release.name} sets {_written(path)}, which {_chart(release)} never reads: {names} has no {name}",
        Value(path),
        label="never looked up",
        help=f"rename it to a key of {names} ({known}), or remove it",
        key=f"{_written(path)} {_chart(release)}",
    )


def _several(release: Release, siblings: Sequence[UnreadValue]) -> Problem:
    paths = [sibling.path for sibling in siblings]
    named, parent = paths[:_MOST_NAMED], paths[0][:-1]
    keys = ", ".join(_written(path[-1:]) for path in named)
    more = f" and {len(paths) - len(named)} more" if len(paths) > len(named) else ""
    what = f"{len(paths)} keys under {_written(parent)}" if parent else f"{len(paths)} top-level keys"
    return Problem(
        Level.WARNING,
        f"the release {release.name} sets {what} that {_chart(release)} never reads: {keys}{more}",
        Value(paths[0]),
        label=_label(siblings[0]),
        related=tuple((Value(sibling.path), _label(sibling)) for sibling in siblings[1:]),
        help="remove them, or look in the chart's values.yaml for the keys that replaced them",
        key=f"{_written(parent)} {keys} {_chart(release)}",
    )


def _label(unread: UnreadValue) -> str:
    return "the chart's values.yaml lists it, but no template uses it" if unread.is_declared else "never read"


def _suggestion(unread: UnreadValue) -> tuple[str, str]:
    """The end of the message, and the advice."""
    path, meant = unread.path, unread.meant
    if unread.candidates:
        *others, last = map(_written, unread.candidates)
        if len(others) > _MOST_CANDIDATES:
            others, last = others[:_MOST_CANDIDATES], f"one of {len(unread.candidates) - _MOST_CANDIDATES} more"
        return f"; did you mean {', '.join(others)} or {last}?", "set each of those that it is meant for"
    if meant is None and unread.is_declared:
        return "", "remove it, or use a version of the chart that reads it"
    if meant is None:
        return "", "remove it, or look in the chart's values.yaml for the key that replaced it"
    if meant == path[:-1]:
        where = f"directly under {_written(meant)}" if meant else "at the top level"
        return f"; did you mean its keys to be {where}?", f"remove the level {_written(path[-1:])}"
    if dotted(meant) == dotted(path):
        advice = "nest the keys: in a values file, a key with dots is one key"
    elif meant[:-1] == path[:-1]:
        advice = f"rename it to {_written(meant[-1:])}"
    else:
        advice = f"move it to {_written(meant)}"
    return f"; did you mean {_written(meant)}?", advice


def _written(path: KeyPath) -> str:
    return dotted(tuple(f'"{step}"' if isinstance(step, str) and ("." in step or not step) else step for step in path))


def _chart(release: Release) -> str:
    return f"the chart {as_text(release.metadata.get('name'))} {as_text(release.metadata.get('version'))}".strip()
