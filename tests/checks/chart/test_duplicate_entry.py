"""Lists that have the same entry twice."""

import pytest

from chartlint.model.semver import Version
from tests.support.objects import HELM_3, HELM_4, levels, pod


@pytest.mark.parametrize(("helm", "level"), [(HELM_4, "error"), (None, "warning"), (HELM_3, "note")])
def test_a_port_twice_fails_only_server_side(helm: Version | None, level: str) -> None:
    ports = "ports: [{containerPort: 53}, {containerPort: 53, protocol: %s}]"

    assert levels(pod(ports % "TCP"), helm=helm) == [("chart/duplicate-entry", level)]
    assert levels(pod(ports % "UDP"), helm=helm) == []


def test_a_repeat_that_validation_rejects_is_reported_once() -> None:
    assert levels(pod(spec="volumes: [{name: a}, {name: a}]")) == [("chart/invalid-field", "error")]
