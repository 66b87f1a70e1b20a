"""Finding the commit at which a change starts, and fetching it into a shallow checkout."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from chartlint.model.data import dig, text_at
from chartlint.model.errors import ChartlintError
from chartlint.workspace.git import commit_of, git, git_line

_REMEDY = (
    "Give actions/checkout `fetch-depth: 0`, or let it keep its credentials; or set `base: none` to run without a base"
)
_NAME_ON_THE_REMOTE = re.compile(r"(?:origin/)?(?!HEAD\b)(?P<name>\w[^\s:*~^]*)(?P<steps>[~^][~^\d]*)?")


def of_event(root: Path, name: str, event: Any) -> str:
    """The value for `--base`. Empty if the event has no base."""
    if name == "merge_group":
        return text_at(event, "merge_group", "base_sha")
    if name == "push":
        # After a forced push the commit before is on no branch, and a new branch has only zeros.
        before = text_at(event, "before")
        return before if before.strip("0") and not dig(event, "forced") else ""
    # The checkout of `pull_request_target` is the base itself, which would look like a change that breaks nothing.
    if name == "pull_request_target" or not (target := text_at(event, "pull_request", "base", "sha")):
        return ""
    # The event's own base may be older than the one that GitHub has merged the pull request into.
    parents = _parents_of_head(root)
    return parents[0] if parents[1:] == [text_at(event, "pull_request", "head", "sha")] else f"{target}..."


def fetched(root: Path, ref: str) -> str:
    """The short id of the commit. Only what the checkout lacks is fetched."""
    resolve = partial(commit_of, root, online=True)
    name = ref.removesuffix("...")
    dots = ref[len(name) :]
    if not resolve(name) and (remote := _NAME_ON_THE_REMOTE.fullmatch(name)):
        _fetch(root, ref, ["--depth=1"] if _is_shallow(root) else [], remote["name"])
        name = resolve("FETCH_HEAD") + (remote["steps"] or "")
    # With only a part of the history, git can find the wrong merge base.
    if _is_shallow(root) and (dots or not resolve(name)):
        _fetch(root, ref, ["--unshallow"], resolve("HEAD"))
    if not (commit := resolve(name + dots)):
        raise ChartlintError(f"the base {ref} is not a commit of this repository")
    return git_line(root, "rev-parse", "--short", commit, online=True)


def _fetch(root: Path, ref: str, options: list[str], wanted: str) -> None:
    done = git(
        root, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, "origin", wanted, online=True
    )
    if not done.succeeded:
        cause = done.stderr.strip().partition("\n")[0]
        raise ChartlintError(f"the checkout lacks the base {ref}, and git cannot fetch it: {cause}\n{_REMEDY}")


def _is_shallow(root: Path) -> bool:
    return git_line(root, "rev-parse", "--is-shallow-repository", online=True) == "true"


def _parents_of_head(root: Path) -> list[str]:
    """Read from the commit itself, because a shallow clone hides the parents from other commands."""
    header = git(root, "cat-file", "commit", "HEAD", online=True).stdout.decode(errors="replace").partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
