"""A git revision, copied into a private folder. The repository is only read, and nothing that it names is run."""

import atexit
import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from chartlint.model.errors import ChartlintError
from chartlint.system.paths import inside
from chartlint.system.process import private_folder
from chartlint.system.programs import on_path
from chartlint.workspace.repository import left_out

_LINK, _SUBMODULE = b"120000", b"160000"
_EMPTY_BLOB = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
# A partial clone would fetch what it lacks, through whatever program its configuration names.
_INERT = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "protocol.allow=never")


class _Entry(NamedTuple):
    mode: bytes
    oid: bytes
    name: bytes


def copy_of(root: Path, ref: str) -> Path:
    """The files of `ref` as a repository with the same remotes and no history. It is removed at exit."""
    return _copy(root, _resolve(root, ref), ref)


@cache
def _copy(root: Path, commit: str, ref: str) -> Path:
    """One serves every target, and the search for what a change brings in."""
    until_exit = contextlib.ExitStack()
    atexit.register(until_exit.close)
    private = until_exit.enter_context(private_folder()).resolve()
    copy = private / (root.name or "root")
    # A sparse checkout is compared with the same part of the base, or all else would seem removed.
    lacking = left_out(root)
    entries = list(_write_tree(root, commit, copy, ref, lacking))
    # Links come last, so that nothing is written through one.
    for link, target in entries:
        if target is not None:
            with contextlib.suppress(OSError, ValueError):
                link.symlink_to(os.fsdecode(target))
    _make_repository(copy, root, [path for path, _ in entries], lacking)
    return copy


def _resolve(root: Path, ref: str) -> str:
    """As for `git diff`, `REF...` is the commit at which HEAD left REF."""
    named = ref.removesuffix("...")
    found = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{named}^{{commit}}")
    if found.returncode == 0 and named != ref:
        found = _git(root, "merge-base", found.stdout.decode().strip(), "HEAD")
    if found.returncode == 0:
        return found.stdout.decode().strip()
    shallow = _git(root, "rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        raise ChartlintError(f"--base {ref}: git cannot read {root}: {shallow.stderr.decode(errors='replace').strip()}")
    if shallow.stdout.strip() == b"true":
        raise ChartlintError(
            f"--base {ref}: this shallow clone lacks that commit; run `git fetch --unshallow` and fetch its branch, "
            "or clone with the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
        )
    raise ChartlintError(f"--base {ref}: git knows no such commit; check the name, or get it with `git fetch`")


def _write_tree(
    root: Path, commit: str, folder: Path, ref: str, without: frozenset[str] = frozenset()
) -> Iterator[tuple[Path, bytes | None]]:
    """Writes the files, and gives each path with, for a link that is still to be made, its target."""
    listing = _git(root, "ls-tree", "-rz", "--full-tree", commit)
    if listing.returncode:
        raise _incomplete(ref)
    entries = [entry for entry in map(_entry, filter(None, listing.stdout.split(b"\0"))) if _is_plain(entry.name)]
    folder.mkdir(parents=True, exist_ok=True)
    blobs = [entry for entry in entries if entry.mode != _SUBMODULE and os.fsdecode(entry.name) not in without]
    for parent in {entry.name.rpartition(b"/")[0] for entry in blobs}:
        (folder / os.fsdecode(parent)).mkdir(parents=True, exist_ok=True)
    for entry, content in zip(blobs, _contents(root, blobs, ref), strict=True):
        path = folder / os.fsdecode(entry.name)
        if entry.mode != _LINK:
            path.write_bytes(content)
        yield path, content if entry.mode == _LINK else None
    for entry in entries:
        name = os.fsdecode(entry.name)
        if entry.mode == _SUBMODULE and inside(root / name, root.resolve()) and (root / name / ".git").exists():
            yield from _write_tree(root / name, entry.oid.decode(), folder / name, f"{ref} (the submodule {name})")


def _entry(line: bytes) -> _Entry:
    head, _, name = line.partition(b"\t")
    mode, _, oid = head.split()
    return _Entry(mode, oid, name)


def _is_plain(name: bytes) -> bool:
    """Git stores names that it would refuse to check out."""
    return not {b"", b".", b"..", b".git"}.intersection(name.lower().split(b"/"))


def _contents(root: Path, blobs: Sequence[_Entry], ref: str) -> Iterator[bytes]:
    """As stored: no filter and no line-ending conversion applies."""
    with tempfile.TemporaryFile() as wanted:
        wanted.write(b"".join(entry.oid + b"\n" for entry in blobs))
        wanted.seek(0)
        command = _command(root, "cat-file", "--batch", "--buffer")
        with subprocess.Popen(
            command, env=_environment(), stdin=wanted, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as git:
            assert git.stdout
            for _ in blobs:
                header = git.stdout.readline().split()
                if len(header) != 3:
                    raise _incomplete(ref)
                yield git.stdout.read(int(header[2]) + 1)[:-1]


def _make_repository(copy: Path, original: Path, files: Sequence[Path], lacking: frozenset[str]) -> None:
    """The index lists the files that are tracked in spite of .gitignore. Remotes tell Flux's sources apart."""
    for folder in ("objects", "refs"):
        (copy / ".git" / folder).mkdir(parents=True)
    (copy / ".git/HEAD").write_text("ref: refs/heads/base\n")
    (copy / ".git/config").write_text("[core]\n\trepositoryformatversion = 0\n")
    for setting in filter(
        None, _git(original, "config", "-z", "--get-regexp", r"^remote\..*\.url$").stdout.split(b"\0")
    ):
        _git(copy, "config", "--add", "--", *os.fsdecode(setting).split("\n", 1))
    start, absent = len(os.fsencode(copy)) + 1, list(map(os.fsencode, lacking))
    names = [*(os.fsencode(file)[start:] for file in files), *absent]
    index = b"".join(b"100644 %b\t%b\0" % (_EMPTY_BLOB, name) for name in names)
    _git(copy, "update-index", "-z", "--index-info", feed=index)
    if absent:
        _git(copy, "update-index", "--skip-worktree", "-z", "--stdin", feed=b"\0".join(absent))


def _incomplete(ref: str) -> ChartlintError:
    return ChartlintError(
        f"--base {ref}: this clone lacks some files of that commit; fetch it in full, without --filter or --depth"
    )


def _git(root: Path, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(_command(root, *arguments), env=_environment(), input=feed, capture_output=True, check=False)


def _command(root: Path, *arguments: str) -> list[str]:
    if not (git := on_path("git")):
        raise ChartlintError("--base needs git, which is not on PATH")
    return [str(git), "-C", str(root), *(word for setting in _INERT for word in ("-c", setting)), *arguments]


def _environment() -> dict[str, str]:
    """A hook's GIT_DIR and GIT_INDEX_FILE are for another folder."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return own | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
