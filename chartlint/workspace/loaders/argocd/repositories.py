"""Which of the Git repositories that Argo CD reads is this one."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from chartlint.flux.urls import repository_of
from chartlint.helm.errors import CannotRenderError
from chartlint.kustomize.tree import FileTree, directory_of, join
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import has_placeholder, is_unknown
from chartlint.workspace.files import Files
from chartlint.workspace.git import USUAL_DEFAULT_BRANCHES, WorkTree


@dataclass(eq=False)
class Repositories:
    files: Files
    work_tree: WorkTree
    _recognized: set[str] = field(default_factory=set)

    def recognize(self, uses: Iterable[tuple[str, str]]) -> None:
        """Takes pairs of a URL and a path. A fork or a clone with no remote is known by the paths that it has."""
        tree = self.files.tree
        for url, path in uses:
            is_possible = not self.work_tree.urls or self.work_tree.has_same_name(url)
            if is_possible and path != "." and (tree.is_directory(path) or path in tree.files):
                self._recognized.add(repository_of(url))

    def tree(self, url: str, revision: str) -> FileTree:
        """The files at that revision. Raises `CannotRenderError` if they are not here."""
        if is_unknown(url) or has_placeholder(url) or not (repository := repository_of(url)):
            raise CannotRenderError("its repository is unknown", kind=UncheckedKind.UNKNOWN)
        is_own = repository in self.work_tree.urls or repository in self._recognized
        if repository in self.files.checkouts and not (is_own and self._is_work_tree(revision)):
            return self.files.other_trees[repository]
        if not is_own:
            remedy = "pass a checkout of it with --source URL=DIR"
            raise CannotRenderError("its source is not this repository", remedy, UncheckedKind.EXTERNAL)
        if not self._is_work_tree(revision):
            reason = f"its source follows the revision {revision}, not the work tree"
            raise CannotRenderError(reason, kind=UncheckedKind.EXTERNAL)
        return self.files.tree_with_links

    def real(self, tree: FileTree, path: str) -> str:
        """Argo CD follows a link that stays within the repository."""
        return self.files.real(path) if tree.prefix == "." else path

    def may_be_meant_for(self, url: str, path: str) -> bool:
        """Whether a path that is missing here looks like a mistake, although nothing shows whose URL that is."""
        is_near = directory_of(path) != "." and self.files.tree.is_directory(directory_of(path))
        return is_near and not self.work_tree.urls and repository_of(url) not in self._recognized

    def _is_work_tree(self, revision: str) -> bool:
        target = [self.work_tree.target_branch] if self.work_tree.target_branch else USUAL_DEFAULT_BRANCHES
        return revision.removeprefix("refs/heads/") in ("", "HEAD", self.work_tree.current_branch, *target)


def from_root(path: str) -> str:
    return join(".", path.lstrip("/"))
