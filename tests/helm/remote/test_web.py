import gzip
import select
import socket
import threading

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote import connections, repository, web
from chartlint.helm.remote.query import ChartQuery
from tests.support.chart_servers import BASIC, PASSWORD, USER, Reply, fetch, files_of, rejection


def redirect_to(url):
    return lambda call: Reply(302, headers={"Location": url + call.path})


def test_a_redirect_keeps_the_login_only_within_the_origin(serve, charts):
    storage = serve(files_of(charts.parent))
    front = serve(lambda call: redirect_to(storage.url if "charts" in call.path else "/charts")(call))
    fetch(ChartQuery(f"http://{USER}:{PASSWORD}@{front.authority}", "web", pass_credentials=True))
    assert [call.headers.get("Authorization") for call in front.calls] == [BASIC] * 4
    assert [call.headers.get("Authorization") for call in storage.calls] == [None] * 2


def test_a_redirect_to_plain_http_is_followed_without_the_login(serve, server, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    front = serve(redirect_to(server.url), certificate)
    fetch(ChartQuery(f"https://{USER}:{PASSWORD}@{front.authority}", "web", pass_credentials=True))
    assert [call.headers.get("Authorization") for call in front.calls] == [BASIC] * 2
    assert [call.headers.get("Authorization") for call in server.calls] == [None] * 2


def test_a_redirect_loop_ends(serve):
    assert "too many times" in rejection(ChartQuery(serve(redirect_to("")).url, "web"))


@pytest.mark.parametrize(("module", "check"), [(web, "check_url"), (connections, "check_address")])
def test_both_address_checks_come_before_each_connection(serve, server, monkeypatch, module, check):
    front = serve(redirect_to(server.url))

    def reject_after_the_redirect(*_):
        if front.calls:
            raise CannotRenderError("refused")

    monkeypatch.setattr(module, check, reject_after_the_redirect)
    assert rejection(ChartQuery(front.url, "web")) == "refused"
    assert server.calls == []


def test_transient_errors_are_retried(server):
    errors = [Reply(429, headers={"Retry-After": "0"}), Reply(200, b"cut", {"Content-Length": "99"})]
    healthy = server.answer
    server.answer = lambda call: errors.pop() if errors else healthy(call)
    assert fetch(ChartQuery(server.url, "web", "1.0.0")).version == "1.0.0"
    assert server.paths == ["/index.yaml"] * 3 + ["/web-1.0.0.tgz"]


def test_a_closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        authority = f"127.0.0.1:{held.getsockname()[1]}"
        assert rejection(ChartQuery(f"http://{authority}", "web")).startswith(authority)


def test_a_silent_server(monkeypatch):
    monkeypatch.setattr(web, "SILENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "did not answer in time" in rejection(ChartQuery(f"http://127.0.0.1:{silent.getsockname()[1]}", "web"))


def test_a_download_that_outlasts_its_time(server, monkeypatch):
    monkeypatch.setattr(web, "DOWNLOAD_SECONDS", -1)
    assert "did not answer in time" in rejection(ChartQuery(server.url, "web"))


def test_https_to_a_plain_server(server):
    assert rejection(ChartQuery(f"https://{server.authority}", "web")).startswith("cannot open a TLS connection")


@pytest.mark.parametrize(
    "reply", [Reply(body=bytes(2**21)), Reply(200, gzip.compress(bytes(2**21)), {"Content-Encoding": "gzip"})]
)
def test_the_size_limit_counts_unpacked_bytes(server, monkeypatch, reply):
    monkeypatch.setattr(repository, "INDEX_LIMIT", 2**20)
    server.answer = lambda _: reply
    assert "more than the limit of 1 MiB" in rejection(ChartQuery(server.url, "web"))


def test_http_goes_through_the_proxy(serve, server, charts, monkeypatch):
    proxy = serve(files_of(charts))
    monkeypatch.setattr(connections, "is_loopback", lambda _: False)
    monkeypatch.setenv("HTTP_PROXY", f"http://{USER}:{PASSWORD}@{proxy.authority}")
    fetch(ChartQuery(server.url, "web"))
    assert server.calls == []
    assert proxy.calls[0].target == f"{server.url}/index.yaml"
    assert proxy.calls[0].headers["Proxy-Authorization"] == BASIC


def test_https_is_tunnelled_through_the_proxy(serve, charts, certificate, monkeypatch):
    server = serve(files_of(charts), certificate)
    asked = []

    def tunnel(listener):
        with listener.accept()[0] as near, socket.create_connection(server.server_address) as far:
            with near.makefile("rb") as head:
                asked.append(b"".join(iter(head.readline, b"\r\n")).decode())
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if ready is near else near).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tunnel, args=(listener,), daemon=True).start()
        monkeypatch.setattr(connections, "is_loopback", lambda _: False)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
        monkeypatch.setenv("HTTPS_PROXY", f"http://{USER}:{PASSWORD}@127.0.0.1:{listener.getsockname()[1]}")
        assert "404" in rejection(ChartQuery(f"{server.url}/absent", "web"))
    assert asked[0].startswith(f"CONNECT {server.authority} ")
    assert BASIC in asked[0]
    assert "Proxy-Authorization" not in server.calls[0].headers
