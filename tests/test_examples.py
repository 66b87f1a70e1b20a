import subprocess
from pathlib import Path

from tests.support.cli import check

ROOT = Path(__file__).parents[1]


def test_the_shop_has_three_faults_that_helm_passes(helm: Path) -> None:
    for command in (["lint", "--strict"], ["template"]):
        subprocess.run([helm, *command, ROOT / "examples/shop"], check=True, capture_output=True)

    report = check(ROOT, "examples/shop")

    assert report.brief == [
        ("skew/unserved-lookup", "error", "examples/shop/templates/deployment.yaml:6"),
        ("rbac/hook-account", "error", "examples/shop/templates/migrate.yaml:10"),
        ("keep/moving-name", "warning", "examples/shop/templates/signing-key.yaml:6"),
    ]
    assert (report.code, report.unchecked) == (1, [])
