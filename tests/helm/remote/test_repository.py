import gzip
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.query import ChartQuery, NoSuchVersionError
from chartlint.system.directories import cache_directory
from chartlint.system.parallel import parallel_map
from tests.support.chart_servers import (
    BASIC,
    PASSWORD,
    USER,
    Certificate,
    Reply,
    fetch,
    files_of,
    package,
    rejection,
    run,
)

LOGIN = ("--username", USER, "--password", PASSWORD)


@pytest.mark.parametrize(
    ("name", "version"),
    [*(("web", version) for version in ("*", "1.2", "1.2.0", "<1.2", ">=1.0.0-0", "1.10.0")), ("web-extra", "3.0.0")],
)
def test_the_version_is_the_one_that_helm_pulls(server, tmp_path, name, version):
    run("helm", "pull", name, "--repo", server.url, "--version", version, "--destination", tmp_path)
    (pulled,) = tmp_path.iterdir()
    found = fetch(ChartQuery(server.url, name, version))
    assert (f"{name}-{found.version}.tgz", found.data) == (pulled.name, pulled.read_bytes())


def test_exact_text_comes_before_a_range():
    assert ChartQuery("", "web", "1.2").choose(["1.2.9", "1.2"]) == "1.2"


def test_no_version_matches(server):
    with pytest.raises(NoSuchVersionError, match=r"no version of web that matches 9\.x") as raised:
        fetch(ChartQuery(server.url, "web", "9.x"))
    assert raised.value.available == ("2.0.0-rc.1", "1.10.0+build.5", "1.2.3", "1.2.0", "1.0.0")
    assert not raised.value.from_mirror
    with pytest.raises(NoSuchVersionError, match="lists no version of absent"):
        fetch(ChartQuery(server.url, "absent"))
    assert rejection(ChartQuery(server.url, "web", "newest")) == "newest is neither a version nor a range"


def test_links_are_relative_to_the_repository_and_keep_its_query(serve, charts):
    server = serve(files_of(charts.parent))
    fetch(ChartQuery(f"{server.url}/charts?sig=1", "web", "1.0.0"))
    assert [call.target for call in server.calls] == ["/charts/index.yaml?sig=1", "/charts/web-1.0.0.tgz?sig=1"]


def test_only_the_index_is_decompressed(server, charts):
    index, archive = gzip.compress((charts / "index.yaml").read_bytes()), (charts / "web-1.0.0.tgz").read_bytes()
    server.answer = lambda call: Reply(200, index if "index" in call.path else archive, {"Content-Encoding": "gzip"})
    assert fetch(ChartQuery(server.url, "web", "1.0.0")).data == archive


def test_an_archive_with_another_digest_is_used_as_by_helm_but_not_reused(server, charts):
    archive, wanted = charts / "web-1.0.0.tgz", ChartQuery(server.url, "web", "1.0.0")
    right = archive.read_bytes()
    archive.write_bytes((charts / "web-1.2.0.tgz").read_bytes())
    assert fetch(wanted).data == archive.read_bytes()
    archive.write_bytes(right)
    assert fetch(wanted).data == right


@pytest.mark.parametrize(
    ("reply", "reason"), [(Reply(404), "answers HTTP 404"), (Reply(body=b"<html>"), "serves no readable index.yaml")]
)
def test_what_is_no_repository(server, reply, reason):
    server.answer = lambda _: reply
    assert {rejection(ChartQuery(server.url, name)) for name in ("web", "db")} == {f"{server.url} {reason}"}


def test_a_pinned_version_needs_no_network_once_it_is_kept(server, a_day_passes):
    wanted = ChartQuery(server.url, "web", "1.2.0")
    first = fetch(wanted)
    a_day_passes()
    assert fetch(wanted) == first
    assert server.paths == ["/index.yaml", "/web-1.2.0.tgz"]


def test_a_range_is_resolved_anew_when_the_index_has_expired(server, charts, a_day_passes):
    wanted = ChartQuery(server.url, "web", "1.2.x")
    fetch(wanted)
    package(charts, "web", "1.2.4")
    run("helm", "repo", "index", charts)
    assert fetch(wanted).version == "1.2.3"
    a_day_passes()
    assert fetch(wanted, offline=True).version == "1.2.3"
    assert fetch(wanted).version == "1.2.4"


def test_a_version_published_since_the_last_run_is_found(server, charts):
    fetch(ChartQuery(server.url, "web"))
    package(charts, "web", "5.0.0")
    run("helm", "repo", "index", charts)
    assert "--offline" in rejection(ChartQuery(server.url, "web", "5.0.0"), offline=True)
    assert fetch(ChartQuery(server.url, "web", "5.0.0")).version == "5.0.0"


def test_offline_calls_nobody(server):
    assert len({rejection(ChartQuery(server.url, name), offline=True) for name in ("web", "db")}) == 1
    assert server.calls == []


def test_offline_uses_what_helm_has_kept(helm, server, charts):
    run(helm, "repo", "add", "ours", server.url)
    run(helm, "template", "ours/web", "--version", "1.2.3")
    server.calls.clear()
    assert fetch(ChartQuery(server.url, "web", "1.2.x"), offline=True).data == (charts / "web-1.2.3.tgz").read_bytes()
    assert "--offline" in rejection(ChartQuery(server.url, "web", "1.0.0"), offline=True)
    assert server.calls == []


def test_without_the_cache_nothing_is_written(server):
    downloader = Downloader(offline=False, use_cache=False)
    assert downloader.fetch(ChartQuery(server.url, "web")) == downloader.fetch(ChartQuery(server.url, "web"))
    assert len(server.calls) == 2
    assert not cache_directory().exists()


def test_the_cache_is_private_and_repairs_itself(server):
    first = fetch(ChartQuery(server.url, "web"))
    for path in cache_directory().rglob("*"):
        assert path.stat().st_mode & 0o077 == 0
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-5])
    assert fetch(ChartQuery(server.url, "web")) == first


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_download_each_file_once(server):
    downloader = pickle.loads(pickle.dumps(Downloader(offline=False, use_cache=True)))
    found = parallel_map(
        downloader.fetch, [ChartQuery(server.url, "web", "1.0.0"), ChartQuery(server.url, "web-extra")] * 4, 4
    )
    assert [package.version for package in found] == ["1.0.0", "v3.0.0"] * 4
    assert sorted(server.paths) == ["/index.yaml", "/web-1.0.0.tgz", "/web-extra-v3.0.0.tgz"]


def test_a_run_from_the_cache_does_not_import_urllib3(server):
    fetch(ChartQuery(server.url, "web"))
    code = f"""
import sys
from chartlint.helm.remote.downloader import *
Downloader(False, True).fetch(ChartQuery({server.url!r}, "web"))
sys.exit("urllib3" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_login_and_certificates_of_helm_repo_add(helm, serve, charts, certificate, tmp_path):
    client = Certificate.make(tmp_path, "client")
    server = serve(files_of(charts, BASIC), certificate, client)
    wanted = ChartQuery(f"{server.url}/", "web", "1.0.0")
    assert rejection(wanted) == f"the certificate of {server.authority} is not trusted"
    tls = ("--ca-file", certificate.file, "--cert-file", client.file, "--key-file", client.key)
    run(helm, "repo", "add", "ours", server.url, *LOGIN, *tls)
    assert fetch(wanted).version == "1.0.0"
    client.key.unlink()
    Path(os.environ["XDG_CONFIG_HOME"], "helm/repositories.yaml").write_text(
        f"repositories:\n- {{name: ours, url: '{server.url}', certFile: '{client.file}', keyFile: '{client.key}'}}"
    )
    assert "cannot be read" in rejection(ChartQuery(server.url, "web-extra"))


@pytest.mark.filterwarnings("error")
def test_a_repository_added_as_unverified(serve, charts, certificate):
    server = serve(files_of(charts), certificate)
    run("helm", "repo", "add", "ours", server.url, "--insecure-skip-tls-verify")
    assert fetch(ChartQuery(server.url, "web", "1.0.0")).version == "1.0.0"


def test_a_login_is_for_one_repository_of_a_host(serve, charts):
    server = serve(files_of(charts.parent, BASIC))
    run("helm", "repo", "add", "ours", f"{server.url}/charts", *LOGIN)
    assert rejection(ChartQuery(f"{server.url}/other", "web")) == f"{server.url}/other denies access (HTTP 401)"
    assert "Authorization" not in server.calls[-1].headers


def test_a_login_in_the_url_is_used_and_never_shown(serve, charts):
    server = serve(files_of(charts, BASIC))
    assert fetch(ChartQuery(f"http://{USER}:{PASSWORD}@{server.authority}", "web", "1.0.0")).version == "1.0.0"
    assert "401" in rejection(ChartQuery(f"http://other:{PASSWORD}@{server.authority}?key={PASSWORD}", "web"))


@pytest.mark.parametrize("passed_by", ["nobody", "flux", "helm"])
def test_the_login_goes_to_another_host_of_the_index_only_if_asked(serve, charts, passed_by):
    repository, storage = serve(files_of(charts, BASIC)), serve(files_of(charts))
    run("helm", "repo", "index", charts, "--url", storage.url)
    run("helm", "repo", "add", "ours", repository.url, *LOGIN, f"--pass-credentials={passed_by == 'helm'}")
    fetch(ChartQuery(repository.url, "web", pass_credentials=passed_by == "flux"))
    assert [call.headers.get("Authorization") for call in storage.calls] == [None if passed_by == "nobody" else BASIC]


def test_the_login_never_steps_down_to_plain_http(serve, charts, certificate):
    repository, storage = serve(files_of(charts, BASIC), certificate), serve(files_of(charts))
    run("helm", "repo", "index", charts, "--url", storage.url)
    run("helm", "repo", "add", "ours", repository.url, *LOGIN, "--pass-credentials", "--ca-file", certificate.file)
    fetch(ChartQuery(repository.url, "web"))
    assert [call.headers.get("Authorization") for call in storage.calls] == [None]


def test_an_index_cannot_point_at_a_file(server, charts):
    index = charts / "index.yaml"
    index.write_text(re.sub(r"- (web-.*tgz)", rf"- file://{charts}/\1", index.read_text()))
    with pytest.raises(CannotRenderError, match="not a valid"):
        fetch(ChartQuery(server.url, "web"))
