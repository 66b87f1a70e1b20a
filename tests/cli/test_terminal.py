"""The command among terminals, pipes and signals."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, TIMEOUT, chart, run, write
from tests.support.samples import ENDLESS, OLD_BUDGET

PROGRESS = """
from chartlint.cli import output
output._QUIET_SECONDS = -1
print(list(output.with_progress(iter("abc"), 3)))
"""


def on_terminal(command: list[str], root: Path, **env: str) -> str:
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"} | env
    with (
        subprocess.Popen(command, cwd=root, env=environment, stdout=theirs, stderr=theirs),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux tells that the other end has closed
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


@pytest.mark.parametrize(
    ("env", "coloured"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False), ({"FORCE_COLOR": "0"}, False)],
)
def test_colour_on_a_terminal(env: dict[str, str], coloured: bool, tmp_path: Path) -> None:
    shown = on_terminal([*COMMAND, "check"], write(tmp_path, {"a.yaml": OLD_BUDGET}), **env)

    assert "error[skew/removed-api]" in shown
    assert ("\x1b[" in shown) is coloured


def test_colour_in_a_pipe_only_when_forced(tmp_path: Path) -> None:
    write(tmp_path, {"a.yaml": OLD_BUDGET})

    assert "\x1b[" not in run(tmp_path, "check").stdout
    assert "\x1b[31m" in run(tmp_path, "check", env={"FORCE_COLOR": "1"}).stdout


def test_progress_shows_only_on_a_terminal_and_loses_nothing(tmp_path: Path) -> None:
    command = [sys.executable, "-c", PROGRESS]

    shown, piped = on_terminal(command, tmp_path), subprocess.run(command, capture_output=True, text=True)

    assert all(text in shown for text in ("checking", "3/3", "['a', 'b', 'c']"))
    assert (piped.stdout, piped.stderr) == ("['a', 'b', 'c']\n", "")


def test_the_report_is_utf_8_in_any_locale(tmp_path: Path) -> None:
    write(tmp_path, {"größe.yaml": OLD_BUDGET})

    assert "größe.yaml:1" in run(tmp_path, "check", env={"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}).stdout


def test_a_closed_pipe_changes_no_verdict(tmp_path: Path) -> None:
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        root = write(tmp_path, {"a.yaml": OLD_BUDGET})
        done = subprocess.run([*COMMAND, "check"], cwd=root, stdout=pipe, stderr=subprocess.PIPE)

    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("number", "whole_group", "jobs", "code"),
    [
        (signal.SIGINT, True, 1, 130),
        (signal.SIGINT, True, 2, 130),
        (signal.SIGTERM, False, 1, 143),
        (signal.SIGTERM, False, 2, 143),
        (signal.SIGKILL, False, 2, -9),
    ],
)
def test_a_signal_leaves_nothing_behind(number: int, whole_group: bool, jobs: int, code: int, tmp_path: Path) -> None:
    root, temporary = tmp_path / "charts", write(tmp_path / "temporary", {})
    for name in "abcd":
        write(root, chart({"templates/a.yaml": ENDLESS}, name))
    command = [*COMMAND, "check", "--jobs", str(jobs), "--timeout", str(2 * TIMEOUT)]
    pipe, environment = subprocess.PIPE, os.environ | {"TMPDIR": str(temporary)}

    with subprocess.Popen(command, cwd=root, env=environment, stdout=pipe, stderr=pipe, process_group=0) as running:
        try:
            # Helm starts as soon as its chart is staged.
            while running.poll() is None and len(list(temporary.glob("*/chart.tgz"))) < jobs:
                time.sleep(0.02)
            time.sleep(0.2)
            (os.killpg if whole_group else os.kill)(running.pid, number)
            # This returns only once no worker holds the pipes.
            stdout, stderr = running.communicate(timeout=TIMEOUT)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)

    assert (running.returncode, stdout, stderr.strip()) == (code, b"", b"")
    assert list(temporary.iterdir()) == []
