"""Every rule has a page, and what the page shows is what happens."""

from pathlib import Path

import pytest

from chartlint.engine.rule_set import BUILT_IN
from chartlint.model.finding import Level
from chartlint.report.pages import page_of
from tests.support import cli, pages

each_page = pytest.mark.parametrize("rule", pages.rule_ids())
each_example = pytest.mark.parametrize("rule", pages.rules_on_files())


def test_rules_and_pages_match() -> None:
    assert list(BUILT_IN) == pages.rule_ids()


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
def test_the_mended_example_passes(rule: str, tmp_path: Path) -> None:
    report = pages.page(rule).fixed.check(tmp_path)

    assert [finding.message for finding in report.findings if finding.rule == rule or finding.level == "error"] == []
    assert report.summary.releases or report.summary.kustomizations or report.summary.manifests, "nothing was checked"


def is_among(shown: tuple[str, ...], printed: list[str]) -> bool:
    rest = iter(printed)
    return all(line in rest for line in shown)
