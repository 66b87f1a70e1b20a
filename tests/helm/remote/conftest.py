import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from chartlint.helm.remote import pacing, store
from tests.support.chart_servers import Certificate, Server, files_of, package, run, without_user_settings


@pytest.fixture(autouse=True)
def _isolated(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    without_user_settings(monkeypatch, tmp_path_factory.mktemp("home"))
    monkeypatch.setattr(pacing, "FIRST_PAUSE", 0)


@pytest.fixture(scope="session")
def published(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("published") / "charts"
    for version in ("1.0.0", "1.2.0", "1.2.3", "1.10.0+build.5", "2.0.0-rc.1"):
        package(directory, "web", version)
    package(directory, "web-extra", "v3.0.0")
    run("helm", "repo", "index", directory)
    return directory


@pytest.fixture
def charts(published: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return shutil.copytree(published, tmp_path_factory.mktemp("served") / "charts")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Certificate:
    return Certificate.make(tmp_path_factory.mktemp("tls"), "server")


@pytest.fixture
def serve() -> Iterator[Callable[..., Server]]:
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(Server(*arguments))


@pytest.fixture
def server(serve: Callable[..., Server], charts: Path) -> Server:
    return serve(files_of(charts))


@pytest.fixture
def a_day_passes(monkeypatch: pytest.MonkeyPatch) -> Callable[[], None]:
    return lambda: monkeypatch.setattr(store, "time", SimpleNamespace(time=lambda: time.time() + 86400))
