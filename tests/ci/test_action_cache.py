"""Any pull request can restore the Action's cache, so it holds only what anyone could download."""

import base64
import json
import zlib

import pytest

from tests.support import chart_servers
from tests.support.chart_servers import BASIC, PASSWORD, USER, Server, files_of, without_user_settings
from tests.support.cli import chart, write
from tests.support.runner import Job

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: {{ .Values.key }}}\n"
CANARY = "canary-7Qx9"


@pytest.fixture(autouse=True)
def _no_login(monkeypatch, tmp_path):
    without_user_settings(monkeypatch, tmp_path / "user")


def published(directory, name, authorization=""):
    archive = chart_servers.package(directory / name, name, "1.0.0")
    chart_servers.run("helm", "repo", "index", archive.parent)
    return Server(files_of(archive.parent, authorization)), base64.b64encode(archive.read_bytes()).decode()


def needing(**servers):
    dependencies = [{"name": name, "version": "1.0.0", "repository": server.url} for name, server in servers.items()]
    return chart({"templates/secret.yaml": SECRET}, at="web", dependencies=dependencies)


def test_it_saves_public_charts_and_neither_renders_nor_private_charts(tmp_path):
    public, public_archive = published(tmp_path, "open")
    private, private_archive = published(tmp_path, "closed", BASIC)
    with public, private:
        chart_servers.run("helm", "repo", "add", "ours", private.url, f"--username={USER}", f"--password={PASSWORD}")
        workspace = write(tmp_path / "work", needing(open=public, closed=private))
        first = Job(workspace, tmp_path).use({"args": f"--set key={CANARY}"})
        public.calls.clear()
        second = Job(workspace, tmp_path).use({"args": f"--set key={CANARY}"})

    assert [(job.code, job.outputs["unchecked"]) for job in (first, second)] == [(0, "0")] * 2, first.log
    files = [file for file in (tmp_path / "caches").rglob("*") if file.is_file()]
    saved = json.dumps([json.loads(zlib.decompress(file.read_bytes())) for file in files])
    assert public_archive in saved
    assert [text for text in (private_archive, "closed", CANARY, PASSWORD) if text in saved] == []
    assert public.calls == []
    assert ("actions/cache/save" in first.called, "actions/cache/save" in second.called) == (True, False)


def test_a_server_that_is_down_fails_the_job_unless_that_is_allowed(tmp_path):
    with Server(files_of(tmp_path)) as server:
        workspace = write(tmp_path / "work", needing(db=server))

    failed, allowed = (
        Job(workspace, tmp_path).use({"upload-sarif": True, "allow-unchecked": x}) for x in (False, True)
    )

    assert (failed.code, failed.outputs["unchecked"], allowed.code) == (2, "1", 0)
    assert "github/codeql-action/upload-sarif" not in failed.called
