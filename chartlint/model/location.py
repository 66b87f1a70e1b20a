"""A span within one line of a file that the user can open."""

from dataclasses import dataclass, field


@dataclass(frozen=True, order=True)
class Location:
    """Lines and columns count from 1, in code points; `end_column` is one past the end."""

    file: str
    member: str = ""  # the path inside `file` when that is an archive; the line is then the member's
    line: int = 1
    column: int = 1
    end_column: int = field(default=1, compare=False)
    snippet: str = field(default="", compare=False)
    label: str = field(default="", compare=False)
    revision: str = ""  # the `--base` revision that has the line; empty for the work tree
    value_key: str = field(default="", compare=False)  # the chart value that the line sets, such as `image.tag`

    def __str__(self) -> str:
        revision = f"{self.revision}:" if self.revision else ""
        return f"{revision}{self.file}{f'!{self.member}' if self.member else ''}:{self.line}"


@dataclass(frozen=True)
class Trace:
    """The source lines of something that was rendered or built."""

    location: Location
    chosen_at: Location | None = None  # if `location` is in a third-party chart: the line that selects that chart
    sources: tuple[Location, ...] = ()  # the template helper and the values that produced it

    @property
    def is_remote(self) -> bool:
        """Whether `location` is in a downloaded or packaged chart, which the user cannot edit."""
        return bool(self.chosen_at or self.location.member)
