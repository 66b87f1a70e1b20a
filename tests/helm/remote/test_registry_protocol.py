"""What hosted registries do, or a broken one might. tests/registry has the real registry."""

import json
import os
from dataclasses import replace
from urllib.parse import parse_qs

import pytest

from chartlint.helm.remote import registry_session
from chartlint.helm.remote.helm_home import Login, registry_login
from chartlint.helm.remote.query import ChartQuery, digest_of
from tests.support.chart_servers import BASIC, PASSWORD, USER, Reply, fetch, rejection, write_docker_config

AUTH = {"auth": BASIC.removeprefix("Basic ")}
LAYER = b"the chart"
MANIFEST = json.dumps({"layers": [{"mediaType": "other", "digest": digest_of(LAYER)}]}).encode()


class Hosted:
    """A registry whose tokens and blobs come from two other servers."""

    def __init__(self, serve):
        self.tokens = serve(lambda _: Reply(body=b'{"access_token": "granted"}'))
        self.blobs = serve(lambda _: Reply(body=LAYER))
        self.registry = serve(self._answer)
        self.wanted = ChartQuery(f"oci://{self.registry.authority}/team", "web", "1.0.0", insecure=True)
        self.replies = {
            "manifests/1.0.0": Reply(body=MANIFEST),
            "tags/list?n=1000": Reply(200, b'{"tags": ["0.1.0"]}', {"Link": '<list?last=0.1.0>; rel="next"'}),
            "tags/list?last=0.1.0": Reply(body=b'{"tags": ["1.0.0", "2", 3, "latest"]}'),
            f"blobs/{digest_of(LAYER)}": Reply(307, headers={"Location": f"{self.blobs.url}/blob?signature=a%2Fb"}),
        }
        write_docker_config(auths={self.registry.authority: AUTH})

    def _answer(self, call):
        if call.headers.get("Authorization") != "Bearer granted":
            return Reply(401, headers={"www-authenticate": f'Bearer realm="{self.tokens.url}/token",service="ours"'})
        return self.replies.get(call.target.removeprefix("/v2/team/web/"), Reply(404))


@pytest.fixture
def hosted(serve):
    return Hosted(serve)


def test_the_login_goes_to_the_realm_and_nothing_to_the_blob_store(hosted):
    assert fetch(hosted.wanted).data == LAYER
    (token,), (blob,) = hosted.tokens.calls, hosted.blobs.calls
    assert token.target == "/token?service=ours&scope=repository%3Ateam%2Fweb%3Apull"
    assert token.headers["Authorization"] == BASIC
    assert (blob.target, blob.headers.get("Authorization")) == ("/blob?signature=a%2Fb", None)


def test_a_challenge_from_the_blob_store_is_not_met(hosted):
    hosted.blobs.answer = lambda _: Reply(401, headers={"WWW-Authenticate": f'Bearer realm="{hosted.blobs.url}"'})
    assert "denies access" in rejection(hosted.wanted)
    assert [call.headers.get("Authorization") for call in hosted.blobs.calls] == [None]


def test_no_login_goes_over_plain_http_beyond_loopback(hosted, monkeypatch):
    monkeypatch.setattr(registry_session, "is_loopback", lambda _: False)
    fetch(hosted.wanted)
    assert "Authorization" not in hosted.tokens.calls[0].headers


def test_an_expired_login_does_not_hide_a_public_chart(hosted):
    grant = hosted.tokens.answer
    hosted.tokens.answer = lambda call: Reply(403) if "Authorization" in call.headers else grant(call)
    assert fetch(hosted.wanted).data == LAYER


def test_an_identity_token_is_exchanged(hosted):
    write_docker_config(auths={hosted.registry.authority: {"identitytoken": "refresh"}})
    fetch(hosted.wanted)
    form = parse_qs(hosted.tokens.calls[0].body.decode())
    assert (form["grant_type"], form["refresh_token"]) == (["refresh_token"], ["refresh"])


def test_tags_come_in_pages(hosted):
    assert fetch(replace(hosted.wanted, version="*")).version == "1.0.0"


def test_a_pinned_version_with_another_spelling_is_kept_too(hosted, a_day_passes):
    hosted.replies["tags/list?n=1000"] = Reply(body=b'{"tags": ["v1.0.0"]}')
    hosted.replies["manifests/v1.0.0"] = hosted.replies.pop("manifests/1.0.0")
    assert fetch(hosted.wanted).version == "v1.0.0"
    hosted.registry.calls.clear()
    a_day_passes()
    assert fetch(hosted.wanted).version == "v1.0.0"
    assert hosted.registry.calls == []


def test_a_tag_that_moves_expires(hosted, a_day_passes):
    latest = replace(hosted.wanted, version="*", tag="latest")
    hosted.replies["manifests/latest"] = Reply(body=MANIFEST)
    fetch(latest)
    hosted.replies["manifests/latest"] = Reply(body=MANIFEST + b" ")
    assert fetch(latest).digest == digest_of(MANIFEST)
    a_day_passes()
    assert fetch(latest).digest == digest_of(MANIFEST + b" ")


def test_the_token_does_not_follow_a_page_to_another_host(hosted):
    hosted.replies["tags/list?n=1000"] = Reply(
        200, b'{"tags": null}', {"Link": f'<{hosted.blobs.url}/more>; rel="next"'}
    )
    assert "does not answer as a registry" in rejection(replace(hosted.wanted, version="*"))
    assert [call.headers.get("Authorization") for call in hosted.blobs.calls] == [None]


def test_digests_are_checked(hosted):
    hosted.blobs.answer = lambda _: Reply(body=b"another chart")
    assert "does not match its digest" in rejection(hosted.wanted)
    hosted.replies[f"manifests/{digest_of(b'other')}"] = Reply(body=MANIFEST)
    assert "does not match its digest" in rejection(replace(hosted.wanted, digest=digest_of(b"other")))


@pytest.mark.parametrize("body", [b"<html>", b"[]", b'{"layers": [{"digest": "../../x"}]}', b"[" * 100_000])
def test_a_broken_manifest(hosted, body):
    hosted.replies["manifests/1.0.0"] = Reply(body=body)
    assert hosted.registry.authority in rejection(hosted.wanted)


@pytest.mark.parametrize("change", [{"name": "web:1.0.0"}, {"name": "../web"}, {"digest": "../x"}, {"name": "web?a"}])
def test_bad_references_are_not_sent(hosted, change):
    rejection(replace(hosted.wanted, **change))
    assert hosted.registry.calls == []


def test_a_filter_is_a_go_regular_expression(hosted):
    tags = {"tags": ["1.0.0", "2.0.0", "a" * 100]}
    hosted.replies["tags/list?n=1000"] = Reply(body=json.dumps(tags).encode())
    wanted = replace(hosted.wanted, version="*")
    assert fetch(replace(wanted, semver_filter=r"^1\.[[:digit:]]|(a+)+b")).version == "1.0.0"
    assert "semverFilter cannot be evaluated" in rejection(replace(wanted, semver_filter="("))


def test_logins_are_found_by_host():
    write_docker_config(auths={"https://index.docker.io/v1/": AUTH, "a.internal": AUTH, "b.internal": {"auth": "x"}})
    assert registry_login("registry-1.docker.io") == registry_login("a.internal") == Login(USER, PASSWORD)
    assert [registry_login(host) for host in ("a.internal:5000", "internal", "b.internal")] == [None] * 3


def test_credential_helpers(tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-ours"
    helper.write_text("""#!/bin/sh\n[ "$1 $(cat)" = "get a.internal" ] && echo '{"Username": "u", "Secret": "p"}'""")
    helper.chmod(0o755)
    write_docker_config(credsStore="absent", credHelpers={"a.internal": "ours", "b.internal": "ours"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".", prepend=os.pathsep)
    assert registry_login("a.internal") is None
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert [registry_login(f"{host}.internal") for host in "abc"] == [Login("u", "p"), None, None]


def test_an_index_may_point_into_a_registry(serve, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    registry = serve(lambda call: Reply(body=MANIFEST if "manifests" in call.path else LAYER), certificate)
    entry = {"version": "1.0.0", "urls": [f"oci://{registry.authority}/team/web:1.0.0"]}
    index = serve(lambda _: Reply(body=json.dumps({"apiVersion": "v1", "entries": {"web": [entry]}}).encode()))
    assert fetch(ChartQuery(index.url, "web")).data == fetch(ChartQuery(index.url, "web"), offline=True).data == LAYER
    assert registry.paths[0] == "/v2/team/web/manifests/1.0.0"
