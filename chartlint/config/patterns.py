"""Patterns of paths, written as in .gitignore."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_LONGEST = 4096
_MOST_STARS, _MOST_STARS_IN_A_NAME = 8, 4


@dataclass(frozen=True)
class Patterns:
    lines: tuple[str, ...] = ()

    def match(self, *paths: str) -> bool:
        """Whether any of the paths, or a directory above it, matches. A directory's own path ends in `/`."""
        return bool(self.lines) and ("." in self.lines or any(map(self._matches, paths)))

    def is_valid(self) -> bool:
        try:
            return not any(map(_is_too_complex, self.lines)) and self._spec is not None
        except ValueError:
            return False

    def _matches(self, path: str) -> bool:
        directories = (path[: index + 1] for index, character in enumerate(path) if character == "/")
        return path != "./" and any(map(self._spec.match_file, (*directories, path)))

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        # Git matches nothing for `./charts`, which is never what its writer meant.
        return GitIgnoreSpec.from_lines(line[1:] if line.startswith("./") else line for line in self.lines)


def _is_too_complex(line: str) -> bool:
    """pathspec backtracks, so each further star multiplies the time by the length of the path."""
    stars = [part.replace("**", "*").count("*") for part in line.split("/")]
    return len(line) > _LONGEST or sum(stars) > _MOST_STARS or max(stars) > _MOST_STARS_IN_A_NAME
