"""A team accepts today's unchecked items, and `--fail-on-unchecked` fails on a new one."""

import json

import pytest

from tests.support import cli

BASELINE = ".chartlint-baseline.json"


def needing_a_download(*names, version="1.0.0"):
    """Charts that cannot be checked offline."""
    dependency = {"name": "db", "version": version, "repository": "https://charts.acme.io"}
    return {path: text for name in names for path, text in cli.chart(at=name, dependencies=[dependency]).items()}


def stored(repo):
    return [item["subject"] for item in json.loads((repo.root / BASELINE).read_text())["unchecked"]]


def new_items(repo, *args):
    report = repo.check("--fail-on-unchecked", *args)
    return report.code, [item.subject for item in report.unchecked]


@pytest.mark.parametrize("old", ["a", "abcdefg"])  # many with one reason share an entry in the report
def test_the_baseline_accepts_todays_items_and_not_a_new_one(repo, old):
    assert repo.write(needing_a_download(*old)).run("baseline", "--offline", "--jobs=1").code == 0
    assert stored(repo) == list(old)

    assert new_items(repo) == (0, [])
    assert new_items(repo.write(needing_a_download(*old, version="2.0.0"))) == (0, [])
    assert new_items(repo, "--no-baseline")[0] == 1
    assert new_items(repo.write(needing_a_download("new"))) == (1, ["new"])


def test_only_new_accepts_the_items_of_the_base(repo):
    cli.commit(repo.root, needing_a_download("old"))
    assert new_items(repo, "--base=HEAD", "--only-new") == (0, [])
    assert new_items(repo.write(needing_a_download("new")), "--base=HEAD", "--only-new") == (1, ["new"])


def test_an_item_leaves_the_baseline_only_when_a_run_shows_that_it_is_closed(repo):
    repo.write(needing_a_download("a", "b")).run("baseline", "--offline", "--jobs=1")
    repo.write(cli.chart(at="a") | needing_a_download("c"))

    repo.run("baseline", "--prune", "--offline", "--jobs=1", "b")
    assert stored(repo) == ["a", "b"]
    repo.run("baseline", "--prune", "--offline", "--jobs=1")
    assert stored(repo) == ["b"]


def test_a_later_release_may_give_the_reason_in_other_words(repo, monkeypatch):
    repo.write(needing_a_download("a")).run("baseline", "--offline")
    baseline = json.loads((repo.root / BASELINE).read_text())
    baseline["unchecked"][0]["reason"] = "other words"
    repo.write({BASELINE: json.dumps(baseline)})

    assert new_items(repo) == (1, ["a"])
    monkeypatch.setattr("chartlint.engine.baseline.__version__", "a later one")
    assert new_items(repo) == (0, [])


def test_an_invalid_item_in_the_baseline_is_named_by_its_line(repo):
    text = '{"version": 1, "findings": [],\n"unchecked": [{"subject": "a", "reason": "b", "kind": "odd"}]}'
    result = repo.write(needing_a_download("a") | {BASELINE: text}).run("check", "--offline")
    assert result.code == 2
    assert result.stderr.startswith(f"{BASELINE}:2: unchecked[0].kind must be one of offline, ")
