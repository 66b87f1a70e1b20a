"""The files of a chart, from a directory or an archive, as Helm would load them."""

import errno
import io
import os
import posixpath
import re
import tarfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO

from chartlint.documents.source import Source
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.model.location import Location
from chartlint.model.unchecked import UncheckedKind
from chartlint.system import reads
from chartlint.system.paths import inside, read_bounded

# Helm's own limits, since 3.17.3.
FILE_LIMIT = 5 * 2**20
CHART_LIMIT = 100 * 2**20
_MOST_FILES = 50_000  # a few links to directories can expand to millions of files
_PACKAGED_DEPENDENCIES = re.compile(r"(charts/[^/]+/)*charts(/[^/]+\.tgz)?")

Files = dict[str, bytes]
Hides = Callable[[Path], bool]  # whether to leave a file out of a chart, such as one that git ignores


@dataclass
class ArchiveBudget:
    """What is left of the size limit, for a chart and all that is packed inside it."""

    left: int = CHART_LIMIT
    files: int = 0

    def spend(self, name: str, size: int) -> None:
        self.left -= size
        self.files += 1
        remedy = "list what the chart does not need in .helmignore"
        if size > FILE_LIMIT:
            raise CannotRenderError(f"{name} is larger than Helm's limit of {FILE_LIMIT >> 20} MiB a file", remedy)
        if self.left < 0:
            raise CannotRenderError(f"it is larger than Helm's limit of {CHART_LIMIT >> 20} MiB a chart", remedy)
        if self.files > _MOST_FILES:
            raise CannotRenderError(f"it has more than {_MOST_FILES:,} files", remedy)


def read_directory(
    directory: Path,
    shown_as: str,
    boundary: Path,
    budget: ArchiveBudget,
    only: tuple[str, ...] = (),
    hides: Hides = lambda _file: False,
) -> Files:
    """Links are followed as Helm follows them, but never out of `boundary`. Archives in `charts/` are never hidden."""

    def confined(path: Path, name: str) -> Path:
        if not (real := inside(path, boundary)):
            raise CannotRenderError(f"{name} is a link that leaves the repository", "put the file itself there")
        return real

    def hides_entry(entry: os.DirEntry[str], name: str) -> bool:
        is_packaged = _PACKAGED_DEPENDENCIES.fullmatch(name) and not entry.is_symlink()
        return not is_packaged and hides(Path(entry.path))

    def walk(here: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, bytes]]:
        for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
            name = prefix + entry.name
            if entry.name == ".git" or (only and name not in only):
                continue
            if any(rule.ignores(name, entry.is_dir()) for rule in rules) or hides_entry(entry, name):
                continue
            path = confined(Path(entry.path), name) if entry.is_symlink() else Path(entry.path)
            budget.spend(name, 0 if entry.is_dir() else reads.size_of(path))
            if entry.is_file():
                yield name, path.read_bytes().removeprefix(BOM_UTF8)
            elif entry.is_dir() and path not in above:
                yield from walk(path, f"{name}/", (*above, path))
            else:
                raise CannotRenderError(f"{name} is a loop of links, or not a regular file", "list it in .helmignore")

    try:
        root = confined(directory, shown_as)
        ignore_file = confined(root / ".helmignore", ".helmignore")
        ignore_text = read_bounded(ignore_file) if ignore_file.is_file() and not hides(ignore_file) else b""
        budget.spend(".helmignore", len(ignore_text))
        rules = list(_ignore_rules(Source.of(posixpath.normpath(f"{shown_as}/.helmignore"), ignore_text)))
        return dict(walk(root, "", (root,)))
    except OSError as error:
        name = os.path.relpath(error.filename or directory, os.path.realpath(directory))
        # A broken link is a problem of the repository, not a failure of this machine.
        kind = UncheckedKind.UNKNOWN if error.errno in (errno.ENOENT, errno.ELOOP) else UncheckedKind.FILE
        raise CannotRenderError(f"{name} cannot be read: {error.strerror}", kind=kind) from None


def read_archive(data: bytes, location: Location, budget: ArchiveBudget) -> Files:
    """Unpack in memory, without the top directory. Nothing is written, so no name or link can reach a real file."""
    files = {}
    try:
        with tarfile.open(fileobj=_Unpacked(io.BytesIO(data), budget.left), mode="r|") as archive:
            for member in archive:
                budget.spend(member.name, member.size)
                if member.isdir():
                    continue
                name = posixpath.normpath(member.name.replace("\\", "/").partition("/")[2])
                if name == "." or name.startswith(("/", "..")):
                    raise InvalidChartError(f"{member.name} lies outside the archive's chart directory", location)
                content = archive.extractfile(member) if member.isfile() else None
                files[name] = content.read().removeprefix(BOM_UTF8) if content else b""
    except (tarfile.TarError, OSError, EOFError, zlib.error):
        raise InvalidChartError("it is not a complete gzipped tar archive", location) from None
    return files


class _Unpacked(GzipFile):
    """Limits the unpacked size. A small archive can have huge headers, which tarfile reads whole."""

    def __init__(self, packed: BinaryIO, limit: int) -> None:
        super().__init__(fileobj=packed)
        self._limit = 2 * limit

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() > self._limit:
            raise CannotRenderError(f"it unpacks to more than Helm's limit of {CHART_LIMIT >> 20} MiB a chart")
        return super().read(size)


def is_chart_archive(path: Path) -> bool:
    """An archive that cannot be opened counts if it is named as `helm package` names one, so that it is reported."""
    try:
        with path.open("rb") as file, tarfile.open(fileobj=_Unpacked(file, CHART_LIMIT), mode="r|") as archive:
            for member in archive:
                if member.name.partition("/")[2] == "Chart.yaml":
                    return True
                if member.offset_data + member.size > CHART_LIMIT:
                    break
    except (tarfile.TarError, OSError, EOFError, zlib.error, CannotRenderError):
        return bool(re.search(r"-v?\d+\.\d+\.\d+.*\.tgz$", path.name))
    return False


@dataclass(frozen=True)
class _IgnoreRule:
    """A line of `.helmignore`. Unlike `.gitignore`, it has no `**`, and `!x` ignores everything but x."""

    parts: tuple[str, ...]
    anchored: bool
    directories_only: bool
    negated: bool

    @classmethod
    def of(cls, line: str) -> "_IgnoreRule":
        glob = line.removeprefix("!").removesuffix("/")
        parts = tuple(_from_go(part) for part in glob.removeprefix("/").split("/"))
        return cls(parts, "/" in glob, line.endswith("/"), line.startswith("!"))

    def ignores(self, path: str, is_directory: bool) -> bool:
        names = path.split("/") if self.anchored else [posixpath.basename(path)]
        matches = len(names) == len(self.parts) and all(map(fnmatchcase, names, self.parts))
        return (matches and (is_directory or not self.directories_only)) != self.negated


def _ignore_rules(source: Source) -> Iterator[_IgnoreRule]:
    for number, line in enumerate(map(str.strip, source.text.split("\n")), 1):
        if line and not line.startswith("#"):
            if "**" in line:
                raise InvalidChartError("double-star (**) syntax is not supported", source.line(number))
            yield _IgnoreRule.of(line)
    yield _IgnoreRule.of("templates/.?*")  # Helm always adds this rule


def _from_go(glob: str) -> str:
    """Go negates a class with `^` and escapes with a backslash; fnmatch has `!` and a class of one."""
    first, *escaped = glob.replace("[^", "[!").split("\\")
    return first + "".join(f"[{part[0]}]{part[1:]}" for part in escaped if part)
