"""chartlint works when it is installed, far from this checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.cli import chart, commit, write
from tests.support.samples import OLD_BUDGET

ROOT = Path(__file__).parents[1]
SOURCES = ("chartlint", "rules")


def pip(*args: str | Path) -> None:
    done = subprocess.run([sys.executable, "-m", "pip", *args, "--no-deps"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def files_in(directory: Path) -> set[Path]:
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_wheel_lists_every_package() -> None:
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in ROOT.glob("chartlint/**/__init__.py")}
    assert set(listed) == found | {"chartlint.catalog"}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_is_whole_and_runs(origin: str, tmp_path: Path) -> None:
    source, site = tmp_path / "source", tmp_path / "site"
    for directory in SOURCES:
        shutil.copytree(ROOT / directory, source / directory, ignore=shutil.ignore_patterns("__pycache__"))
    commit(source, {name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE")})
    if origin == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, source)
    pip("install", "--no-compile", "--target", site, next(tmp_path.glob("*.whl"), f"git+{source.as_uri()}"))
    shutil.rmtree(source)

    wanted = files_in(ROOT / "chartlint") | {"catalog" / path for path in files_in(ROOT / "rules")}
    assert files_in(site / "chartlint") == wanted

    # With -S no .pth file is read, so the editable install cannot stand in for anything.
    libraries = [entry for entry in sys.path if entry.endswith("site-packages")]
    done = subprocess.run(
        [sys.executable, "-S", site / "bin/chartlint", "check", "--offline", "--format", "sarif"],
        cwd=write(tmp_path / "work", chart({"templates/pdb.yaml": OLD_BUDGET})),
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *libraries])},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert '"ruleId": "skew/removed-api"' in done.stdout
