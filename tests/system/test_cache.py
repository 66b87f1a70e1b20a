import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import pytest

from chartlint.helm.chart import load
from chartlint.helm.program import Helm
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.kube.crds import CustomApi
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.system.cache import Cache, PickleCache, _own_code
from chartlint.system.directories import cache_directory
from tests.support.cli import chart, check, write
from tests.support.samples import OLD_BUDGET, config_map, old_apis

# No two renders give the same, so an equal result came from the cache.
RANDOM = {"templates/a.yaml": config_map(a="x{{ randAlphaNum 20 }}")}


def entries(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.is_file()]


def test_each_input_is_part_of_the_key(helm3: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def request_for(directory: str, **files: str) -> RenderRequest:
        root = write(tmp_path / directory, chart(RANDOM | files) | chart({}, "charts/db"))
        return RenderRequest(load(root, directory, root), "web", "default")

    def result(renderer: Renderer, request: RenderRequest) -> str:
        return str(renderer.render(request).resources[0].body["data"]["a"])

    renderer, request = Renderer(Helm.find(), Target(Version(1, 34)), Cache.of_user(), 60), request_for("a")
    monkeypatch.setenv("PATH", str(helm3.parent))
    renderers = [
        replace(renderer, helm=Helm.find()),
        replace(renderer, target=Target(Version(1, 34, 1))),
        replace(renderer, custom=frozenset({CustomApi("example.com/v1", "Widget", "widgets")})),
        replace(renderer, cache=replace(renderer.cache, salt="other code")),
    ]
    requests = [
        replace(request, name="other"),
        replace(request, is_template=True),
        replace(request, namespace="other"),
        replace(request, values=("a: 1",)),
        replace(request, sets=("a=1",)),
        request_for("file", **{"files/a.txt": ""}),
        request_for("subchart", **{"charts/db/values.yaml": "a: 1"}),
    ]

    first = result(renderer, request)
    others = [result(other, request) for other in renderers] + [result(renderer, other) for other in requests]

    assert len({first, *others}) == 1 + len(others)
    assert result(renderer, request_for("moved")) == first


def key_of_copy(monkeypatch: pytest.MonkeyPatch, code: Path, catalog: Path) -> str:
    """A key as chartlint would build it from these directories. One that is missing is copied from the real one."""
    with monkeypatch.context() as patch:
        for name, directory in (("chartlint", code), ("chartlint.catalog", catalog)):
            package = import_module(name)
            if not directory.exists():
                shutil.copytree(next(iter(package.__path__)), directory, ignore=shutil.ignore_patterns("*.pyc"))
            patch.setattr(package, "__path__", [str(directory)])
        # A process reads its code once, and this one stands for several.
        patch.setattr("chartlint.system.cache._own_code", _own_code.__wrapped__)
        return Cache.of_user().key(["a"])


@pytest.mark.parametrize("changed", ["code/helm/errors.py", "catalog/facts/flux-versions.json"])
def test_a_change_to_chartlint_changes_every_key(changed: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    before = key_of_copy(monkeypatch, tmp_path / "code", tmp_path / "catalog")

    write(tmp_path, {changed: "changed"})

    assert key_of_copy(monkeypatch, tmp_path / "code", tmp_path / "catalog") != before


@pytest.mark.parametrize(("code", "catalog"), [("a", "b"), ("b", "a")])
def test_where_chartlint_lies_changes_no_key(
    code: str, catalog: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert key_of_copy(monkeypatch, tmp_path / code, tmp_path / catalog) == Cache.of_user().key(["a"])


def test_parts_do_not_run_together() -> None:
    assert Cache().key(["ab", "c"]) != Cache().key(["a", "bc"])


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "swapped"])
def test_a_damaged_entry_is_a_miss_and_is_replaced(damage: str, tmp_path: Path) -> None:
    cache = Cache(tmp_path)
    cache.put("a1", "first")
    cache.put("a2", "second")
    data = (tmp_path / "a/a1").read_bytes()
    flipped = data[:8] + bytes([data[8] ^ 1]) + data[9:]
    contents = {"empty": b"", "cut": data[:-1], "flipped": flipped, "swapped": (tmp_path / "a/a2").read_bytes()}
    (tmp_path / "a/a1").write_bytes(contents[damage])

    assert cache.get("a1") is None
    cache.put("a1", "again")
    assert cache.get("a1") == "again"


def test_stays_within_its_size_and_keeps_what_is_used(tmp_path: Path) -> None:
    cache = Cache(tmp_path, size_limit=16 * 20_000)
    write(tmp_path, {"a/left-by-a-killed-run": b"x" * 9000})
    cache.put("a-used", "value")
    for number in range(20):
        for path in entries(tmp_path):
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert cache.get("a-used") == "value"
        cache.put(f"a{number}", os.urandom(3000).hex())
    cache.put("a-huge", os.urandom(30_000).hex())

    assert sum(path.stat().st_size for path in entries(tmp_path)) <= 20_000
    assert sorted(path.name for path in entries(tmp_path)) == ["a-used", "a16", "a17", "a18", "a19"]


def test_runs_side_by_side_read_whole_entries_or_none(tmp_path: Path) -> None:
    cache, values = Cache(tmp_path, size_limit=16 * 10_000), [letter * 50_000 for letter in "wxyz"]
    keys = [f"a{number % 5}" for number in range(200)]

    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        jobs = [(pool.submit(cache.put, key, values[n % 4]), pool.submit(cache.get, key)) for n, key in enumerate(keys)]
        seen = {job.result() for pair in jobs for job in pair}

    assert {None} < seen <= {None, *values}


def test_is_private_whatever_the_umask(tmp_path: Path) -> None:
    previous = os.umask(0)
    try:
        check(write(tmp_path, chart(RANDOM)))
    finally:
        os.umask(previous)

    assert {path.stat().st_mode & 0o777 for path in entries(cache_directory())} == {0o600}
    assert {path.stat().st_mode & 0o777 for path in cache_directory().rglob("*") if path.is_dir()} == {0o700}


def test_a_directory_of_another_user_is_not_used(monkeypatch: pytest.MonkeyPatch) -> None:
    other = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: other)

    assert Cache.of_user().directory is None


def test_an_entry_of_another_user_is_a_miss(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    cache, other = Cache(tmp_path), os.getuid() + 1
    cache.put("a1", "value")
    assert cache.get("a1") == "value"

    monkeypatch.setattr(os, "getuid", lambda: other)

    assert cache.get("a1") is None


def test_pickles_are_not_loaded_from_a_restored_cache(tmp_path: Path) -> None:
    def stored() -> object:
        cache = PickleCache.of_user()
        return cache.get(cache.key(["a"]))

    cache = PickleCache.of_user()
    cache.put(cache.key(["a"]), "value")
    assert stored() == "value"

    shutil.copytree(cache_directory().rename(tmp_path / "saved"), cache_directory())

    assert stored() is None


def test_works_without_one(tmp_path: Path) -> None:
    write(tmp_path, chart({"templates/a.yaml": OLD_BUDGET}))

    assert old_apis(check(tmp_path, "--no-cache")) == ["templates/a.yaml:1"]
    assert not cache_directory().exists()
    assert old_apis(check(tmp_path, env={"XDG_CACHE_HOME": str(tmp_path / "Chart.yaml")})) == ["templates/a.yaml:1"]
