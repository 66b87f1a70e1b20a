import shutil

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.query import ChartQuery, NoSuchVersionError
from chartlint.helm.resolver import ChartDirectory, ChartResolver
from tests.support.chart_servers import Reply, package, run, write_chart
from tests.support.cli import check


def resolver(base, *directories, offline=False):
    return ChartResolver(base, directories, Downloader(offline, use_cache=True))


def chart_directory(directory, *versions, is_mirror=True):
    return ChartDirectory(
        directory, tuple(write_chart(directory / version, "web", version) for version in versions), is_mirror
    )


def parent(directory, repository, version="1.x"):
    dependencies = f"dependencies:\n- {{name: web, version: '{version}', repository: '{repository}'}}\n"
    return write_chart(directory, "parent", "0.1.0", dependencies)


def subchart_versions(resolver, directory):
    chart = resolver.complete(resolver.load(directory, resolver.base), resolver.base)
    return [subchart.version for subchart in chart.subcharts]


def test_a_mirror_comes_before_a_download(server, tmp_path):
    ours = resolver(tmp_path, chart_directory(tmp_path, "1.0.5", "1.0.7", "3.0.0"))
    assert ours.fetch(ChartQuery(server.url, "web", "1.x")).version == "1.0.7"
    assert subchart_versions(ours, parent(tmp_path / "parent", server.url)) == ["1.0.7"]
    assert server.calls == []
    downloaded = ours.fetch(ChartQuery(server.url, "web", "1.2.x"))
    assert (downloaded.version, downloaded.is_fetched) == ("1.2.3", True)


def test_a_chart_of_the_repository_is_no_mirror(server, tmp_path):
    ours = resolver(tmp_path, chart_directory(tmp_path, "1.2.9", is_mirror=False))
    assert ours.fetch(ChartQuery(server.url, "web", "1.2.x")).version == "1.2.3"


@pytest.mark.parametrize(
    ("reference", "version"),
    [
        ({"tag": "1.0.0_a"}, "1.0.0+a"),
        ({"tag": "v1.0.0", "digest": "sha256:" + "0" * 64}, "1.0.0+a"),
        ({"tag": "latest"}, "2.0.0"),
        ({"tag": "main"}, None),
        ({"digest": "sha256:" + "0" * 64}, None),
    ],
)
def test_a_mirror_serves_the_tags_that_name_a_version(tmp_path, reference, version):
    ours = resolver(tmp_path, chart_directory(tmp_path, "1.0.0+a", "2.0.0"), offline=True)
    wanted = ChartQuery("oci://registry.example/charts", "web", **reference)
    if version:
        assert ours.fetch(wanted).version == version
    else:
        with pytest.raises(CannotRenderError, match="--offline"):
            ours.fetch(wanted)


@pytest.mark.parametrize(("offline", "newest"), [(True, "1.0.5"), (False, "2.0.0-rc.1")])
def test_the_error_says_whose_versions_it_lists(server, tmp_path, offline, newest):
    with pytest.raises(NoSuchVersionError) as raised:
        resolver(tmp_path, chart_directory(tmp_path, "1.0.5"), offline=offline).fetch(
            ChartQuery(server.url, "web", "9.x")
        )
    assert (raised.value.from_mirror, raised.value.available[0]) == (offline, newest)


@pytest.mark.parametrize("repository", ["URL", "@ours", "alias:ours"])
def test_dependencies_are_those_that_helm_builds(server, tmp_path, repository):
    run("helm", "repo", "add", "ours", server.url)
    directory = parent(tmp_path / "parent", repository.replace("URL", server.url), "1.2.x")
    assert subchart_versions(resolver(tmp_path), directory) == ["1.2.3"]
    assert not (directory / "charts").exists()
    run("helm", "dependency", "update", directory)
    assert [file.name for file in (directory / "charts").iterdir()] == ["web-1.2.3.tgz"]


def test_the_lock_decides_while_it_fits(server, charts, tmp_path):
    directory = parent(tmp_path / "parent", server.url, "1.2.x")
    run("helm", "dependency", "update", directory)
    shutil.rmtree(directory / "charts")
    package(charts, "web", "1.2.4")
    run("helm", "repo", "index", charts)
    assert subchart_versions(resolver(tmp_path), directory) == ["1.2.3"]
    assert subchart_versions(resolver(tmp_path), parent(directory, server.url, "1.0.x")) == ["1.0.0"]


def test_a_dependency_that_cannot_be_had_says_why(server, tmp_path):
    server.answer = lambda _: Reply(401)
    with pytest.raises(CannotRenderError, match=r"it depends on web 1\.x, .* denies access") as raised:
        subchart_versions(resolver(tmp_path), parent(tmp_path / "parent", server.url))
    assert "helm repo add" in raised.value.remedy
    with pytest.raises(
        CannotRenderError, match=r"which is not available: this machine has no Helm repository named unknown$"
    ):
        subchart_versions(resolver(tmp_path), parent(tmp_path / "parent", "@unknown"))


def test_a_download_that_is_not_a_chart_is_not_the_users_error(server, charts, tmp_path):
    (charts / "index.yaml").write_text("apiVersion: v1\nentries:\n  web:\n  - {version: 1.0.0, urls: [a.tgz]}")
    (charts / "a.tgz").write_bytes(b"\x1f\x8b broken")
    with pytest.raises(CannotRenderError, match=r"the downloaded web-1\.0\.0\.tgz does not load"):
        resolver(tmp_path).fetch(ChartQuery(server.url, "web"))


def test_an_error_in_a_downloaded_dependency_is_reported_in_the_users_chart(server, charts, tmp_path):
    source = write_chart(charts / "source", "web", "1.11.0")
    (source / "templates" / "job.yaml").write_text("apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: old}\n")
    run("helm", "package", source, "--destination", charts)
    run("helm", "repo", "index", charts)
    parent(tmp_path, server.url)
    assert check(tmp_path).brief == []
    assert server.calls == []
    assert check(tmp_path, offline=False).brief == [("skew/removed-api", "error", "Chart.yaml:5")]
    server.stop()
    assert check(tmp_path).brief == [("skew/removed-api", "error", "Chart.yaml:5")]
