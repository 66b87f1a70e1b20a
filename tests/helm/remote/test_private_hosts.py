"""With `--base`, a change cannot aim a request at a private address. Only servers of the test itself are called."""

import json
import socket

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote import connections
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.private_hosts import PrivateHosts
from chartlint.helm.remote.query import ChartQuery, digest_of
from tests.support import flux
from tests.support.chart_servers import Reply, files_of, run, write_docker_config
from tests.support.cli import chart, check, commit, write


def is_allowed(wanted, *named_by_base):
    downloader = Downloader(offline=False, use_cache=False, private_hosts=PrivateHosts(lambda: named_by_base))
    try:
        return bool(downloader.fetch(wanted))
    except CannotRenderError as error:
        if "--allow-host" not in error.remedy:
            raise
        return False


def needing(at, url):
    return chart(at=at, dependencies=[{"name": "web", "version": "1.0.0", "repository": url}])


@pytest.fixture
def network(monkeypatch):
    """Names resolve as it says. Whatever address is dialled, the connection goes to the loopback port asked for."""
    names, real = {}, socket.getaddrinfo

    def resolve(host, port, *arguments, **options):
        if host == "127.0.0.1":
            return real(host, port, *arguments, **options)
        return [(None, None, None, "", (address, port)) for address in names.get(host, [host])]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(
        connections._Connection, "_connect", lambda self, _: socket.create_connection(("127.0.0.1", self.port))
    )
    return names


def test_a_change_reaches_the_hosts_of_the_base_and_no_other(serve, charts, tmp_path):
    known, other = serve(files_of(charts)), serve(files_of(charts))
    commit(tmp_path, needing("old", known.url) | {"old/values.yaml": f"url: {other.url}", "README.md": other.url})
    write(tmp_path, needing("new", known.url) | needing("aimed", other.url))

    report = check(tmp_path, "--base", "HEAD", "--only-new", "--no-cache", offline=False)

    assert [(entry.subject, entry.kind) for entry in report.unchecked] == [("aimed", "external")]
    assert (report.summary.rendered, other.calls) == (2, [])
    assert check(tmp_path, "--base", "HEAD", "--allow-host", other.authority, offline=False).unchecked == []
    assert check(tmp_path, "--no-cache", offline=False).unchecked == []


def test_the_base_may_name_its_host_through_a_variable(server, tmp_path):
    source = flux.source("HelmRepository", "charts", "http://${CHARTS}", "apps")
    flux.cluster_set(tmp_path, {"apps/source.yaml": source}, postBuild={"substitute": {"CHARTS": server.authority}})
    spec = {"chart": "web", "version": "1.2.3", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    write(tmp_path, {"apps/web.yaml": flux.release(chart=spec)})

    report = check(tmp_path, "--base", "HEAD", "--jobs", "2", offline=False)

    assert (report.unchecked, server.paths) == ([], ["/index.yaml", "/web-1.2.3.tgz"])


def test_the_users_own_set_up_names_a_host(serve, charts):
    added, logged_in = serve(files_of(charts)), serve(files_of(charts))
    assert [is_allowed(ChartQuery(server.url, "web")) for server in (added, logged_in)] == [False, False]
    run("helm", "repo", "add", "ours", added.url)
    write_docker_config(credHelpers={logged_in.authority: "absent"})
    assert [is_allowed(ChartQuery(server.url, "web")) for server in (added, logged_in)] == [True, True]


@pytest.mark.parametrize(
    "address", ["10.0.0.7", "172.16.0.7", "192.168.0.7", "100.64.0.7", "0.0.0.0", "::1", "fd12::7", "::ffff:10.0.0.7"]
)
def test_a_name_that_resolves_to_a_private_address(server, network, address):
    url = f"http://charts.acme.io:{server.server_port}"
    network["charts.acme.io"] = ["93.184.216.34", address]
    assert not is_allowed(ChartQuery(url, "web"))
    assert server.calls == []
    assert is_allowed(ChartQuery(url, "web"), f"{url}/other")
    network["charts.acme.io"] = ["93.184.216.34"]
    assert is_allowed(ChartQuery(url, "web"))


@pytest.fixture(params=["redirect", "index", "realm"])
def pointing(request, serve, charts):
    """A repository that sends its clients on to a second server, as a function of the name that it is called by."""
    archive = (charts / "web-1.0.0.tgz").read_bytes()
    second = serve(lambda call: Reply(body=b'{"token": "t"}') if "token" in call.path else files_of(charts)(call))
    index = {"apiVersion": "v1", "entries": {"web": [{"version": "1.0.0", "urls": [f"{second.url}/web-1.0.0.tgz"]}]}}

    def registry(call):
        if "Authorization" not in call.headers:
            return Reply(401, headers={"WWW-Authenticate": f'Bearer realm="{second.url}/token"'})
        manifest = json.dumps({"layers": [{"digest": digest_of(archive)}]}).encode()
        return Reply(body=manifest if "manifests" in call.path else archive)

    answers = {
        "redirect": lambda call: Reply(302, headers={"Location": second.url + call.path.removeprefix("/team")}),
        "index": lambda _: Reply(body=json.dumps(index).encode()),
        "realm": registry,
    }
    scheme = "oci" if request.param == "realm" else "http"
    return f"{scheme}://charts.acme.io:{serve(answers[request.param]).server_port}/team", second


def test_only_an_internal_repository_of_the_base_may_point_to_another_private_host(pointing, network):
    url, second = pointing
    wanted = ChartQuery(url, "web", "1.0.0", insecure=True)
    network["charts.acme.io"] = ["93.184.216.34"]
    assert not is_allowed(wanted)
    assert not is_allowed(wanted, url)
    network["charts.acme.io"] = ["10.0.0.7"]
    if url.startswith("http"):
        assert not is_allowed(wanted, url.replace("team", "other"))
    assert second.calls == []
    assert is_allowed(wanted, url)


def test_a_proxy_does_not_get_round_it(serve, charts, network, monkeypatch):
    proxy = serve(files_of(charts))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    network.update({"inner.acme.io": ["10.0.0.7"], "outer.acme.io": ["93.184.216.34"]})
    assert not is_allowed(ChartQuery("http://inner.acme.io", "web"))
    assert proxy.calls == []
    assert is_allowed(ChartQuery("http://outer.acme.io", "web"))
