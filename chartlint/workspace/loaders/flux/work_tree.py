"""Finds which repository the work tree belongs to, and which branch it represents."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from chartlint.flux.urls import repository_of
from chartlint.model.data import as_text, dig
from chartlint.model.resource import Resource
from chartlint.workspace.git import can_ask_git, git

USUAL_DEFAULT_BRANCHES = ("main", "master")
# Set by GitHub and GitLab, whose checkouts have few refs. A pull request's target comes before the default branch.
_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_DEFAULT_BRANCH")
_REF_FIELDS = ("commit", "digest", "name", "semver", "tag", "branch")  # in Flux's order of precedence
_REF_PREFIXES = {"refs/heads/": "branch", "refs/tags/": "tag"}


class Ref(NamedTuple):
    """The Git or OCI reference that a source follows."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{'ref' if self.kind == 'name' else self.kind} {self.name}"


def ref_of(source: Resource | None) -> Ref | None:
    refs = (Ref(kind, as_text(dig(source.body, "spec", "ref", kind))) for kind in _REF_FIELDS) if source else ()
    ref = next((ref for ref in refs if ref.name), None)
    for prefix, kind in _REF_PREFIXES.items():
        if ref and ref.name.startswith(prefix):
            return Ref(kind, ref.name.removeprefix(prefix))
    return ref


@dataclass(eq=False)
class WorkTree:
    root: Path

    @cached_property
    def urls(self) -> frozenset[str]:
        """The URLs of the repository's remotes."""
        settings = self._git("config", "--local", "--get-regexp", r"^remote\..*\.url$")
        return frozenset(filter(None, (repository_of(setting.partition(" ")[2]) for setting in settings)))

    def is_namesake(self, url: str) -> bool:
        """A fork, or a mirror on another host, keeps the repository's name."""
        return any(is_same_name(own, repository_of(url)) for own in self.urls)

    @cached_property
    def target_branch(self) -> str:
        """The branch that the work tree is merged into. Empty if that is unknown."""
        if not self.urls:
            return ""
        if named := next(filter(None, map(os.environ.get, _TARGET_VARIABLES)), ""):
            return named
        if default := self._git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
            return default[0].removeprefix("refs/remotes/origin/")
        usual = [
            f"refs/{location}/{name}" for location in ("heads", "remotes/origin") for name in USUAL_DEFAULT_BRANCHES
        ]
        existing = self._git("for-each-ref", "--format=%(refname)", *usual)
        return existing[0].rpartition("/")[2] if existing else ""

    @cached_property
    def current_branch(self) -> str:
        return "".join(self._git("branch", "--show-current"))

    def _git(self, *arguments: str) -> list[str]:
        if not can_ask_git(self.root):
            return []
        # With --git-dir, git also reads a checkout that belongs to another user, which is common in a container.
        outcome = git(self.root, "--git-dir", ".git", *arguments, seconds=60)
        return outcome.stdout.decode(errors="replace").splitlines()


def is_same_name(repository: str, other: str) -> bool:
    return repository.rpartition("/")[2] == other.rpartition("/")[2]
