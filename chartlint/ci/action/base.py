"""Finding the commit at which a change starts, and getting it into a checkout that has only its last one."""

import re
from pathlib import Path
from typing import Any

from chartlint.ci import git
from chartlint.model.data import dig, text_at
from chartlint.model.errors import ChartlintError

_REMEDY = "Give actions/checkout `fetch-depth: 0`, or let it keep its credentials; or set `base: none` to do without"
_NAME_ON_THE_REMOTE = re.compile(r"(?:origin/)?(?!HEAD\b)(?P<name>\w[^\s:*~^]*)(?P<steps>[~^][~^\d]*)?")


def of_event(root: Path, name: str, event: Any) -> str:
    """As `--base` takes it. Empty if the event is no change."""
    if name == "merge_group":
        return text_at(event, "merge_group", "base_sha")
    if name == "push":
        # After a forced push the commit before is on no branch, and a new branch has only zeros.
        before = text_at(event, "before")
        return before if before.strip("0") and not dig(event, "forced") else ""
    # The checkout of `pull_request_target` is the base itself, which would pass for a change that breaks nothing.
    if name == "pull_request_target" or not (target := text_at(event, "pull_request", "base", "sha")):
        return ""
    # The event's own base may be older than the one that GitHub has merged the pull request into.
    parents = git.parents_of_head(root)
    return parents[0] if parents[1:] == [text_at(event, "pull_request", "head", "sha")] else f"{target}..."


def fetched(root: Path, ref: str) -> str:
    """The commit's short id. Only what the checkout lacks is fetched."""
    named = ref.removesuffix("...")
    fork = ref[len(named) :]
    if not git.commit_of(root, named) and (remote := _NAME_ON_THE_REMOTE.fullmatch(named)):
        _fetch(root, ref, ["--depth=1"] * git.is_shallow(root), remote["name"])
        named = git.commit_of(root, "FETCH_HEAD") + (remote["steps"] or "")
    # In a part of the history, a common commit that git finds need not be the last one.
    if git.is_shallow(root) and (fork or not git.commit_of(root, named)):
        _fetch(root, ref, ["--unshallow"], git.commit_of(root, "HEAD"))
    if not (commit := git.commit_of(root, named + fork)):
        raise ChartlintError(f"the base {ref} is no commit of this repository")
    return git.short(root, commit)


def _fetch(root: Path, ref: str, options: list[str], wanted: str) -> None:
    done = git.run(root, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, "origin", wanted)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise ChartlintError(f"the checkout lacks the base {ref}, and git cannot fetch it: {cause}\n{_REMEDY}")
