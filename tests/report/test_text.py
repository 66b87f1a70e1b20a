from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import click
import pytest

from chartlint.model.finding import Finding, Level, Report
from chartlint.model.location import Location
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked
from chartlint.report import text
from tests.support import pages
from tests.support.cli import chart, run, write

EMPTY = Report(Path("/absent/shop"), Target(Version(1, 34), patch_known=False))


def about(location: Location, message: str = "it fails") -> str:
    return text.write(replace(EMPTY, findings=(Finding("skew/removed-api", Level.ERROR, message, location),)))


def test_the_look(tmp_path: Path) -> None:
    pages.page("rbac/hook-account").failing.write(tmp_path)
    write(tmp_path, chart({"templates/a.yaml": '{{ fail "set host" }}'}, "other/api"))

    result = run(tmp_path / "other", "check", "..", "--kube-version", "1.34.3", env={"FORCE_COLOR": "1"})

    assert click.unstyle(result.stdout) == dedent("""\
        error[rbac/hook-account]: the pre-install hook Job migrate runs as ServiceAccount migrator, which does not \
exist yet
          --> ../templates/migrate.yaml:10:27
           |
        10 |       serviceAccountName: migrator
           |                           ^^^^^^^^ no Pod can be created, so the install times out
           |
          ::: ../templates/account.yaml:2:7
           |
         2 | kind: ServiceAccount
           |       -------------- Helm creates it only after the pre-install hooks
           |
           = fails with: error looking up service account default/migrator
           = help: give the hook an account that is a pre-install hook of lower weight, or run it post-install

        not checked: other/api: it asks for values: templates/a.yaml:1: set host
           = help: pass --values or --set, or add a ci/NAME-values.yaml to the chart

        1 error; 1 release checked against Kubernetes 1.34.3; 1 release not checked; upgrades need --base
        """)


@pytest.mark.parametrize(
    ("report", "line"),
    [
        (EMPTY, "no findings; nothing checked against Kubernetes 1.34"),
        (
            replace(EMPTY, libraries=2, manifests=1, unchecked=(Unchecked("a", "b"),)),
            "no findings; 2 libraries, 1 manifest file checked against Kubernetes 1.34; 1 unchecked item",
        ),
        (
            replace(EMPTY, target=replace(EMPTY.target, assumed=True)),
            "no findings; nothing checked against Kubernetes 1.34 (the newest known; set --kube-version)",
        ),
    ],
)
def test_the_closing_line(report: Report, line: str) -> None:
    assert text.write(report).splitlines()[-1] == line


def test_gaps_with_one_reason_share_a_line() -> None:
    gaps = tuple(Unchecked(name, "it is late", "wait") for name in ".bcdefgh")

    assert text.write(replace(EMPTY, unchecked=gaps)).splitlines()[:2] == [
        "not checked: shop, b, c and 5 more: it is late",
        "   = help: wait",
    ]


def test_the_underline_fits_wide_characters_and_tabs() -> None:
    lines = about(Location("a.yaml", column=6, end_column=8, snippet="\t名前: 値段")).splitlines()

    assert lines[3:5] == [" 1 |  名前: 値段", "   |        ^^^^"]


def test_a_long_line_is_cut_around_the_mark() -> None:
    _, _, _, line, underline, *_ = about(
        Location("a.json", column=501, end_column=505, snippet="a" * 500 + "HERE" + "z" * 500)
    ).splitlines()

    assert len(line) < 160
    assert line.index("HERE") == underline.index("^^^^")


def test_text_from_the_input_cannot_steer_a_terminal_or_a_ci_runner() -> None:
    hostile = "a\x1b[2J\r\n::error::b\u202e ##[error]c"

    written = about(Location(hostile, snippet=hostile, label=hostile), hostile)

    assert not {"\x1b", "\r", "\u202e"} & set(written)
    assert "\n::error" not in written
    assert "##[" not in written
