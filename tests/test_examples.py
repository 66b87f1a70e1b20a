import re
import shutil
import subprocess
from pathlib import Path

from tests.support.cli import check, commit, run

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


def test_the_readme_shows_lines_that_chartlint_prints(tmp_path: Path) -> None:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    finding, diff = re.findall(r"^```console\n\$ chartlint (.*?)^```", readme, re.M | re.S)
    values = shutil.copytree(ROOT / "examples/shop", tmp_path / "examples/shop") / "values.yaml"
    commit(tmp_path)

    def assert_is_printed(block: str) -> None:
        command, *shown = block.splitlines()
        printed = iter(run(tmp_path, *command.split()).stdout.splitlines())
        assert [line for line in shown if line != "…" and line not in printed] == []

    assert_is_printed(finding)
    for key, value in re.findall(r"`(\w+): ([\d.]+)`", readme):
        values.write_text(re.sub(rf"\b{key}: .*", f"{key}: {value}", values.read_text()))
    assert_is_printed(diff)
