"""`chartlint serve` by itself, with no cluster behind it."""

import gzip
import json
import signal
import sys
from contextlib import closing

import pytest

from chartlint.admission.app import MAX_BODY
from tests.support import cli
from tests.support.flux_examples import flux_object
from tests.support.records import secret_holding
from tests.support.webhook import Server, review_of

INVALID = flux_object("HelmRelease", dependsOn=[{"name": "web"}])
# No built-in rule is known to crash, so the command is given one that does.
WITH_A_BROKEN_RULE = """
from chartlint.checks.release import dependency_cycle
dependency_cycle.dependencies_of = lambda resource: {}[resource.body["spec"]["values"]["password"]]
from chartlint.__main__ import main
main()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("pod"), "--mode=enforce") as server:
        yield server


@pytest.mark.parametrize("version", ["v2", "v2beta1"])
def test_each_version_of_a_helm_release_is_reviewed(server, version):
    assert not server.review(review_of(INVALID | {"apiVersion": f"helm.toolkit.fluxcd.io/{version}"}))["allowed"]


def test_a_helm_release_of_flux_v1_is_reviewed(server):
    old = INVALID | {"apiVersion": "helm.fluxcd.io/v1", "spec": {"chart": {"git": "git@example.com:a", "path": "a"}}}

    assert "release/legacy-git-chart" in json.dumps(server.review(review_of(old)))


def test_a_deletion_is_allowed(server):
    assert server.review(review_of(None, INVALID, "DELETE")) == {"uid": "1", "allowed": True}


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000, b'{"kind": "AdmissionReview"}'])
def test_a_malformed_body_is_a_bad_request(server, body):
    status, text = server.call("/validate", body)

    assert status == 400 and "the body is not" in text


def test_an_oversized_body_is_rejected_before_it_is_sent(server):
    with closing(server.connect()) as connection:
        connection.putrequest("POST", "/validate")
        connection.putheader("Content-Length", str(MAX_BODY + 1))
        connection.endheaders()

        assert connection.getresponse().status == 413
    assert server.metric('chartlint_bad_requests_total{code="413"}') == 1


@pytest.mark.parametrize("packed", [gzip.compress(b" " * 2**26, 1), b"\x1f\x8b\x08cut", b"[]"], ids=len)
def test_a_record_that_cannot_be_read_is_allowed_with_a_warning(server, packed):
    counter = 'chartlint_fail_open_total{cause="record"}'
    before = server.metric(counter)

    response = server.review(review_of(secret_holding(packed)))

    assert response["allowed"] and "the release record cannot be read" in response["warnings"][0]
    assert server.metric(counter) == before + 1


def test_a_rule_that_crashes_allows_and_quotes_no_value(tmp_path):
    body = flux_object("HelmRelease", releaseName="Web!", values={"password": "correct-horse-battery"})

    with Server(tmp_path, "--mode=enforce", command=[sys.executable, "-c", WITH_A_BROKEN_RULE]) as server:
        response = server.review(review_of(body))

        assert response["allowed"] and "allowed without a full check" in response["warnings"][0]
        assert server.metric('chartlint_fail_open_total{cause="crash"}') == 1
    assert "correct-horse" not in json.dumps(response) + server.log


def test_it_is_not_ready_before_its_caches_are(control_plane, tmp_path):
    with control_plane.frozen(), Server(tmp_path, "--kubeconfig", control_plane.kubeconfig) as server:
        status, text = server.call("/readyz")

    assert status == 503 and "HelmRelease" in json.loads(text)["waiting_for"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_by_default_it_only_warns_and_it_logs_in_json_and_ends_cleanly(tmp_path, number):
    with Server(tmp_path) as server:
        response = server.review(review_of(INVALID))
        server.process.send_signal(number)

        assert server.process.wait(60) == 0
    assert response["allowed"]
    assert response["warnings"][0].startswith("chartlint: error[release/dependency-cycle]")
    entries = [json.loads(line) for line in server.log.splitlines()]
    assert [entry["verdict"] for entry in entries if "verdict" in entry] == ["warned"]


def test_a_bad_certificate_is_a_clear_error(tmp_path):
    cli.write(tmp_path, {"tls.crt": "no", "tls.key": "no"})

    result = cli.run(tmp_path, "serve", "--tls-cert=tls.crt", "--tls-key=tls.key", "--port=0")

    assert result.code == 2 and "tls.crt" in result.stderr
