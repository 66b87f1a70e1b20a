"""The directory `public` may be saved in a CI cache, so it holds nothing that took a login."""

import json
import shutil

import pytest

from chartlint.helm.remote.query import ChartQuery, digest_of
from chartlint.system.directories import cache_directory
from tests.support.chart_servers import BASIC, PASSWORD, USER, Reply, fetch, files_of, run, write_docker_config


def public_files():
    return [path for path in (cache_directory() / "public").rglob("*") if path.is_file()]


def test_what_needs_no_login_is_served_from_the_public_directory_alone(server):
    first = fetch(ChartQuery(server.url, "web"))
    shutil.rmtree(cache_directory() / "results")
    assert fetch(ChartQuery(server.url, "web"), offline=True) == first


@pytest.mark.parametrize("url", ["http://{}", f"http://{USER}:{PASSWORD}@{{}}", "http://{}/?signature=abc"])
def test_a_repository_with_a_login(serve, charts, url):
    server = serve(files_of(charts, "" if "?" in url else BASIC))
    wanted = ChartQuery(url.format(server.authority), "web")
    if wanted.repository == server.url:
        run("helm", "repo", "add", "ours", server.url, "--username", USER, "--password", PASSWORD)
    assert fetch(wanted) == fetch(wanted, offline=True)
    assert public_files() == []


@pytest.mark.parametrize(("challenge", "has_login"), [("Bearer", False), ("Bearer", True), ("Basic", True)])
def test_a_registry(server, challenge, has_login):
    documents = {
        "token": {"token": "granted"},
        "list": {"tags": ["1.0.0"]},
        "1.0.0": {"layers": [{"digest": digest_of(b'"chart"')}]},
    }

    def answer(call):
        if call.path != "/token" and "Authorization" not in call.headers:
            return Reply(401, headers={"WWW-Authenticate": f'{challenge} realm="{server.url}/token"'})
        return Reply(body=json.dumps(documents.get(call.path.rpartition("/")[2], "chart")).encode())

    server.answer = answer
    write_docker_config(auths={server.authority: {"auth": BASIC.removeprefix("Basic ")}} if has_login else {})
    fetch(ChartQuery(f"oci://{server.authority}", "web", insecure=True))
    assert len(public_files()) == (0 if has_login else 3)
