"""Every test runs real, pinned programs, and sees none of the developer's own settings."""

import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest
from hypothesis import settings

from chartlint.helm.program import Helm
from chartlint.system.cache import Cache
from chartlint.system.directories import cache_directory
from chartlint.system.programs import version_of
from tests.support import programs
from tests.support.control_plane import ControlPlane

_SLOW = ("tests/admission", "tests/ci", "tests/live", "tests/oracle", "tests/test_", "tests/workspace")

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


@pytest.fixture(scope="session")
def _cache_with_versions(
    _clean_environment: None, helm3: Path, helm4: Path, kustomize: Path, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    """A cache that knows only the programs' versions. Asking for them again would be a fifth of most tests."""
    with pytest.MonkeyPatch.context() as patch:
        _move_user_directories(patch, tmp_path_factory.mktemp("user"))
        cache = Cache.of_user()
        assert Helm(helm3, cache).version < Helm(helm4, cache).version
        version_of(kustomize, ["version"], {}, cache)
        return cache_directory()


@pytest.fixture(autouse=True)
def _own_user_directories(
    monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory, _cache_with_versions: Path
) -> None:
    # Outside tmp_path, which tests treat as the work tree.
    _move_user_directories(monkeypatch, tmp_path_factory.mktemp("user"))
    shutil.copytree(_cache_with_versions, cache_directory())


def _move_user_directories(patch: pytest.MonkeyPatch, parent: Path) -> None:
    patch.setenv("XDG_CACHE_HOME", str(parent / "cache"))
    patch.setenv("XDG_DATA_HOME", str(parent / "data"))
