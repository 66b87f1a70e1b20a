"""The namespace and the release name that chartlint guesses decide nothing."""

from pathlib import Path

import pytest

from tests.support import cli
from tests.support.changes import check_change, claim, manifest
from tests.support.flux import cluster_set, release
from tests.support.samples import OLD_BUDGET


def account(name: str = "web", namespace: str = "{{ .Release.Namespace }}") -> str:
    return manifest("ServiceAccount", name, f"namespace: {namespace}")


def rules(root: Path, *flags: str) -> list[str]:
    return [finding.rule for finding in cli.check(root, *flags).findings]


@pytest.mark.parametrize(
    ("other", "flags"),
    [
        (account(namespace="default"), ("--namespace", "default")),
        (account("{{ .Release.Name }}"), ("--release-name", "web")),
    ],
)
def test_a_duplicate_counts_only_under_names_that_the_user_gave(other: str, flags: tuple, tmp_path: Path) -> None:
    cli.write(tmp_path, cli.chart({"templates/a.yaml": f"{account()}---\n{other}"}))

    assert rules(tmp_path) == []
    assert rules(tmp_path, *flags) == ["chart/duplicate-object"]


@pytest.mark.parametrize(
    ("condition", "flags"),
    [
        ('eq .Release.Namespace "default"', ("--namespace", "default")),
        ('ne .Release.Namespace "kube-system"', ("--namespace", "default")),
        ("ne .Release.Namespace .Values.home", ("--namespace", "default")),
        ('ne .Release.Name "mesh"', ("--release-name", "web")),
    ],
)
def test_a_chart_that_rejects_the_guess_is_checked_under_other_names(
    condition: str, flags: tuple, tmp_path: Path
) -> None:
    guard = f'{{{{ if {condition} }}}}{{{{ fail "not here" }}}}{{{{ end }}}}\n'
    cli.write(tmp_path, cli.chart({"templates/a.yaml": guard + OLD_BUDGET}))

    assert rules(tmp_path, "--set", "home=shop") == ["skew/removed-api"]
    assert rules(tmp_path, "--set", "home=shop", *flags) == ["chart/values-refused"]


def test_an_account_of_the_repository_may_be_in_the_real_namespace(tmp_path: Path) -> None:
    pod = manifest("Pod", "web", rest="spec: {serviceAccountName: runner, containers: [{name: a, image: a}]}")
    cli.commit(tmp_path, cli.chart({"templates/a.yaml": pod}, "web") | {"account.yaml": account("runner", "jobs")})

    assert rules(tmp_path) == []
    assert rules(tmp_path, "--namespace", "shop") == ["rbac/missing-account"]


def test_a_rename_that_only_the_guessed_name_sees_deletes_nothing(tmp_path: Path) -> None:
    prefixed = "{{ .Release.Name }}-{{ .Chart.Name }}"
    usual = "{{ if contains .Chart.Name .Release.Name }}{{ .Release.Name }}{{ else }}" + prefixed + "{{ end }}"
    before = cli.chart({"templates/a.yaml": claim(usual)})

    assert check_change(tmp_path, before, {"templates/a.yaml": claim(prefixed)}).findings == []
    assert rules(tmp_path, "--base", "HEAD", "--release-name", "web") == ["upgrade/data-deleted"]


@pytest.mark.parametrize(
    ("more", "flags", "count"),
    [
        ({}, (), 1),
        ({}, ("--namespace", "tools"), 1),
        ({}, ("--namespace", "night"), 0),
        ({"web/templates/namespace.yaml": manifest("Namespace", "night")}, (), 0),
        ({"namespace.yaml": manifest("Namespace", "night")}, (), 0),
    ],
)
def test_a_fixed_namespace_that_nothing_creates_is_one_warning(
    more: dict, flags: tuple, count: int, tmp_path: Path
) -> None:
    objects = "---\n".join([account("a", "night"), account("b", "night"), account("c", "kube-system")])
    cli.commit(tmp_path, cli.chart({"templates/a.yaml": objects}, "web") | more)

    assert (
        cli.check(tmp_path, *flags).brief == [("chart/missing-namespace", "warning", "web/templates/a.yaml:5")] * count
    )


def test_a_move_into_a_fixed_namespace_names_the_one_release_that_it_spares(tmp_path: Path) -> None:
    report = check_change(
        tmp_path, cli.chart({"templates/a.yaml": claim()}), {"templates/a.yaml": claim("data", "namespace: shop")}
    )

    deleted = report.only("upgrade/data-deleted")
    assert (deleted.level, "unless the release is in the namespace shop" in deleted.message) == ("warning", True)


def test_a_fixed_namespace_of_a_helm_release_is_a_warning_too(tmp_path: Path) -> None:
    files = {"charts/web/templates/a.yaml": account("a", "night"), "apps/namespace.yaml": manifest("Namespace", "apps")}

    assert rules(cluster_set(tmp_path, files | {"apps/web.yaml": release()})) == ["chart/missing-namespace"]
