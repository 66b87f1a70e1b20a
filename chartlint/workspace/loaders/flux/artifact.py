"""The files that Flux puts into a source's artifact."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from chartlint.kustomize.tree import FileTree, directory_of, join, lies_in
from chartlint.model.data import as_text, list_at, text_at
from chartlint.workspace.repository import patterns

_LEFT_OUT_BY_DEFAULT = re.compile(
    r"(^|/)(\.(github|circleci)/|(\.(sops|flux)\.yaml|(\.travis|\.gitlab-ci|appveyor|\.drone|\.?goreleaser)\.yml"
    r"|cloudbuild\.yaml|codeship-(services|steps)\.yml)$)|\.(jpe?g|gif|png|wmv|flv|tar\.gz|zip)$"
)
_COPY = re.compile(r"@(?P<alias>[^/]+)/?(?P<folder>(?:[^*?\[{/]*/)*)(?P<rest>.*)", re.S)


def artifact_of(repository: FileTree, prefix: str, ignore: str, *, is_whole: bool) -> FileTree:
    """The directory `prefix`, without the files that `.sourceignore` and the source's `ignore` exclude."""
    start = 0 if prefix == "." else len(prefix) + 1
    files = {path[start:]: file for path, file in repository.files.items() if lies_in(path, prefix)}
    lists = sorted((path for path in files if path.rpartition("/")[2] == ".sourceignore"), key=len)
    texts = [(directory_of(path), repository.store.source(files[path]).text) for path in lists]
    is_ignored = _matcher([*texts, (".", ignore)]) or _LEFT_OUT_BY_DEFAULT.search
    kept = {path: file for path, file in files.items() if not is_ignored(path)}
    return FileTree(repository.store, kept, prefix, is_whole and repository.is_whole)


def generated_artifact(repository: FileTree, artifact: Any, sources: Mapping[str, FileTree | None]) -> FileTree | None:
    """One of an ArtifactGenerator's `artifacts`. None if it takes nothing from this repository."""
    files: dict[str, str] = {}
    is_whole = True
    for copy in list_at(artifact, "copy"):
        origin = _COPY.fullmatch(text_at(copy, "from"))
        tree = sources.get(origin["alias"]) if origin else None
        is_whole &= bool(tree and tree.is_whole) and text_at(copy, "strategy") in ("", "Overwrite")
        if origin and tree:
            is_excluded = _matcher([(".", "\n".join(map(as_text, list_at(copy, "exclude"))))])
            target = text_at(copy, "to").removeprefix("@artifact").lstrip("/")
            for path, copied in _copies(tree, origin["folder"], origin["rest"], target):
                files |= {} if is_excluded and is_excluded(path) else {copied: tree.files[path]}
    return FileTree(repository.store, files, None, is_whole) if files else None


def _copies(tree: FileTree, directory: str, rest: str, target: str) -> Iterator[tuple[str, str]]:
    """Copies like `cp -r`: a glob copies what it matches, and a directory is copied with its name."""
    named = join(directory, rest or ".")
    if named in tree.files:
        yield named, join(target, rest) if not target or target.endswith("/") else target
        return
    if tree.is_directory(named):
        above = "" if directory_of(named) == "." else f"{directory_of(named)}/"
        yield from ((path, join(target, path[len(above) :])) for path in tree.files if lies_in(path, named))
    elif matches := _matcher([(".", f"/{directory}{rest}")]):
        yield from ((path, join(target, path[len(directory) :])) for path in tree.files if matches(path))


def _matcher(texts: list[tuple[str, str]]) -> Callable[[str], bool] | None:
    """Unlike in Git, the last pattern that matches a file or any parent directory wins. None without patterns."""
    rules = [
        ("" if directory == "." else f"{directory}/", pattern)
        for directory, text in texts
        if text.strip()
        for pattern in patterns(text).patterns
        if pattern.include is not None
    ]

    @cache
    def last_match(path: str) -> int:
        above = path.rstrip("/").rpartition("/")[0]
        spellings = [path, path.rstrip("/")]
        own = (
            index
            for index, (directory, pattern) in enumerate(rules)
            if path.startswith(directory) and path != directory
            if any(pattern.match_file(spelling[len(directory) :]) for spelling in spellings)
        )
        return max([last_match(f"{above}/") if above else -1, *own])

    return (lambda path: last_match(path) >= 0 and bool(rules[last_match(path)][1].include)) if rules else None
