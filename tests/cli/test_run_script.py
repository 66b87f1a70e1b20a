import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from chartlint.system.programs import pinned_link
from tests.support.cli import COMMAND, write

ROOT = Path(__file__).parents[2]


def test_installs_only_the_program_that_is_missing(helm3: Path, tmp_path: Path) -> None:
    # A checkout that is set up already, with this Python in place of its own.
    root = tmp_path.resolve()
    shutil.copytree(ROOT / "scripts", root / "scripts")
    write(root, {"pyproject.toml": "[project]", ".venv/tools.stamp": f"{root}\n[project]\n"})
    for name, command in {"python": [sys.executable], "chartlint": COMMAND}.items():
        write(root / ".venv/bin", {name: f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'}).joinpath(name).chmod(0o755)
    for name in ("bash", "dirname"):
        (root / name).symlink_to(shutil.which(name) or name)
    environment = os.environ | {"PATH": f"{helm3.parent}{os.pathsep}{root}"}

    first, second = (
        subprocess.run([root / "scripts/run", "--version"], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )

    assert (pinned_link("helm").exists(), pinned_link("kustomize").exists()) == (False, True), first.stderr
    assert first.stdout == second.stdout
    assert (first.stdout.split()[0], second.stderr) == ("chartlint", "")
