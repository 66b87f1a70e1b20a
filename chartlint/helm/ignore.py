"""`.helmignore`, which looks like `.gitignore` and is not: no `**`, and `!x` ignores everything but x."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class _Pattern:
    parts: tuple[str, ...]
    anchored: bool
    directories_only: bool
    negated: bool

    @classmethod
    def of(cls, line: str) -> "_Pattern":
        glob = line.removeprefix("!").removesuffix("/")
        parts = tuple(_from_go(part) for part in glob.removeprefix("/").split("/"))
        return cls(parts, "/" in glob, line.endswith("/"), line.startswith("!"))

    def ignores(self, path: list[str], is_directory: bool) -> bool:
        names = path if self.anchored else path[-1:]
        matches = len(names) == len(self.parts) and all(map(fnmatchcase, names, self.parts))
        return (matches and (is_directory or not self.directories_only)) != self.negated


class HelmIgnore:
    def __init__(self, text: str) -> None:
        lines = [line.strip() for line in text.split("\n")]
        rules = {number: line for number, line in enumerate(lines, 1) if line and not line.startswith("#")}
        self.unsupported_line = next((number for number, line in rules.items() if "**" in line), None)
        self._patterns = [_Pattern.of(line) for line in (*rules.values(), "templates/.?*")]

    def ignores(self, path: str, is_directory: bool) -> bool:
        parts = path.split("/")
        return any(pattern.ignores(parts, is_directory) for pattern in self._patterns)


def _from_go(glob: str) -> str:
    """Go negates a class with `^` and escapes with a backslash; fnmatch has `!` and a class of one."""
    first, *escaped = glob.replace("[^", "[!").split("\\")
    return first + "".join(f"[{part[0]}]{part[1:]}" for part in escaped if part)
