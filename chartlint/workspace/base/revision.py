"""A git revision, copied into a private directory. The repository is only read, and nothing that it names is run."""

import atexit
import contextlib
import filecmp
import hashlib
import os
import posixpath
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import CheckFailedError, UncheckedKind
from chartlint.system import reads
from chartlint.system.paths import inside, read_bounded
from chartlint.system.process import ProcessResult, private_directory
from chartlint.workspace.git import commit_of, create_git_directory, git, git_line
from chartlint.workspace.repository import LFS_POINTER, left_out

_EMPTY_BLOB = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_LINK, _SUBMODULE = "120000", "160000"
_CONVERSION_SETTINGS = ("core.autocrlf", "core.eol")
_NO_FILTER = ("unspecified", "unset", "set")

# The module must hold this. From Python 3.13 a forked worker drops the exit handlers, and freeing it removes the copy.
_until_exit = contextlib.ExitStack()
atexit.register(_until_exit.close)


class _MissingObjectsError(Exception):
    """The clone lacks the commit, or some of its files."""


@dataclass
class Checkout:
    directory: Path
    files: list[str] = field(default_factory=list)
    hidden_files: dict[str, str] = field(default_factory=dict)  # written as stored, each with its filter's name
    missing_submodules: list[str] = field(default_factory=list)


def _write_commit(root: Path, commit: str, directory: Path, without: Collection[str] = ()) -> Checkout:
    """Writes the files of a commit as `git checkout` would, but runs no filter."""
    entries = _entries(root, commit)
    blobs = {name: entry for name, entry in entries.items() if entry.mode != _SUBMODULE}
    checkout = Checkout(directory, [name for name in blobs if name not in without])
    with private_directory() as home:
        repository = _FilterlessRepository.sharing_objects_of(root, home)
        directory.mkdir(parents=True, exist_ok=True)
        repository.write(blobs, checkout.files, directory)
        regular = {name: blobs[name].oid for name in checkout.files if blobs[name].mode != _LINK}
        _compare_with_work_tree(repository, root, checkout, regular)
    for name, entry in entries.items():
        if entry.mode == _SUBMODULE and name not in without:
            _add_submodule(checkout, root, name, entry.oid)
    return checkout


@dataclass(frozen=True)
class _TreeEntry:
    mode: str
    oid: str


@dataclass(frozen=True)
class _FilterlessRepository:
    """Shares the objects, attributes and line-end settings of a real repository, but has no filter configured."""

    home: Path
    settings: tuple[str, ...]

    @classmethod
    def sharing_objects_of(cls, root: Path, home: Path) -> "_FilterlessRepository":
        create_git_directory(home / "git", git_line(root, "config", "extensions.objectformat") or "sha1")
        objects = root / git_line(root, "rev-parse", "--git-path", "objects")
        (home / "git/objects/info/alternates").write_bytes(os.fsencode(objects))
        if (attributes := root / git_line(root, "rev-parse", "--git-path", "info/attributes")).is_file():
            shutil.copyfile(attributes, home / "git/info/attributes")
        config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 - never raises
        own_attributes = git_line(root, "config", "--path", "core.attributesFile") or f"{config_home}/git/attributes"
        reads.depend_on(root / own_attributes)
        settings = [f"{name}={value}" for name in _CONVERSION_SETTINGS if (value := git_line(root, "config", name))]
        return cls(home, (*settings, f"core.attributesFile={root / own_attributes}"))

    def write(self, blobs: Mapping[str, _TreeEntry], names: Iterable[str], directory: Path) -> None:
        index = (f"{entry.mode} {entry.oid}\t{name}" for name, entry in blobs.items())
        self._git(directory, "update-index", "-z", "--index-info", stdin=_joined(index))
        written = self._git(directory, "checkout-index", "--force", "-z", "--stdin", stdin=_joined(names))
        if written.succeeded:
            return
        oids = _joined((entry.oid for entry in blobs.values()), "\n")
        if b" missing\n" in self._git(directory, "cat-file", "--batch-check", stdin=oids).stdout:
            raise _MissingObjectsError
        cause = written.stderr.partition("\n")[0] or "git was killed"
        raise CheckFailedError(f"its files cannot be written: {cause}", kind=UncheckedKind.FILE)

    def filters(self, names: Iterable[str], directory: Path) -> dict[str, str]:
        answer = self._git(directory, "check-attr", "--cached", "-z", "--stdin", "filter", stdin=_joined(names))
        fields = os.fsdecode(answer.stdout).split("\0")
        return {name: value for name, value in zip(fields[::3], fields[2::3], strict=False) if value not in _NO_FILTER}

    def object_ids(self, names: Collection[str], work_tree: Path) -> dict[str, str]:
        """The ids that `git add` would give the files, after it has converted their line ends and encoding."""
        paths = _joined((f"./{name}" for name in names), "\n")
        answer = self._git(work_tree, "hash-object", "--stdin-paths", stdin=paths)
        return dict(zip(names, answer.stdout.decode().split(), strict=False))

    def _git(self, work_tree: Path, *arguments: str, stdin: bytes) -> ProcessResult:
        variables = dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(self.home))
        variables |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(self.home / "git"), "GIT_WORK_TREE": str(work_tree)}
        options = (word for setting in self.settings for word in ("-c", setting))
        return git(work_tree, *options, *arguments, stdin=stdin, variables=variables)


def _entries(root: Path, commit: str) -> dict[str, _TreeEntry]:
    listing = git(root, "ls-tree", "-rz", "--full-tree", commit)
    if not listing.succeeded:
        raise _MissingObjectsError
    entries = {}
    for line in filter(None, os.fsdecode(listing.stdout).split("\0")):
        head, _, name = line.partition("\t")
        mode, _, oid = head.split()
        # A commit can hold unsafe names, which git itself would not check out.
        if not {"", ".", "..", ".git"}.intersection(name.lower().split("/")):
            entries[name] = _TreeEntry(mode, oid)
    return entries


def _compare_with_work_tree(
    repository: _FilterlessRepository, root: Path, checkout: Checkout, oids: Mapping[str, str]
) -> None:
    """A file that git sees as unchanged is copied from the work tree. Any other file with a filter is hidden."""
    directory = checkout.directory
    differing = [name for name in oids if not _has_same_bytes(root / name, directory / name)]
    if not differing:
        return
    present = [name for name in differing if "\n" not in name and _is_regular(root, name)]
    for name in present:
        reads.depend_on(root / name)  # git reads it below, and so far only its size may have been compared
    filters = repository.filters(differing, directory)
    unchanged = {name for name in present if name in filters and _is_lfs_pointer_to(directory / name, root / name)}
    if not any(posixpath.basename(name) == ".gitattributes" for name in differing):
        unchanged |= {name for name, oid in repository.object_ids(present, root).items() if oid == oids[name]}
    for name in unchanged:
        shutil.copyfile(root / name, directory / name)
    checkout.hidden_files |= {name: driver for name, driver in filters.items() if name not in unchanged}


def _add_submodule(checkout: Checkout, root: Path, name: str, commit: str) -> None:
    source = root / name
    if not inside(checkout.directory / name, checkout.directory) or not inside(source, root.resolve()):
        return
    if source.is_dir() and not any(source.iterdir()):
        return  # it is not initialised, so the work tree lacks it too
    try:
        if not (source / ".git").exists():
            raise _MissingObjectsError
        inner = _write_commit(source, commit, checkout.directory / name)
    except _MissingObjectsError:
        checkout.missing_submodules.append(name)
        return
    checkout.files += [f"{name}/{file}" for file in inner.files]
    checkout.hidden_files |= {f"{name}/{file}": driver for file, driver in inner.hidden_files.items()}
    checkout.missing_submodules += [f"{name}/{submodule}" for submodule in inner.missing_submodules]


def _has_same_bytes(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False


def _is_regular(root: Path, name: str) -> bool:
    path = root.resolve() / name
    return inside(path, root.resolve()) == path and os.access(path, os.R_OK) and path.is_file()


def _is_lfs_pointer_to(pointer: Path, file: Path) -> bool:
    text = read_bounded(pointer)
    if not text.startswith(LFS_POINTER):
        return False
    with file.open("rb") as content:
        return f"oid sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}".encode() in text


def _joined(lines: Iterable[str], end: str = "\0") -> bytes:
    return os.fsencode("".join(line + end for line in lines))


def copy_of(root: Path, ref: str) -> Path:
    """The files of `ref` as a repository with the same remotes and no history. It is removed at exit."""
    return checkout_of(root, ref).directory


def checkout_of(root: Path, ref: str) -> Checkout:
    try:
        return _checkout(root, _resolve(root, ref))
    except _MissingObjectsError:
        raise ChartlintError(
            f"--base {ref}: this clone lacks some files of that commit; fetch it in full, without --filter or --depth"
        ) from None
    except CheckFailedError as error:
        raise ChartlintError(f"--base {ref}: {error}") from None


@cache
def _checkout(root: Path, commit: str) -> Checkout:
    """Check out the commit once; all targets and `--only-new` share the copy."""
    private = _until_exit.enter_context(private_directory()).resolve()
    # A sparse checkout is compared with the same part of the base, or the other files would look removed.
    omitted = left_out(root)
    checkout = _write_commit(root, commit, private / (root.name or "root"), omitted)
    _create_repository(checkout.directory, root, checkout.files, omitted)
    return checkout


def _resolve(root: Path, ref: str) -> str:
    if commit := commit_of(root, ref):
        return commit
    shallow = git(root, "rev-parse", "--is-shallow-repository")
    if not shallow.succeeded:
        raise ChartlintError(f"--base {ref}: git cannot read {root}: {shallow.stderr.strip()}")
    if shallow.stdout.strip() == b"true":
        raise ChartlintError(
            f"--base {ref}: this shallow clone lacks that commit; run `git fetch --unshallow` and fetch its branch, "
            "or clone with the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
        )
    raise ChartlintError(f"--base {ref}: git knows no such commit; check the name, or get it with `git fetch`")


def _create_repository(copy: Path, original: Path, files: Sequence[str], omitted: frozenset[str]) -> None:
    """The index keeps tracked files that match .gitignore. The remotes show which source is this repository."""
    create_git_directory(copy / ".git")
    remotes = git(original, "config", "-z", "--get-regexp", r"^remote\..*\.url$")
    for setting in filter(None, remotes.stdout.split(b"\0")):
        git(copy, "config", "--add", "--", *os.fsdecode(setting).split("\n", 1))
    index = b"".join(b"100644 %b\t%b\0" % (_EMPTY_BLOB, os.fsencode(name)) for name in (*files, *omitted))
    git(copy, "update-index", "-z", "--index-info", stdin=index)
    if omitted:
        git(copy, "update-index", "--skip-worktree", "-z", "--stdin", stdin=_joined(omitted))
