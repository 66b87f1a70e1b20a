"""The webhook beside an API server that restarts, clients that stall and releases that are too large."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from chartlint.flux.references import SOURCE_GROUP
from chartlint.live.api import Api
from chartlint.live.informer import Informer, InformerState, WatchedKind
from tests.support import rbac
from tests.support.control_plane import HOST, ApiError
from tests.support.flux_examples import flux_object
from tests.support.records import apps, record_of
from tests.support.webhook import NAME, Server, Webhook, review_of

BINDING = f"/apis/{rbac.V1}/clusterrolebindings/{NAME}"
NAMESPACES = 'chartlint_cache_state{kind="Namespace",state="%s"}'
TOO_LATE = 'chartlint_fail_open_total{cause="deadline"}'


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    with Webhook(plane, tmp_path_factory.mktemp("pod"), mode="enforce", rights={"readReleases": True}) as webhook:
        yield webhook


def invalid(namespace="default"):
    return flux_object("HelmRelease", dependsOn=[{"name": "web"}]) | {
        "metadata": {"name": "web", "namespace": namespace}
    }


def is_denied(plane, namespace="default"):
    body = invalid(namespace)
    try:
        plane.apply(rbac.path_of(plane, body), body, dry_run=True)
    except ApiError as error:
        assert "error[release/dependency-cycle]" in str(error)
        return True
    return False


def test_it_answers_beside_500_stalled_connections(plane, webhook):
    head = f"POST {webhook.path}?timeout=30s HTTP/1.1\r\nHost: a\r\nContent-Length: 8000000\r\n".encode()
    with ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(socket.create_connection((HOST, webhook.port)))
            stack.enter_context(socket.create_connection((HOST, webhook.port))).sendall(b"\x16\x03")
            for sent in (b"", head, head + b"\r\n{"):
                connection = stack.enter_context(closing(webhook.connect()))
                connection.connect()
                connection.sock.sendall(sent)

        assert is_denied(plane)
        assert webhook.call("/healthz")[0] == 200
        assert webhook.metric("process_open_fds") > 500
        padded = invalid() | {"status": "x" * 2**20}
        assert not webhook.review(review_of(padded))["allowed"]


def test_a_body_that_does_not_arrive_is_counted(webhook):
    with closing(webhook.connect()) as connection:
        connection.putrequest("POST", f"{webhook.path}?timeout=1s")
        connection.putheader("Content-Length", "10")
        connection.endheaders()

        assert connection.getresponse().status == 408
    assert webhook.metric('chartlint_bad_requests_total{code="408"}') >= 1


def test_small_reviews_pass_large_ones_which_stop_at_their_deadline(plane, webhook):
    large = json.dumps(review_of(record_of(apps(80_000), "default"))).encode()  # a minute of work each
    before = webhook.metric(TOO_LATE)

    with ThreadPoolExecutor(20) as pool:
        answers = [pool.submit(webhook.call, f"{webhook.path}?timeout=4s", large) for _ in range(20)]
        while not all(answer.done() for answer in answers):
            assert is_denied(plane)

    assert all("the time for the request ran out" in answer.result()[1] for answer in answers)
    assert webhook.metric(TOO_LATE) == before + 20
    # It needs the one thread that the large ones had.
    invalid = apps(8, settings=20_000).replace("port: 80", "port: 0", 1)
    assert not webhook.review(review_of(record_of(invalid, "default")), seconds=30)["allowed"]
    assert webhook.peak_memory < 512 * 2**20


def test_a_small_upgrade_is_compared_with_a_large_revision(plane, webhook):
    namespace = plane.new_namespace()
    old = apps(8, settings=20_000).replace("app: app-0", "app: old")
    rbac.apply(plane, [record_of(old, namespace, status="deployed")])
    live = rbac.workload("Deployment", "app-0", namespace)
    rbac.apply(plane, [json.loads(json.dumps(live).replace('"app": "app-0"', '"app": "old"'))])

    response = webhook.review(review_of(record_of(apps(4), namespace, revision=2)), seconds=30)

    assert "error[upgrade/immutable-field]" in response["status"]["message"]


def test_a_watch_that_has_expired_lists_again_and_keeps_its_copy_meanwhile(plane):
    namespace, stop, at_each_list = plane.new_namespace(), threading.Event(), []

    def add(name):
        source = flux_object("HelmRepository") | {"metadata": {"name": name, "namespace": namespace}}
        plane.apply(rbac.path_of(plane, source), source)

    class Late(Api):
        """Its first watch starts from a version before the CRD was there, and so gets a 410."""

        def watch(self, path, since, **options):
            if len(at_each_list) == 1:
                add("new")
                since = "1"
            return super().watch(path, since, **options)

        def pages(self, path, **options):
            at_each_list.append((informer.state, bool(informer.get(namespace, "old"))))
            return super().pages(path, **options)

    add("old")
    informer = Informer(
        Late.of_kubeconfig(plane.kubeconfig), WatchedKind(SOURCE_GROUP, "HelmRepository", "helmrepositories")
    )
    threading.Thread(target=informer.follow, args=[stop], daemon=True).start()
    try:
        plane.wait_for("the new source", lambda: informer.get(namespace, "new"))
    finally:
        stop.set()

    assert at_each_list == [(InformerState.STARTING, False), (InformerState.CURRENT, True)]


def test_it_never_denies_in_a_warn_namespace_while_the_api_server_restarts(plane, webhook):
    """A starting server answers 403 for a moment. Without its binding, the webhook gets that for as long as needed."""
    warned = plane.new_namespace()
    plane.request("PATCH", f"/api/v1/namespaces/{warned}", {"metadata": {"labels": {"chartlint/mode": "warn"}}})
    binding = plane.request("GET", BINDING) | {"metadata": {"name": NAME}}
    plane.request("DELETE", BINDING)

    with plane.away():
        plane.wait_for("the watch to break", lambda: webhook.metric(NAMESPACES % "stale"))
        assert webhook.review(review_of(invalid(warned)))["allowed"]
        assert webhook.call("/readyz")[0] == 200
    plane.wait_for("a call of the webhook", webhook.is_called)
    for _ in range(20):
        assert not is_denied(plane, warned)
    assert webhook.metric(NAMESPACES % "stale") == 1
    assert "allowed without a full check" in webhook.review(review_of(invalid()))["warnings"][0]

    rbac.apply(plane, [binding])

    plane.wait_for("a denial", lambda: not is_denied(plane, warned) and is_denied(plane))
    source = flux_object("HelmRepository")
    plane.apply(rbac.path_of(plane, source), source)
    plane.wait_for("the new source", lambda: "warnings" not in webhook.review(review_of(flux_object("HelmRelease"))))


def test_it_never_denies_where_it_may_not_read_the_mode(plane, tmp_path):
    kubeconfig = plane.kubeconfig_of(plane.new_namespace(), "default", tmp_path / "kubeconfig")
    with Server(tmp_path, "--mode=enforce", "--kubeconfig", kubeconfig) as server:
        server.wait_until_it_answers("/readyz")
        response = server.review(review_of(invalid()))

    assert response["allowed"] and "the mode of the namespace cannot be read" in response["warnings"][0]
