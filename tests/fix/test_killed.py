"""A signal at any step of writing leaves no stray file, and no half-written one."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from chartlint.fix.changes import temporary_counterparts
from tests.support import cli

# Sends itself the signal right after the first call of a function of `os`. It can be told to find no other mount.
WRITER = """
import os, sys
from pathlib import Path
from chartlint.fix import changes
from chartlint.system.signals import exit_on_signals

step, number, place = sys.argv[1:]
real = getattr(os, step)
setattr(os, step, lambda *arguments: (real(*arguments), os.kill(os.getpid(), int(number))))
if place == "beside":
    changes._can_rename = lambda directory, file: False
exit_on_signals()
changes.write(Path.cwd(), {name: changes.Changed(b"old", b"new") for name in ("a.yaml", "b.yaml")})
"""


@pytest.mark.parametrize("location", ["outside", "beside"])
@pytest.mark.parametrize(
    ("step", "number", "left"),
    [
        ("fchmod", signal.SIGKILL, ["old", "old"]),
        ("replace", signal.SIGKILL, ["new", "old"]),
        ("fsync", signal.SIGTERM, ["old", "old"]),
        ("replace", signal.SIGTERM, ["new", "new"]),
    ],
)
def test_nothing_is_left(step: str, number: int, left: list[str], location: str, tmp_path: Path) -> None:
    cli.commit(tmp_path, {"a.yaml": "old", "b.yaml": "old"})
    command = [sys.executable, "-c", WRITER, step, str(int(number)), location]

    # The output closes when the process that cleans up has ended too.
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=cli.TIMEOUT)

    assert done.returncode in (-number, 128 + number), done.stderr
    assert [(tmp_path / name).read_text() for name in ("a.yaml", "b.yaml")] == left
    assert list(tmp_path.rglob(".chartlint-*")) == []


def test_new_content_waits_outside_the_work_tree(tmp_path: Path) -> None:
    cli.commit(tmp_path, {"a.yaml": "old"})

    with temporary_counterparts([tmp_path / "a.yaml"]) as (counterpart,):
        assert counterpart.parent == tmp_path / ".git"
