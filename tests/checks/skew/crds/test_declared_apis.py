"""An API that the config lists under `apis` is there before any release."""

from pathlib import Path

import pytest

from tests.support import cli, crds
from tests.support.changes import bootstrap

CONFIG = {".chartlint.yaml": "version: 1\napis: [example.com/v1/Topic]\n"}
USER = {"templates/topic.yaml": crds.resource()}


@pytest.mark.parametrize("is_declared", [False, True])
def test_releases_need_no_order(is_declared: bool, tmp_path: Path) -> None:
    files = {
        **bootstrap(),
        **cli.chart({"crds/topic.yaml": crds.crd()}, at="charts/operator"),
        **cli.chart(USER, at="charts/app"),
        **{f"clusters/prod/{name}.yaml": crds.helm_release(name) for name in ("operator", "app")},
    }
    cli.commit(tmp_path, files | (CONFIG if is_declared else {}))

    assert bool(cli.check(tmp_path).of("skew/crd-not-ordered")) is not is_declared


@pytest.mark.parametrize("is_declared", [False, True])
def test_an_upgrade_need_not_create_the_crd(is_declared: bool, tmp_path: Path) -> None:
    cli.commit(tmp_path, cli.chart({"templates/NOTES.txt": "Installed."}) | (CONFIG if is_declared else {}))
    cli.write(tmp_path, {"crds/topic.yaml": crds.crd(), **USER})

    assert bool(cli.check(tmp_path, "--base", "HEAD").of("skew/crd-not-upgraded")) is not is_declared


@pytest.mark.parametrize("is_declared", [False, True])
def test_an_old_copy_in_crds_does_not_decide(is_declared: bool, tmp_path: Path) -> None:
    cli.write(tmp_path, cli.chart({"crds/topic.yaml": crds.crd("v1beta1"), **USER}) | (CONFIG if is_declared else {}))

    assert bool(cli.check(tmp_path).of("skew/custom-resource")) is not is_declared


def test_a_placeholder_in_a_loose_file_is_not_checked(tmp_path: Path) -> None:
    files = {"crd.yaml": crds.crd(), "topic.yaml": crds.resource(spec={"size": "$SIZE", "mode": "other"})}

    assert "spec.mode" in cli.check(cli.write(tmp_path, files)).only("skew/custom-resource").message
