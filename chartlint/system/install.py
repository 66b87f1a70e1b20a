"""Installs pinned conda-forge builds, for machines that lack helm or kustomize."""

import fcntl
import functools
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from chartlint.model.errors import ChartlintError
from chartlint.system.directories import data_directory
from chartlint.system.programs import pinned_link


class CondaBuild(NamedTuple):
    program: str
    package: str
    version: str


HELM = {"3": CondaBuild("helm", "kubernetes-helm", "3.19.0"), "4": CondaBuild("helm", "kubernetes-helm", "4.2.0")}
KUSTOMIZE = CondaBuild("kustomize", "kustomize", "5.8.1")
RATTLER = "py-rattler>=0.30,<0.31"

# -P keeps the working directory, which may be an untrusted repository, off the import path.
_PYTHON = (sys.executable, "-P")
_MARKER = ".complete"
_EXTRA_REMEDY = "install chartlint with its `tools` extra (`chartlint[tools]`), or put helm and kustomize on PATH"


def provide(build: CondaBuild) -> Path:
    """Install a build in the data directory and make it the fallback of `programs.find`."""
    program = install(build.package, build.version, data_directory() / "tools") / build.program
    link = pinned_link(build.program)
    try:
        link.parent.mkdir(exist_ok=True)
        # Renamed into place, so that a check running now sees the old build or the new, never neither.
        with TemporaryDirectory(dir=link.parent) as staging:
            draft = Path(staging, link.name)
            draft.symlink_to(os.path.relpath(program, link.parent))
            draft.replace(link)
    except OSError as error:
        raise _unwritable(link.parent, error) from error
    return program


def is_installed(package: str, version: str, directory: Path) -> bool:
    return (directory / f"{package}-{version}" / _MARKER).exists()


def install(package: str, version: str, directory: Path) -> Path:
    """Install a package under `directory` if it is not there, and return the directory of its programs.

    A conda prefix cannot be moved once it is built. So it is built in place under a lock, and is used only once it is
    marked complete. The next run removes what an interrupted run left.
    """
    prefix = directory.absolute() / f"{package}-{version}"
    marker = prefix / _MARKER
    try:
        if not marker.exists():
            directory.mkdir(parents=True, exist_ok=True)
            with (directory / f"{prefix.name}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not marker.exists():
                    _build_prefix(package, version, prefix, lock.fileno())
                    marker.touch()
    except OSError as error:
        raise _unwritable(directory, error) from error
    return prefix / "bin"


def _build_prefix(package: str, version: str, prefix: Path, lock: int) -> None:
    environment = dict(os.environ)
    if importlib.util.find_spec("rattler") is None:
        environment["PYTHONPATH"] = _temporary_rattler().name
    if prefix.exists():
        shutil.rmtree(prefix)
    scratch = prefix / ".download"
    scratch.mkdir(parents=True)
    result = subprocess.run(
        [*_PYTHON, Path(__file__).with_name("conda.py"), package, version, prefix, scratch],
        env=environment,
        pass_fds=[lock],  # if this process is killed, the lock must last as long as the child writes
        capture_output=True,
        text=True,
    )
    if result.returncode:
        shutil.rmtree(prefix)
        raise ChartlintError(
            f"cannot install {package} {version} from conda-forge: {_reason(result)}\n"
            "Check the network (HTTPS_PROXY and SSL_CERT_FILE are honoured), or put your own build on PATH."
        )
    shutil.rmtree(scratch)


@functools.cache
def _temporary_rattler() -> TemporaryDirectory[str]:
    """A directory with py-rattler in it, which lasts until this process ends."""
    if importlib.util.find_spec("pip") is None:
        raise ChartlintError(f"py-rattler is missing and this Python has no pip to fetch it; {_EXTRA_REMEDY}")
    print("py-rattler is not installed; fetching it with pip into a temporary directory", file=sys.stderr)
    directory = TemporaryDirectory(prefix="chartlint-")
    options = ["--quiet", "--disable-pip-version-check", "--no-input", "--no-user", "--only-binary=:all:"]
    result = subprocess.run(
        [*_PYTHON, "-m", "pip", "install", *options, "--target", directory.name, RATTLER],
        capture_output=True,
        text=True,
    )
    if result.returncode:
        directory.cleanup()
        raise ChartlintError(f"pip cannot fetch py-rattler: {_reason(result)}\nCheck the network, {_EXTRA_REMEDY}.")
    return directory


def _reason(result: subprocess.CompletedProcess[str]) -> str:
    return result.stderr.strip() or f"exit code {result.returncode}"


def _unwritable(directory: Path, error: OSError) -> ChartlintError:
    return ChartlintError(f"cannot write to {directory}: {error.strerror}; set XDG_DATA_HOME to a writable directory")
