"""Prometheus metrics. No label takes its value from a request, so their number is fixed."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from chartlint import __version__
from chartlint.admission.decision import Decision, FailOpenCause
from chartlint.live.informer import InformerState
from chartlint.live.inventory import Inventory

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"chartlint_{name}", text, labels, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"chartlint_{name}", text, labels, registry=registry)

        self._reviews = counter("reviews", "Admission requests that were answered.", "subject", "verdict")
        self._findings = counter("findings", "Findings in reviews.", "rule", "level")
        self._fail_open_causes = counter("fail_open", "Requests that were allowed without a full check.", "cause")
        self.bad_requests = counter("bad_requests", "Requests that got a 4xx.", "code")
        self._seconds = Histogram(
            "chartlint_review_seconds", "The time to answer.", ["subject"], buckets=_BUCKETS, registry=registry
        )
        self._caches = gauge("cache_state", "1 for the state that the cache of a kind is in.", "kind", "state")
        gauge("build_info", "The version of chartlint.", "version").labels(__version__).set(1)
        for fail_open_cause in FailOpenCause:
            self._fail_open_causes.labels(fail_open_cause)  # start at 0, so that the first event shows as an increase

    def count(self, decision: Decision, seconds: float) -> None:
        self._reviews.labels(decision.subject, decision.verdict).inc()
        self._seconds.labels(decision.subject).observe(seconds)
        for finding in decision.findings:
            self._findings.labels(finding.rule, finding.level).inc()
        if decision.fail_open_cause:
            self._fail_open_causes.labels(decision.fail_open_cause).inc()

    def text(self) -> bytes:
        for kind, informer in self._inventory.informers.items():
            for state in InformerState:
                self._caches.labels(kind, state).set(informer.state is state)
        return generate_latest(self._registry)
