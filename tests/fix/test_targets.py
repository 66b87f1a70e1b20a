"""An object moves only to a version that its clusters are known to serve."""

import json
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.changes import manifest
from tests.support.fleet import NEW, cluster, release, source

BUDGET = manifest(
    "PodDisruptionBudget", "web", rest="spec: {selector: {matchLabels: {a: b}}}", api_version="policy/v1beta1"
)
APPS = {"apps/web.yaml": release("web"), "apps/source.yaml": source(version="v1beta2")}


def has_sarif_fix(root: Path, file: str, *args: str) -> bool:
    results = json.loads(cli.run(root, "check", "--offline", "--format", "sarif", *args).stdout)["runs"][0]["results"]
    return file in json.dumps([result.get("fixes") for result in results])


@pytest.mark.parametrize(
    ("files", "file", "args", "reason"),
    [
        ({"budget.yaml": BUDGET}, "budget.yaml", (), "the version of Kubernetes is only assumed"),
        (
            {"budget.yaml": BUDGET},
            "budget.yaml",
            ("--kube-version", "1.20", "--kube-version", "1.25"),
            "Kubernetes 1.20 does not serve policy/v1",
        ),
        (APPS, "apps/web.yaml", (), "the version of Flux is unknown"),
        (
            APPS | cluster("prod", "2.1.2"),
            "apps/web.yaml",
            ("--flux-version", "2.8"),
            f"the repository installs Flux 2.1, which does not serve {NEW}",
        ),
        (
            APPS | cluster("prod", "2.1.2") | cluster("staging", "2.6.0"),
            "apps/web.yaml",
            (),
            f"the repository installs Flux 2.1, which does not serve {NEW}",
        ),
    ],
    ids=["assumed", "older target", "unknown Flux", "planned Flux", "another cluster"],
)
def test_no_fix_and_the_reason(
    files: dict[str, str], file: str, args: tuple[str, ...], reason: str, tmp_path: Path
) -> None:
    cli.commit(tmp_path, files)

    assert not has_sarif_fix(tmp_path, file, *args)
    for option in ("--diff", "--fix"):
        result = cli.run(tmp_path, "check", "--offline", "--jobs", "1", option, *args)
        assert [line for line in result.stderr.splitlines() if line.startswith(f"not fixed: {file}") and reason in line]
        assert f"+++ b/{file}" not in result.stdout
    assert cli.git(tmp_path, "status", "--porcelain") == ""


def test_a_planned_flux_allows_what_the_installed_one_serves(tmp_path: Path) -> None:
    cli.commit(tmp_path, APPS | cluster("prod", "2.3.0"))

    cli.run(tmp_path, "check", "--offline", "--jobs", "1", "--fix", "--flux-version", "2.8")

    assert (tmp_path / "apps/web.yaml").read_text() == release("web", NEW)
