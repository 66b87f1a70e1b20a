"""Every test runs real, pinned programs, and sees none of the developer's own settings."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest
from hypothesis import settings

from chartlint.system.directories import cache_directory
from tests.support import programs
from tests.support.control_plane import ControlPlane

_SLOW = ("tests/admission", "tests/ci", "tests/live", "tests/oracle", "tests/test_", "tests/workspace")
# Other tests share the cached renders of the whole run. These test the cache, or need a program to really run.
_WITH_EMPTY_CACHE = (
    "tests/ci/test_action",
    "tests/cli/input",
    "tests/cli/test_exit_codes.py",
    "tests/cli/test_replay.py",
    "tests/cli/test_terminal.py",
    "tests/helm/remote",
    "tests/registry",
    "tests/system",
    "tests/workspace/loaders/chart/test_ignored_files.py",
    "tests/workspace/loaders/chart/test_rendering.py",
    "tests/workspace/loaders/flux/test_runs.py",
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The slowest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(_SLOW))


@pytest.fixture(scope="session")
def helm3() -> Path:
    return programs.helm("3")


@pytest.fixture(scope="session")
def helm4() -> Path:
    return programs.helm("4")


@pytest.fixture(scope="session")
def kustomize() -> Path:
    return programs.kustomize()


@pytest.fixture(params=["helm3", "helm4"])
def helm(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Each major version of helm in turn, first on PATH."""
    binary: Path = request.getfixturevalue(request.param)
    monkeypatch.setenv("PATH", str(binary.parent), prepend=os.pathsep)
    return binary


@pytest.fixture(scope="session")
def control_plane() -> Iterator[ControlPlane]:
    with ControlPlane() as plane:
        yield plane


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(helm4: Path, kustomize: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Lasts for the whole run, so that it also covers fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in {"KUBECONFIG", "NO_COLOR", "FORCE_COLOR"} or name.startswith(
                ("HELM_", "GIT_", "GITHUB_BASE_", "CI_")
            ):
                patch.delenv(name)
        patch.setenv("PATH", f"{helm4.parent}{os.pathsep}{kustomize.parent}", prepend=os.pathsep)
        patch.setenv("PIP_COMPILE", "false")  # a test imports little of what it installs
        _move_user_directories(patch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture(autouse=True)
def _own_user_directories(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory
) -> None:
    # Outside tmp_path, which tests treat as the work tree.
    _move_user_directories(monkeypatch, tmp_path_factory.mktemp("user"))
    if not request.node.nodeid.startswith(_WITH_EMPTY_CACHE):
        base = tmp_path_factory.getbasetemp()
        shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "results"
        shared.mkdir(exist_ok=True)
        cache_directory().mkdir(mode=0o700, parents=True)
        (cache_directory() / "results").symlink_to(shared)


def _move_user_directories(patch: pytest.MonkeyPatch, parent: Path) -> None:
    patch.setenv("XDG_CACHE_HOME", str(parent / "cache"))
    patch.setenv("XDG_DATA_HOME", str(parent / "data"))
