"""What loading a chart needs to know from git."""

from pathlib import Path


class GitView:
    """The defaults are for files outside git. `boundary` is the repository or mirror that contains `path`."""

    def is_ignored(self, path: Path, boundary: Path) -> bool:
        """Whether it exists and git ignores it. A directory is ignored if all its files are."""
        return False

    def would_ignore(self, path: Path, boundary: Path) -> bool:
        """Whether git would ignore a directory there, which suggests that a build step creates one."""
        return False

    def is_incomplete_at(self, path: Path, boundary: Path) -> bool:
        """Whether files may be missing at `path` because of a submodule or a sparse checkout."""
        return False

    def origins(self, boundary: Path) -> frozenset[str]:
        """The addresses of the repository's remotes."""
        return frozenset()
