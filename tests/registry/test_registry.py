"""Against the real registry, pushed to by the real helm. Run with `scripts/test tests/registry`."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.query import ChartQuery, NoSuchVersionError
from chartlint.helm.resolver import ChartResolver
from tests.support import cli, flux
from tests.support.chart_servers import (
    BASIC,
    PASSWORD,
    USER,
    Certificate,
    Server,
    fetch,
    package,
    rejection,
    run,
    without_user_settings,
    write_chart,
    write_docker_config,
)
from tests.support.registry import TokenService, password_auth, registry

VERSIONS = ("1.0.0", "1.2.0", "1.2.3+build.5", "2.0.0-rc.1", "2.0.0-beta.1")
BOTH = pytest.mark.parametrize("scheme", ["password", "token"])


@dataclass(frozen=True)
class Remote:
    host: str
    certificate: Certificate
    archives: Path

    def wanted(self, version="*", **more):
        return ChartQuery(f"oci://{self.host}/team/charts", "web", version, **more)

    def log_in(self, helm="helm"):
        run(helm, "registry", "login", self.host, "-u", USER, "-p", PASSWORD, "--ca-file", self.certificate.file)

    def push(self, version, directory="team/charts"):
        archive = package(self.archives, "web", version)
        said = run("helm", "push", archive, f"oci://{self.host}/{directory}", "--ca-file", self.certificate.file)
        return re.search(r"Digest: (\S+)", said)[1]


@pytest.fixture(scope="module")
def remotes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("registries")
    certificate, tokens = Certificate.make(directory, "registry"), TokenService(directory)
    with ExitStack() as stack:
        realm = stack.enter_context(Server(tokens, certificate)).url
        found = {}
        for scheme, auth in {"password": password_auth(directory), "token": tokens.auth(realm)}.items():
            host = stack.enter_context(registry(tmp_path_factory.mktemp(scheme), auth, certificate))
            remote = found[scheme] = Remote(host, certificate, directory / scheme)
            with pytest.MonkeyPatch.context() as patch:
                without_user_settings(patch, directory)
                remote.log_in()
                for version in VERSIONS:
                    remote.push(version)
        yield found


@pytest.fixture(autouse=True)
def _isolated(remotes, monkeypatch, tmp_path_factory):
    without_user_settings(monkeypatch, tmp_path_factory.mktemp("home"))
    monkeypatch.setenv("SSL_CERT_FILE", str(remotes["token"].certificate.file))


@pytest.fixture
def remote(remotes):
    remotes["token"].log_in()
    return remotes["token"]


@BOTH
def test_the_login_of_helm(remotes, scheme, helm):
    remote = remotes[scheme]
    assert rejection(remote.wanted()) == f"{remote.host} denies access (HTTP 401)"
    remote.log_in(helm)
    assert fetch(remote.wanted()).data == (remote.archives / "web-1.2.3+build.5.tgz").read_bytes()


@BOTH
def test_the_login_of_docker(remotes, scheme):
    remote = remotes[scheme]
    write_docker_config(auths={remote.host: {"username": "somebody", "password": PASSWORD}})
    assert "denies access" in rejection(remote.wanted())
    write_docker_config(auths={remote.host: {"auth": BASIC.removeprefix("Basic ")}})
    assert fetch(remote.wanted("1.0.0")).version == "1.0.0"


def test_a_public_chart_needs_no_login(remote):
    remote.push("0.1.0", "public")
    run("helm", "registry", "logout", remote.host)
    assert fetch(ChartQuery(f"oci://{remote.host}/public", "web")).version == "0.1.0"


@pytest.mark.parametrize("version", ["*", "1.2.0", "1.2.3+build.5", "<1.2", "~1.2", ">=1.0.0-0"])
def test_the_version_is_the_one_that_helm_pulls(remote, tmp_path, version):
    chart = f"oci://{remote.host}/team/charts/web"
    said = run("helm", "pull", chart, "--version", version, "-d", tmp_path, "--ca-file", remote.certificate.file)
    (pulled,) = tmp_path.iterdir()
    found = fetch(remote.wanted(version))
    assert found.data == pulled.read_bytes()
    assert f"Digest: {found.digest}" in said


def test_tags_digests_filters_and_layers(remote):
    by_tag = fetch(remote.wanted(tag="1.2.3_build.5"))
    assert by_tag.version == "1.2.3+build.5"
    assert fetch(remote.wanted(tag="1.0.0", digest=by_tag.digest)) == by_tag
    assert fetch(remote.wanted(">=1.0.0-0", semver_filter="beta")).version == "2.0.0-beta.1"
    assert fetch(remote.wanted(layer_media_type="application/vnd.cncf.helm.chart.content.v1.tar+gzip")) == by_tag
    assert "no layer of the type other" in rejection(remote.wanted(layer_media_type="other"))


@pytest.mark.parametrize(
    "reference", [{"version": "9.x"}, {"version": "9.0.0"}, {"tag": "latest"}, {"digest": "sha256:" + "0" * 64}]
)
def test_nothing_matches(remote, reference):
    with pytest.raises(NoSuchVersionError) as raised:
        fetch(remote.wanted(**reference))
    assert raised.value.available == ("2.0.0-rc.1", "2.0.0-beta.1", "1.2.3+build.5", "1.2.0", "1.0.0")
    assert "--offline" in rejection(remote.wanted(**reference), offline=True)


def test_an_unknown_chart(remote):
    assert "is not found" in rejection(replace(remote.wanted("1.0.0"), name="absent"))


def test_a_version_pushed_since_the_last_run_is_found(remote):
    remote.push("0.1.0", "growing")
    pinned, ranged = (ChartQuery(f"oci://{remote.host}/growing", "web", each) for each in ("0.2.0", "0.3.x"))
    for wanted, version in ((pinned, "0.2.0"), (ranged, "0.3.0")):
        with pytest.raises(NoSuchVersionError):
            fetch(wanted)
        digest = remote.push(version, "growing")
        assert fetch(wanted).digest == digest


def test_plain_http_and_the_cache_once_the_registry_is_gone(tmp_path):
    with registry(tmp_path, password_auth(tmp_path), tls=None) as host:
        run("helm", "registry", "login", host, "-u", USER, "-p", PASSWORD, "--plain-http")
        run("helm", "push", package(tmp_path / "archives", "web", "1.0.0"), f"oci://{host}", "--plain-http")
        wanted = ChartQuery(f"oci://{host}", "web", insecure=True)
        first = fetch(wanted)
    assert fetch(wanted, offline=True) == fetch(replace(wanted, version="1.0.0")) == first


def test_a_dependency(remote, tmp_path):
    dependencies = f"dependencies:\n- {{name: web, version: 1.0.x, repository: 'oci://{remote.host}/team/charts'}}\n"
    resolver = ChartResolver(tmp_path, (), Downloader(offline=False, use_cache=True))
    chart = resolver.load(write_chart(tmp_path / "parent", "parent", "0.1.0", dependencies), tmp_path)
    assert [subchart.version for subchart in resolver.complete(chart, tmp_path).subcharts] == ["1.0.0"]


def test_helm_releases_take_their_charts_from_the_registry(remote, tmp_path):
    url = f"oci://{remote.host}/team/charts"
    objects = flux.joined(
        flux.source("HelmRepository", "acme", url, "apps", type="oci"),
        flux.source("OCIRepository", "web", f"{url}/web", "apps", ref={"semver": "<1.2"}),
        flux.release(
            "a", chart={"chart": "web", "version": "1.2.0", "sourceRef": {"kind": "HelmRepository", "name": "acme"}}
        ),
        flux.release("b", chartRef={"kind": "OCIRepository", "name": "web"}),
    )
    flux.cluster_set(tmp_path, {"apps/all.yaml": objects})
    assert cli.check(tmp_path, "apps", offline=False).summary.rendered == 2
    assert [each["data"]["version"] for each in flux.rendered(tmp_path, "apps")] == ["1.2.0", "1.0.0+000000000000"]
