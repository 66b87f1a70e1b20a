"""Every rule has a page, and what the page shows is what happens."""

import ast
from pathlib import Path

import pytest

from chartlint import checks
from chartlint.engine.rule_set import BUILT_IN
from chartlint.model.finding import Level
from chartlint.report.pages import page_of
from tests.support import cli, pages

each_page = pytest.mark.parametrize("rule", pages.rule_ids())
each_example = pytest.mark.parametrize("rule", pages.rules_on_files())


def rule_files() -> list[Path]:
    return sorted(file for file in Path(checks.__file__).parent.glob("*/**/*.py") if file.name != "__init__.py")


def test_each_page_has_a_rule_with_its_id() -> None:
    assert list(BUILT_IN) == pages.rule_ids()


def test_each_file_of_a_family_has_a_page() -> None:
    ids = [f"{file.parent.name}/{file.stem.replace('_', '-')}" for file in rule_files()]

    assert sorted(ids) == pages.rule_ids()


def test_no_rule_imports_a_rule() -> None:
    imports = [
        f"{file.parent.name}/{file.name}: {ast.unparse(node)}"
        for file in rule_files()
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]

    assert [line for line in imports if "chartlint.checks" in line or ": from ." in line] == []


@each_page
def test_the_page_opens_as_the_reports_expect(rule: str) -> None:
    page = page_of(rule)
    title, _, _, level = page.markdown.split("\n\n")[:4]

    assert title == f"# {rule}"
    assert level.startswith("**Level:** ")
    assert page.summary.endswith(".")
    # GitHub's limit for both.
    assert max(len(page.summary), len(page.description)) <= 1024


@each_example
def test_the_failing_example_prints_what_is_shown(rule: str, tmp_path: Path) -> None:
    example = pages.page(rule).failing

    result = cli.run(example.write(tmp_path), "check", "--offline", "--verbose", *example.arguments)

    assert result.code in (0, 1), result.stderr
    printed = result.stdout.splitlines()
    titles = tuple(f"{level}[{rule}]: " for level in Level)
    found = [line for line in printed if line.startswith(titles)]
    assert found, result.stdout
    assert found == [line for line in example.shown if line.startswith(titles)]
    assert is_among(example.shown, printed), result.stdout
    assert all(page_of(rule).level.reaches(Level(line.partition("[")[0])) for line in found)


@each_example
def test_the_fixed_example_passes(rule: str, tmp_path: Path) -> None:
    report = pages.page(rule).fixed.check(tmp_path)

    assert report.of(rule) == []
    assert [finding.message for finding in report.findings if finding.level == "error"] == []
    assert report.summary.releases or report.summary.kustomizations or report.summary.manifests, "nothing was checked"


def is_among(shown: tuple[str, ...], printed: list[str]) -> bool:
    rest = iter(printed)
    return all(line in rest for line in shown)
