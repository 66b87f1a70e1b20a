"""The record must see a read however it is written. Recording cannot be undone, so each case has its own process."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import chartlint
from tests.support.cli import TIMEOUT, write

PROGRAM = """
import filecmp, glob, os, shutil, socket, subprocess, sys, tarfile, threading, time
from pathlib import Path
from chartlint.system import parallel, process, reads
from chartlint.system.record import Record

reads.start(record := Record())
exec(sys.argv[1])
reads.current = None
assert record.untracked or record.edited_files() == set()
exec(sys.argv[2])
print("untracked" if record.untracked else "same" if record.edited_files() == set() else "changed")
"""
EDIT = "Path('d/a').write_text('two')"
CREATE = "Path('d/b').touch()"


def verdict(root: Path, read: str, change: str = "") -> str:
    write(root, {"d/a": "one", "other": "one"})
    (root / "link").symlink_to("d/a")
    command = [sys.executable, "-c", PROGRAM, read, change]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("read", "change"),
    [
        ("Path('d/a').read_bytes()", EDIT),
        ("os.close(os.open('d/a', os.O_RDONLY))", EDIT),
        ("open('link').read()", "os.remove('link'); os.symlink('other', 'link')"),
        ("reads.size_of(Path('d/a'))", EDIT),
        ("with process.private_directory() as home: shutil.copy('d/a', home)", EDIT),
        ("with process.private_directory() as home: open(home / os.path.relpath('d/a', home)).read()", EDIT),
        ("t = threading.Thread(target=Path('d/a').read_text); t.start(); t.join()", EDIT),
        ("list(parallel.parallel_map(Path.read_text, [Path('other'), Path('d/a')], 2))", EDIT),
        ("sys.platform = 'darwin'; list(parallel.parallel_map(Path.read_text, [Path('other'), Path('d/a')], 2))", EDIT),
        ("Path('d/b').exists()", CREATE),
        ("os.path.lexists('d/b')", CREATE),
        ("os.access('d/a', os.X_OK)", "os.chmod('d/a', 0o755)"),
        ("os.path.realpath('link')", "os.remove('link'); os.symlink('other', 'link')"),
        ("Path('link').is_file()", "os.remove('d/a')"),
        ("list(Path().glob('*/b'))", CREATE),
        ("list(os.walk('.'))", CREATE),
        ("[entry.is_dir() for entry in os.scandir('d')]", "os.remove('d/a'); os.mkdir('d/a')"),
        ("os.getenv('NOT_SET')", "os.environ['NOT_SET'] = ''"),
        ("dict(os.environ)", "os.environ['NOT_SET'] = ''"),
        ("reads.today()", "gmtime = time.gmtime; time.gmtime = lambda: gmtime(time.time() + 86400)"),
    ],
)
def test_a_change_to_what_was_read_is_seen(read: str, change: str, tmp_path: Path) -> None:
    assert verdict(tmp_path, read, change) == "changed"


def test_an_edit_is_seen_where_the_clock_does_not_show_it(tmp_path: Path) -> None:
    frozen = "status = os.stat('d/a'); os.stat = lambda path: status"

    assert verdict(tmp_path, f"with reads.unrecorded(): {frozen}\nopen('d/a').read()", EDIT) == "changed"


def test_a_change_to_anything_else_is_not(tmp_path: Path) -> None:
    assert verdict(tmp_path, "open('other').read(); os.path.isfile('d/a')", f"{EDIT}; {CREATE}") == "same"


@pytest.mark.parametrize(
    "action",
    [
        "subprocess.run(['true'])",
        "process.run([shutil.which('true')], {}, 60)",
        "own = socket.create_server(('127.0.0.1', 0)); socket.socket().connect(own.getsockname())",
        "Path('d/a').write_text('one')",
        "os.remove('other')",
        "list(os.fwalk('d'))",
    ],
)
def test_what_cannot_be_verified_is_untracked(action: str, tmp_path: Path) -> None:
    assert verdict(tmp_path, action) == "untracked"


@pytest.mark.parametrize("read", ["os.path.isfile('d/a')", "os.listdir('d')"])
def test_a_file_that_was_away_during_the_run_makes_it_untracked(read: str, tmp_path: Path) -> None:
    """As when the user switches to another branch, and back."""
    away, back = (f"with reads.unrecorded(): os.rename{names}" for names in (("d/a", "b"), ("b", "d/a")))

    assert verdict(tmp_path, "\n".join([read, away, read, back])) == "untracked"


# What the record cannot see, and the only modules that may use each. Read `system/reads.py` before you add one.
BLIND_SPOTS = {
    r"\bst_(size|.time\w*)\b|\bget(size|.time)\(|\bfilecmp\b": {
        "helm/stage.py",  # of private files
        "system/programs.py",  # within a question
        "workspace/base/revision.py",  # it reads files of one size, and declares the others
    },
    r"\btime\.(time|gmtime|localtime|strftime)\b|from time import|\.(utc)?now\(|date(time)?\.today\(": {
        "helm/remote/store.py"  # within a question
    },
    r"\bsys\.stdin\b|get_\w+_stream\(|\bfileinput\b": {"cli/options.py"},  # such a run is not kept
    r"from os import|import (posix|ctypes|mmap)\b|environb|terminal_size|sys\.__std|os\.write\(": {"cli/output.py"},
    r"\bunrecorded\(": {
        "helm/loopback.py",
        "helm/remote/store.py",
        "system/parallel.py",
        "system/process.py",
        "system/programs.py",
        "workspace/git.py",
    },
    r"\bprograms\.run\(": {"helm/program.py", "kustomize/builder.py"},
    r"\b(collecting|searching)\(": {
        "engine/suppressions.py",
        "helm/resolver.py",
        "workspace/deployed/listing.py",
        "workspace/files.py",
        "workspace/loaders/flux/cluster_set.py",
        "workspace/loaders/helmfile/discovery.py",
    },
}
THE_CACHE = ("cli/replay.py", "system/cache.py", "system/reads.py", "system/record.py")
NEVER_CACHED = ("admission/", "live/", "ci/action/", "cli/cluster.py", "cli/snapshot.py", "fix/changes.py")


@pytest.mark.parametrize(("pattern", "allowed"), BLIND_SPOTS.items())
def test_no_module_reads_around_the_record(pattern: str, allowed: set[str]) -> None:
    package = Path(chartlint.__file__).parent
    users = {str(file.relative_to(package)) for file in package.rglob("*.py") if re.search(pattern, file.read_text())}

    assert {user for user in users if not user.startswith((*THE_CACHE, *NEVER_CACHED))} == allowed
