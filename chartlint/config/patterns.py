"""Patterns of paths, written as in .gitignore."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class Patterns:
    lines: tuple[str, ...] = ()

    def match(self, *paths: str) -> bool:
        """Whether any of the paths, or a folder above it, matches. A folder's own path ends in `/`."""
        return bool(self.lines) and ("." in self.lines or any(map(self._matches, paths)))

    def is_valid(self) -> bool:
        try:
            return self._spec is not None
        except ValueError:
            return False

    def _matches(self, path: str) -> bool:
        folders = (path[: index + 1] for index, character in enumerate(path) if character == "/")
        return path != "./" and any(map(self._spec.match_file, (*folders, path)))

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        # Git matches nothing for `./charts`, which is never what its writer meant.
        return GitIgnoreSpec.from_lines(line[1:] if line.startswith("./") else line for line in self.lines)
