"""What becomes of an object that no chart renders."""

from pathlib import Path

import pytest

from tests.support import cli, flux

SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: apps\n  %s\n"
EVICTION = "apiVersion: policy/v1\nkind: Eviction\nmetadata: {name: a, namespace: apps}\n"


def test_flux_drops_all_labels_for_one_that_is_no_string(tmp_path: Path) -> None:
    root = flux.cluster_set(tmp_path, {"apps/a.yaml": SETTINGS % "labels: {enabled: true, other: not valid}"})

    [finding] = cli.check(root, "--offline").of("chart/")

    assert (finding.rule, finding.level) == ("chart/wrong-type", "warning")
    assert "loses all its own labels" in finding.message


@pytest.mark.parametrize(("common", "level"), [({}, "error"), ({"annotations": {"team": "a"}}, "warning")])
def test_annotations_are_dropped_only_where_flux_adds_some(common: dict, level: str, tmp_path: Path) -> None:
    files = {"apps/a.yaml": SETTINGS % "annotations:\n    written: 1\n    filled: ${PORT}"}
    root = flux.cluster_set(tmp_path, files, postBuild={"substitute": {"PORT": "80"}}, commonMetadata=common)

    finding = cli.check(root, "--offline").only("chart/wrong-type")

    assert (finding.level, finding.at) == (level, "apps/a.yaml:8")


@pytest.mark.parametrize("key", ["labels", "annotations"])
def test_only_a_chart_is_sure_to_fail_on_its_metadata(key: str, tmp_path: Path) -> None:
    text = SETTINGS % f"{key}: {{enabled: true}}"
    root = cli.write(tmp_path, {"a.yaml": text} | cli.chart({"templates/a.yaml": text}, at="web"))

    assert sorted(cli.check(root).brief) == [
        ("chart/wrong-type", "error", "web/templates/a.yaml:6"),
        ("chart/wrong-type", "warning", "a.yaml:6"),
    ]


def test_a_loose_eviction_is_the_body_of_a_request(tmp_path: Path) -> None:
    root = cli.write(tmp_path, {"a.yaml": EVICTION} | cli.chart({"templates/a.yaml": EVICTION}, at="web"))

    assert cli.check(root, "--ignore", "chart/missing-namespace").brief == [
        ("skew/unserved-api", "error", "web/templates/a.yaml:1")
    ]
