"""The formats for CI systems, on findings whose texts are as awkward as a user's can be."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from chartlint.config.config import Config
from chartlint.model.finding import Finding, Level, Report, Suppression, SuppressionKind
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked
from chartlint.report.formats import written
from tests.support.runner import commands_in

AWKWARD = "100%0A | <b>`x`</b> *y* [z](https://a.example) @team #1 \\"
LOCATION = Location("a,b: c.yaml", line=3, column=5, end_column=9)
ERROR = Finding("skew/removed-api", Level.ERROR, AWKWARD, LOCATION, help="one\n::error::two\x1b")
NOTE = Finding("keep/no-effect", Level.NOTE, "it does nothing", Location("a.yaml", line=7))
REPORT = Report(Path("/"), Config().targets()[0], (NOTE, ERROR), (Unchecked("db", "it is not available", "get it"),))


def text_of(form, fail_on=Level.ERROR, **changes):
    return written(replace(REPORT, **changes), form, [], fail_on)


def test_annotations_come_worst_first_and_each_is_one_command():
    error, not_checked, note = commands_in(text_of("github"))
    assert not_checked == ("notice", {"title": "Not checked by chartlint"}, "db: it is not available (get it)")
    where = {"file": "a,b: c.yaml", "line": "3", "endLine": "3", "col": "5", "endColumn": "8"}
    assert error == ("error", where | {"title": ERROR.rule}, f"{AWKWARD}\nHelp: one\ufffd::error::two\ufffd")
    assert note[0] == "notice"


def test_annotations_say_how_many_github_will_not_show():
    assert "only this log has 2 more places" in text_of("github", findings=(ERROR,) * 12)


def test_code_quality_items_differ_and_outlast_a_move():
    items = json.loads(text_of("gitlab", findings=(ERROR, ERROR, NOTE)))
    assert [item["severity"] for item in items] == ["critical", "critical", "minor", "info"]
    assert items[0]["location"] == {"path": "a,b: c.yaml", "lines": {"begin": 3}}
    assert len({item["fingerprint"] for item in items}) == 4
    moved = json.loads(text_of("gitlab", findings=(replace(NOTE, location=Location("a.yaml", line=70)),)))
    assert moved[0]["fingerprint"] == items[2]["fingerprint"]


def test_code_quality_keeps_what_the_base_has_but_not_what_was_accepted():
    suppressed = (
        replace(NOTE, suppression=Suppression(SuppressionKind.BASE)),
        replace(ERROR, suppression=Suppression(SuppressionKind.BASELINE)),
    )
    items = json.loads(text_of("gitlab", findings=(), unchecked=(), suppressed=suppressed))
    assert [item["check_name"] for item in items] == [NOTE.rule]


def test_junit_fails_as_the_exit_code_does():
    suites = [ElementTree.fromstring(text_of("junit", level))[0] for level in (None, Level.ERROR, Level.NOTE)]
    assert [(suite.get("tests"), suite.get("failures"), suite.get("skipped")) for suite in suites] == [
        ("4", failures, "1") for failures in "012"
    ]
    twice = ElementTree.fromstring(text_of("junit", findings=(ERROR, ERROR)))
    assert [case.get("name") for case in twice.iterfind("*/testcase[failure]")] == [AWKWARD, f"{AWKWARD} (2)"]


def test_markdown_shows_texts_as_they_are():
    html = MarkdownIt("commonmark").enable("table").render(text_of("markdown"))
    page = ElementTree.fromstring(f"<p>{html.replace('<br>', '<br/>')}</p>")
    _level, where, what = page.find("table/tbody/tr")
    assert "".join(where.itertext()) == "a,b: c.yaml:3"
    assert "".join(what.itertext()).startswith(f"{AWKWARD}Help: one")
    assert {element.tag for element in what} == {"code", "br"}


def test_markdown_stays_within_what_github_shows():
    many = (replace(ERROR, message="é" * 900),) * 600
    text = text_of("markdown", findings=many, fixed=many)
    assert len(text.encode()) < 2**20
    assert text.count("more do not fit here") == 2
