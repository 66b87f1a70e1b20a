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


def split_by_branch(files: Collection[str], branches: Collection[str]) -> list[tuple[str, list[str]]]:
    """Each cluster's name and files. A file above the branches belongs to all the clusters below it."""
    labels = {
        file: tuple(branch.rpartition("/")[2] for branch in sorted(branches, key=len) if lies_in(file, branch))
        for file in files
    }
    inner = {label[:depth] for label in labels.values() for depth in range(len(label))}
    leaves = set(labels.values()) - inner
    return [
        ("/".join(leaf), [file for file, label in labels.items() if label == leaf[: len(label)]])
        for leaf in sorted(leaves) or [()]
    ]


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
