"""Removed APIs in the manifest of the base revision."""

from pathlib import Path

from tests.support.cli import chart, check, commit, write
from tests.support.crds import helm_release

BUDGET = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: %s}\n"


def test_a_stored_flux_object_blocks_the_upgrade_too(tmp_path: Path) -> None:
    commit(tmp_path, chart({"templates/a.yaml": helm_release("a", "v2beta1")}))
    write(tmp_path, {"templates/a.yaml": helm_release("a", "v2")})

    assert "on Flux 2.7" in check(tmp_path, "--base", "HEAD", "--flux-version", "2.7").only("skew/stored-api").message
    assert check(tmp_path, "--base", "HEAD", "--flux-version", "2.6").of("skew/stored-api") == []


def test_a_removed_template_still_blocks_the_upgrade_but_an_old_hook_does_not(tmp_path: Path) -> None:
    hook = BUDGET % "b, annotations: {helm.sh/hook: pre-install}"
    commit(tmp_path, chart({"templates/a.yaml": BUDGET % "a", "templates/hook.yaml": hook}))
    write(tmp_path, {"templates/a.yaml": None, "templates/hook.yaml": None})

    report = check(tmp_path, "--base", "HEAD", "--kube-version", "1.25")

    assert "PodDisruptionBudget a at policy/v1beta1" in report.only("skew/stored-api").message
    assert report.code == 0
