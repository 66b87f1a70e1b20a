"""The checks alone: nothing here opens a connection or looks a name up."""

import pytest

from chartlint.flux.urls import retired
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.addresses import Url, check_address, check_url
from chartlint.helm.remote.connections import proxy_for


@pytest.mark.parametrize(
    "host",
    [
        *("169.254.169.254", "169.254.1.1.", "0xa9fea9fe", "2852039166", "0251.254.43518", "100.100.100.200"),
        *("[fe80::1]", "[::ffff:169.254.169.254]", "[64:ff9b::a9fe:a9fe]", "[fd00:ec2:0::254]"),
        *("Metadata.Google.Internal.", "user@169.254.169.254:8080"),
    ],
)
def test_link_local_and_metadata_addresses_are_rejected(host):
    with pytest.raises(CannotRenderError, match="link-local"):
        check_url(Url.parse(f"http://{host}/charts"))


@pytest.mark.parametrize("address", ["169.254.169.254", "fe80::1%eth0"])
def test_a_name_that_stands_for_such_an_address_is_rejected(address):
    with pytest.raises(CannotRenderError, match=r"charts\.internal is a link-local"):
        check_address("charts.internal", address)


@pytest.mark.parametrize(
    "host", ["example.com", "a.b.EXAMPLE.org.", "example.net:8443", "a.example", "a.test", "invalid"]
)
def test_reserved_names_are_rejected(host):
    with pytest.raises(CannotRenderError, match="reserved"):
        check_url(Url.parse(f"https://{host}"))


@pytest.mark.parametrize("host", ["myexample.com", "test.internal", "10.0.0.7", "127.0.0.1:5000", "[::1]", "cafe"])
def test_other_hosts_pass(host):
    url = Url.parse(f"https://{host}/charts")
    check_url(url)
    assert str(url) == f"https://{host}/charts"


@pytest.mark.parametrize(
    "text", ["", "s3://bucket", "file:///etc", "http://", "http://a:port", "http://[::1", "http://a b", "http://a..b"]
)
def test_what_is_not_a_url_is_rejected(text):
    with pytest.raises(CannotRenderError, match="not a valid"):
        Url.parse(text)


def test_a_url_shows_no_secret():
    url = Url.parse("https://me:p%40ss@charts.internal/a?signature=abc")
    assert url.user == ("me", "p@ss")
    assert str(url) == "https://charts.internal/a"
    assert "p@ss" not in repr(url)
    assert "abc" not in repr(url)


def test_retired_repositories():
    stable = retired("http://Kubernetes-Charts.storage.googleapis.com/")
    assert (stable.sure, stable.successor) == (True, "https://charts.helm.sh/stable")
    assert not retired("https://weaveworks.github.io/flux").sure
    assert retired("https://weaveworks.github.io/flux-other") is None
    assert retired("http://[") is None
    with pytest.raises(CannotRenderError, match="is retired"):
        check_url(Url.parse("https://weaveworks.github.io/flux/index.yaml"))


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        ("https://charts.internal", True),
        ("https://11.0.0.1", True),
        ("http://charts.internal", False),
        ("https://a.near.internal", False),
        ("https://10.1.2.3", False),
        ("https://localhost:5000", False),
    ],
)
def test_the_choice_of_proxy(monkeypatch, url, is_proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.internal:3128")
    monkeypatch.setenv("NO_PROXY", ".near.internal, 10.0.0.0/8")
    assert proxy_for(Url.parse(url)) == (Url.parse("http://proxy.internal:3128") if is_proxied else None)
