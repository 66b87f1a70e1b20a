"""release/chart-not-bumped: what counts as a change to a chart in Git."""

from pathlib import Path

import pytest

from tests.support import cli
from tests.support.changes import bootstrap, check_change, helm_release, manifest, only_if

APP = "clusters/prod/app.yaml"


@pytest.mark.parametrize(
    ("after", "is_found"),
    [
        ({"charts/app/templates/b.yaml": manifest("ConfigMap", "b")}, True),
        ({"prod.yaml": "size: 2"}, True),
        ({"charts/app/notes.txt": "ignored", APP: "values: {size: 3}"}, False),
        ({"charts/app/templates/off.yaml": only_if("false", manifest("ConfigMap", "b"))}, False),
    ],
)
def test_a_git_chart_that_is_not_bumped(after: dict[str, str], is_found: bool, tmp_path: Path) -> None:
    def release(*spec: str) -> str:
        return helm_release("app", *spec).replace("      chart:", "      valuesFiles: [prod.yaml]\n      chart:")

    files = {
        "templates/a.yaml": manifest("ConfigMap", "a{{ .Values.size }}"),
        "values.yaml": "",
        ".helmignore": "*.txt",
    }
    before = {**bootstrap(), **cli.chart(files, "charts/app"), "prod.yaml": "size: 1", APP: release()}

    report = check_change(
        tmp_path, before, {name: release(text) if name == APP else text for name, text in after.items()}
    )

    assert [each.at for each in report.of("release/chart-not-bumped")] == ["charts/app/Chart.yaml:3"] * is_found
