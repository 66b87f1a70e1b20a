"""Retries and limits. Time is simulated where the pauses matter."""

import pickle
import socket
import threading
import time
from types import SimpleNamespace

import pytest

from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote import connections, pacing, web
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.query import ChartQuery
from chartlint.model.unchecked import UncheckedKind
from chartlint.system.parallel import parallel_map
from tests.support.chart_servers import Reply

REPOSITORIES = [f"/team-{number}" for number in range(30)]


class Clock:
    def __init__(self):
        self.pauses = []

    @property
    def now(self):
        return sum(self.pauses)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(pacing, "FIRST_PAUSE", 0.5)
    monkeypatch.setattr(pacing, "time", SimpleNamespace(sleep=clock.pauses.append, monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def host(server):
    """Thirty repositories on one host. `host.failure` may answer a call in their place."""
    healthy = server.answer
    server.failure = lambda _call: None
    server.answer = lambda call: server.failure(call) or healthy(call._replace(target=call.path.rpartition("/")[2]))
    return server


def failed(host, *, use_cache=True):
    """The repositories that give no chart. Each is asked by a fresh copy of one downloader, as a worker has."""
    original, failures = pickle.dumps(Downloader(offline=False, use_cache=use_cache)), []
    for path in REPOSITORIES:
        try:
            pickle.loads(original).fetch(ChartQuery(host.url + path, "web", "1.0.0"))
        except CannotRenderError as error:
            failures.append((path, error.kind))
    assert {kind for _, kind in failures} <= {UncheckedKind.NETWORK}
    return [path for path, _ in failures]


@pytest.mark.parametrize("broken", [REPOSITORIES[6:7], REPOSITORIES[:5]])
def test_a_path_that_fails_does_not_take_its_host_along(host, clock, broken):
    host.failure = lambda call: Reply(503) if call.path.rpartition("/")[0] in broken else None
    assert failed(host) == broken


def test_four_seconds_of_throttling_cost_no_chart(host, clock):
    host.failure = lambda _: Reply(429) if len(host.calls) > 4 and clock.now < 4 else None
    assert failed(host) == []
    assert clock.pauses == sorted(clock.pauses)
    assert clock.now < 12


def test_pauses_have_jitter(host, clock):
    host.failure = lambda _: Reply(503) if len(host.calls) % 2 else None
    assert failed(host) == []
    assert len(set(clock.pauses)) > 30
    assert 0.5 <= min(clock.pauses) <= max(clock.pauses) <= 0.75


@pytest.mark.parametrize(("asked", "at_least", "lost"), [("20", 20, 0), ("soon", 0.5, 0), ("3600", 0, 1)])
def test_retry_after_is_obeyed_within_reason(host, clock, asked, at_least, lost):
    host.failure = lambda _: Reply(429, headers={"Retry-After": asked}) if len(host.calls) == 1 else None
    assert len(failed(host)) == lost
    assert at_least <= clock.now < at_least + 1


@pytest.mark.parametrize(("status", "seconds"), [(503, 16), (429, 48)])
@pytest.mark.parametrize("use_cache", [True, False])
def test_a_dead_host_costs_little_and_is_tried_again_in_the_next_run(host, clock, status, seconds, use_cache):
    host.failure = lambda _: Reply(status)
    assert failed(host, use_cache=use_cache) == REPOSITORIES
    assert clock.now < seconds
    assert len(host.calls) < 20
    host.failure = lambda _: None
    assert failed(host, use_cache=use_cache) == []


def test_a_host_that_serves_only_its_indexes_is_not_waited_for_each_time(host, clock):
    host.failure = lambda call: Reply(429) if call.path.endswith(".tgz") else None
    assert failed(host) == REPOSITORIES
    assert clock.now < 70


def test_a_name_that_does_not_resolve_is_looked_up_once(clock, monkeypatch):
    lookups = []

    def resolve(name, _port):
        lookups.append(name)
        raise socket.gaierror

    monkeypatch.setattr(connections, "addresses_of", resolve)
    assert failed(SimpleNamespace(url="https://charts.internal")) == REPOSITORIES
    assert (lookups, clock.pauses) == (["charts.internal"], [])


def test_a_silent_host_is_given_up_after_two_paths(monkeypatch):
    monkeypatch.setattr(web, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(web, "CONNECT_SECONDS", 0.05)
    sent, send = [], web._once
    monkeypatch.setattr(web, "_once", lambda *args, **options: sent.append(args) or send(*args, **options))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert failed(SimpleNamespace(url=f"http://127.0.0.1:{silent.getsockname()[1]}")) == REPOSITORIES
    assert len(sent) <= 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("is_throttled", "limit"), [(False, 4), (True, 1)])
def test_workers_share_the_limit_of_requests_to_a_host(host, is_throttled, limit):
    downloader = Downloader(offline=False, use_cache=False)
    host.failure = lambda _: Reply(429) if is_throttled and len(host.calls) == 1 else None
    downloader.fetch(ChartQuery(host.url, "web"))
    lock, running, peaks = threading.Lock(), set(), []

    def slowly(call):
        with lock:
            running.add(call.path)
            peaks.append(len(running))
        time.sleep(0.03)
        with lock:
            running.remove(call.path)

    host.failure = slowly
    found = list(parallel_map(downloader.fetch, [ChartQuery(host.url + path, "web") for path in REPOSITORIES[:8]], 8))
    assert len(found) == 8
    assert max(peaks) <= limit
