"""A team accepts today's gaps, and `--fail-on-unchecked` fails on a new one."""

import json

import pytest

from tests.support import cli

BASELINE = ".chartlint-baseline.json"


def needy(*names, version="1.0.0"):
    """Charts that cannot be checked offline."""
    dependency = {"name": "db", "version": version, "repository": "https://charts.acme.io"}
    return {path: text for name in names for path, text in cli.chart(at=name, dependencies=[dependency]).items()}


def stored(repo):
    return [gap["subject"] for gap in json.loads((repo.root / BASELINE).read_text())["unchecked"]]


def new_gaps(repo, *args):
    report = repo.check("--fail-on-unchecked", *args)
    return report.code, [gap.subject for gap in report.unchecked]


@pytest.mark.parametrize("old", ["a", "abcdefg"])  # many with one reason share an entry in the report
def test_the_baseline_accepts_todays_gaps_and_not_a_new_one(repo, old):
    assert repo.write(needy(*old)).run("baseline", "--offline", "--jobs=1").code == 0
    assert stored(repo) == list(old)

    assert new_gaps(repo) == (0, [])
    assert new_gaps(repo.write(needy(*old, version="2.0.0"))) == (0, [])
    assert new_gaps(repo, "--no-baseline")[0] == 1
    assert new_gaps(repo.write(needy("new"))) == (1, ["new"])


def test_only_new_accepts_the_gaps_of_the_base(repo):
    cli.commit(repo.root, needy("old"))
    assert new_gaps(repo, "--base=HEAD", "--only-new") == (0, [])
    assert new_gaps(repo.write(needy("new")), "--base=HEAD", "--only-new") == (1, ["new"])


def test_a_gap_leaves_the_baseline_only_when_a_run_shows_that_it_is_closed(repo):
    repo.write(needy("a", "b")).run("baseline", "--offline", "--jobs=1")
    repo.write(cli.chart(at="a") | needy("c"))

    repo.run("baseline", "--prune", "--offline", "--jobs=1", "b")
    assert stored(repo) == ["a", "b"]
    repo.run("baseline", "--prune", "--offline", "--jobs=1")
    assert stored(repo) == ["b"]


def test_a_later_release_may_give_the_reason_in_other_words(repo, monkeypatch):
    repo.write(needy("a")).run("baseline", "--offline")
    baseline = json.loads((repo.root / BASELINE).read_text())
    baseline["unchecked"][0]["reason"] = "other words"
    repo.write({BASELINE: json.dumps(baseline)})

    assert new_gaps(repo) == (1, ["a"])
    monkeypatch.setattr("chartlint.engine.baseline.__version__", "a later one")
    assert new_gaps(repo) == (0, [])


def test_a_faulty_gap_in_the_baseline_is_named_by_its_line(repo):
    text = '{"version": 1, "findings": [],\n"unchecked": [{"subject": "a", "reason": "b", "kind": "odd"}]}'
    result = repo.write(needy("a") | {BASELINE: text}).run("check", "--offline")
    assert result.code == 2
    assert result.stderr.startswith(f"{BASELINE}:2: unchecked[0].kind must be one of offline, ")
