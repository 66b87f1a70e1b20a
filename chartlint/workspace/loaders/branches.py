"""Tells the clusters of a repository apart where no file names them."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from chartlint.kustomize.tree import lies_in


def branches_of(titles_by_file: Mapping[str, Collection[str]]) -> set[str]:
    """Files that define the same object belong to different clusters. These are the paths at which they part."""
    definers: dict[str, set[str]] = {}
    for file, titles in titles_by_file.items():
        for title in titles:
            definers.setdefault(title, set()).add(file)
    return {branch for group in definers.values() for branch in _branches(sorted(group))}


def label_of(file: str, branches: Collection[str]) -> tuple[str, ...]:
    """The names of the branches that it lies in, outermost first."""
    return tuple(branch.rpartition("/")[2] for branch in sorted(branches, key=len) if lies_in(file, branch))


def _branches(files: Sequence[str], depth: int = 1) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    if len(files) <= 1:
        return
    for file in files:
        groups.setdefault("/".join(file.split("/")[:depth]), []).append(file)
    for branch, group in groups.items():
        if len(groups) > 1:
            yield branch
        yield from _branches(group, depth + 1)
