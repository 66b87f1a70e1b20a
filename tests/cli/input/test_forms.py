"""Files as people save them give the same findings. Where Helm or Flux would reject one, the cause is named."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest

from chartlint.documents.reader import read_one
from tests.cli.input import shop
from tests.support import cli, flux

FINDINGS = [
    ("chart/invalid-field", "error", "service.yaml"),
    ("release/unread-value", "warning", "release.yaml"),
    ("skew/removed-api", "warning", "budget.yaml"),
    ("skew/removed-api", "warning", "budget.yaml"),
]
# Helm reads these as YAML, and templates and schemas as UTF-8.
YAML = [name for name in shop.FILES if name.endswith(".yaml") and "templates/" not in name and "gotk" not in name]
FORMS: dict[str, Callable[[str], str | bytes]] = {
    "a mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "JSON": lambda text: json.dumps(read_one(text).value, indent="\t"),
    "a title and an empty document": lambda text: f"# Größen\n---\n{text}---\n# the end",
}


def found(root: Path) -> list[tuple[str, str, str]]:
    report = cli.check(root)
    assert report.unchecked == []
    return sorted((finding.rule, finding.level, Path(finding.file).name) for finding in report.findings)


@pytest.mark.parametrize("form", FORMS)
def test_every_yaml_file_in_another_form(form: str, tmp_path: Path) -> None:
    names = [name for name in YAML if form != "UTF-16" or not name.endswith("values.yaml")]  # Helm 4 rejects that
    cli.commit(tmp_path, shop.FILES | {name: FORMS[form](shop.FILES[name]) for name in names})

    assert found(tmp_path) == FINDINGS


def test_other_extensions_spaces_and_accents(tmp_path: Path) -> None:
    def renamed(text: str) -> str:
        text = text.replace("charts/web", "mes chärts/wéb 1").replace("apps/", "mes äpps/")
        text = text.replace("./apps", "./mes äpps").replace("patch.yaml", "Résumé final.YML")
        return text.replace("apps.yaml", "apps.yml").replace(".chartlint.yaml", ".chartlint.YAML")

    cli.commit(tmp_path, {renamed(name): renamed(text) for name, text in shop.FILES.items()})

    assert found(tmp_path) == FINDINGS


def test_what_helm_rejects_is_reported_with_the_cause(tmp_path: Path) -> None:
    helper = {
        "templates/_a.tpl": '{{ define "a" }}{{ end }}'.encode("utf-16"),
        "templates/a.yaml": '{{ include "a" . }}',
    }
    files = {
        **cli.chart({"templates/a.yaml": shop.BUDGET.encode("utf-16")}, "a"),
        **cli.chart(helper, "b"),
        **cli.chart({"values.schema.json": "{}".encode("utf-16")}, "c"),
        "d/Chart.yaml": f"---\n---\n{shop.CHART}",
        "e/Chart.yml": shop.CHART,
        "e/templates/NOTES.txt": "",
        **cli.chart({"values.yaml": shop.VALUES.encode("utf-16")}, "f"),
    }

    report = cli.check(cli.write(tmp_path, files))

    messages = {finding.file[0]: finding.message for finding in report.findings}
    assert "templates/a.yaml is saved as UTF-16" in messages["a"]
    assert "templates/_a.tpl is saved as UTF-16" in messages["b"]
    assert "values.schema.json is saved as UTF-16" in messages["c"]
    assert "values.yaml is saved as UTF-16" in messages["f"]
    assert "only the first YAML document, which is empty" in messages["d"]
    assert "e/Chart.yml: Helm needs this file to be named Chart.yaml" in flux.reasons(report)


def test_what_flux_rejects_or_passes_over_is_reported_with_the_cause(tmp_path: Path) -> None:
    other = flux.kustomization("other", "./other")
    files = {
        "apps/web/kustomization.yaml": "---\n---\nresources: []\n",
        "clusters/prod/a.YAML": other,
        "clusters/prod/b.json": FORMS["JSON"](other),
    }

    report = cli.check(flux.cluster_set(tmp_path, files))

    assert "only the first YAML document, which is empty" in report.only("release/build-fails").message
    misnamed = [entry.subject for entry in report.unchecked if "end its name in .yaml" in (entry.remedy or "")]
    assert misnamed == ["clusters/prod/a.YAML", "clusters/prod/b.json"]
