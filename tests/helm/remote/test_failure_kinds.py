"""Which downloads that fail leave a run without a verdict, and which missing versions are errors."""

import errno
import os
import pickle
import socket
import tempfile

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote import connections, repository
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.query import ChartQuery
from tests.support import flux
from tests.support.chart_servers import Reply, fetch
from tests.support.cli import chart, check, run, write


def kind_of(wanted, downloader=None):
    with pytest.raises(CannotRenderError) as raised:
        (downloader or Downloader(offline=False, use_cache=True)).fetch(wanted)
    return raised.value.kind


def installing(url, version, name="web", **source):
    reference = {"kind": "HelmRepository", "name": "charts"}
    return {
        "source.yaml": flux.source("HelmRepository", "charts", url, "apps", **source),
        "release.yaml": flux.release(chart={"chart": name, "version": version, "sourceRef": reference}),
    }


def needing(url, version="1.x"):
    return chart(at="shop", dependencies=[{"name": "web", "version": version, "repository": url}])


@pytest.mark.parametrize(
    "reply",
    [
        *map(Reply, (401, 403, 404, 429, 500, 503)),
        Reply(body=b"<html>"),
        Reply(body=b'{"message": "maintenance"}'),
        Reply(302, headers={"Location": "/again"}),
        Reply(200, b"cut", {"Content-Length": "99"}),
    ],
)
@pytest.mark.parametrize("scheme", ["http", "oci"])
def test_a_server_that_does_not_serve_is_a_network_failure_for_every_worker(server, reply, scheme):
    server.answer = lambda _: reply
    wanted = ChartQuery(f"{scheme}://{server.authority}", "web", insecure=True)
    original = pickle.dumps(Downloader(offline=False, use_cache=True))
    assert kind_of(wanted, pickle.loads(original)) == "network"
    server.calls.clear()
    assert kind_of(wanted, pickle.loads(original)) == "network"
    assert server.calls == []


@pytest.mark.parametrize(
    "url", ["https://charts.example.com", "https://weaveworks.github.io/flux", "s3://bucket", "http://museum.tools.svc"]
)
def test_what_the_same_files_always_give_is_expected(url, monkeypatch):
    def resolve(*_):
        raise socket.gaierror

    monkeypatch.setattr(connections, "addresses_of", resolve)
    assert not kind_of(ChartQuery(url, "web")).is_failure


def test_a_size_limit_is_expected_for_every_worker(server, monkeypatch):
    monkeypatch.setattr(repository, "INDEX_LIMIT", 10)
    original = pickle.dumps(Downloader(offline=False, use_cache=True))
    assert [kind_of(ChartQuery(server.url, "web"), pickle.loads(original)) for _ in "ab"] == ["unsupported"] * 2


def test_a_full_disk(server, monkeypatch):
    def no_space(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(tempfile, "NamedTemporaryFile", no_space)
    assert fetch(ChartQuery(server.url, "web", "1.0.0")).version == "1.0.0"  # it is only not cached
    monkeypatch.setattr(socket, "create_connection", no_space)
    assert kind_of(ChartQuery(server.url, "web", "1.0.0")) == "file"


def test_the_kind_reaches_the_report_past_a_mirror_and_a_dependent(server, tmp_path):
    server.answer = lambda _: Reply(403)
    mirror = write(tmp_path / "mirror", chart(at="web", version="0.1.0"))
    files = installing(server.url, "1.x") | needing(server.url)
    files |= chart(at="outer", dependencies=[{"name": "shop", "version": "1.0.0", "repository": "file://../shop"}])
    root = write(tmp_path / "repository", files)

    report = check(root, "--chart-mirror", mirror, "--allow-unchecked", offline=False)

    assert [(entry.subject, entry.kind) for entry in report.unchecked] == [
        (subject, "network") for subject in ("HelmRelease apps/web", "outer", "shop")
    ]
    assert report.of("release/no-matching-version") == []
    assert run(root, "check", "--chart-mirror", mirror).code == 2
    assert {entry.kind for entry in check(root).unchecked} == {"offline"}


def test_an_alias_that_this_machine_lacks_is_expected(tmp_path):
    report = check(write(tmp_path, needing("@ours")), offline=False)
    assert (report.findings, [entry.kind for entry in report.unchecked]) == ([], ["external"])


def test_only_the_repository_itself_proves_that_a_version_is_missing(server, tmp_path):
    root = write(tmp_path / "repository", installing(server.url, "9.0.0"))
    mirror = write(tmp_path / "mirror", chart(at="web"))

    def levels(*arguments, offline):
        return [finding.level for finding in check(root, *arguments, offline=offline).of("release/no-matching-version")]

    assert levels("--chart-mirror", mirror, offline=False) == ["error"]
    assert levels(offline=True) == []  # the cached index may be out of date
    assert levels("--chart-mirror", mirror, offline=True) == ["warning"]
    write(root, installing(server.url, "9.x") | chart(at="web", version="9.0.0"))
    assert levels(offline=False) == ["warning"]  # the merge may publish it
    write(root, installing(server.url, "1.0.0", "private", secretRef={"name": "login"}))
    assert levels(offline=False) == ["warning"]


def test_a_tag_that_is_listed_and_not_served_is_no_missing_version(server):
    server.answer = lambda call: Reply(body=b'{"tags": ["1.0.0"]}') if "tags" in call.path else Reply(404)
    assert kind_of(ChartQuery(f"oci://{server.authority}", "web", "1.x", insecure=True)) == "network"
