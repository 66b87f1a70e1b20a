"""Programs that need an API of Flux, checked through the command."""

from pathlib import Path
from typing import Any

import pytest

from chartlint.flux.consumers import read_consumers
from chartlint.model.errors import ChartlintError
from tests.support import cli
from tests.support.flux_examples import flux_object
from tests.support.flux_findings import chart_of, deployment, files_of, found, levels


@pytest.mark.parametrize(
    ("flux", "expected"),
    [
        ("2.2", {"new-tofu": "error"}),
        ("2.7", {"old-kubeapps": "error", "kubeapps": "warning", "ui": "warning"}),
        ("2.8", {"old-kubeapps": "error", "kubeapps": "error", "tofu": "error", "ui": "warning"}),
    ],
)
def test_consumers(flux: str, expected: dict[str, str], tmp_path: Path) -> None:
    objects = {
        "old-kubeapps": deployment("bitnami/kubeapps-apis:2.9.0-debian-11-r3", "/plugins/fluxv2-packages"),
        "kubeapps": deployment("bitnami/kubeapps-apis:2.10.0-debian-12-r0", "--plugin-dir=/plugins/fluxv2-packages"),
        "plugin-off": deployment("bitnami/kubeapps-apis:2.10.0", "/plugins/helm-packages"),
        "tofu": deployment("ghcr.io/flux-iac/tofu-controller:v0.16.0-rc.7"),
        "new-tofu": deployment("localhost:5000/tofu-controller:v0.16.0@sha256:00"),
        "untagged": deployment("localhost:5000/tofu-controller"),
        "ui": deployment("ghcr.io/weaveworks/wego-app:v0.38.0"),
    }
    assert levels(found(tmp_path, objects, "skew/api-consumer", "--flux-version", flux)) == expected


def test_a_consumer_is_known_by_a_chart_that_is_not_available(tmp_path: Path) -> None:
    def kubeapps(version: str, is_on: bool) -> dict[str, Any]:
        values = {"packaging": {"flux": {"enabled": is_on}}}
        return flux_object("HelmRelease", chart=chart_of(chart="kubeapps", version=version), values=values)

    objects = {"on": kubeapps("15.1.1", True), "off": kubeapps("15.1.1", False), "range": kubeapps("15", True)}
    objects["web"] = flux_object("HelmRepository")
    assert levels(found(tmp_path, objects, "skew/api-consumer", "--flux-version", "2.8")) == {
        "on": "warning",
        "range": "warning",
    }


def test_a_consumer_is_unchecked_when_flux_is_unknown(tmp_path: Path) -> None:
    report = cli.check(cli.write(tmp_path, files_of({"ui": deployment("wego-app:v0.38.0")})))
    assert [(entry.subject, entry.remedy) for entry in report.unchecked] == [("Weave GitOps", "pass --flux-version")]


def test_a_users_consumer_rows_are_read_or_rejected_with_the_cause() -> None:
    row = {"name": "Scaler", "image": {"name": "scaler"}, "needs": [{"apiVersion": "batch/v1beta1", "kind": "CronJob"}]}
    (consumer,) = read_consumers([row], "mine.yaml")
    assert [consumer.runs_in({"image": image}) for image in ("a/scaler:edge", "a/autoscaler:1")] == [True, False]
    with pytest.raises(ChartlintError, match=r"mine.yaml: consumers\[0\].levl is not .*; did you mean level\?"):
        read_consumers([row | {"levl": "error"}], "mine.yaml")
