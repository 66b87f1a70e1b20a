import json

import pytest

from chartlint.documents.reader import read_one
from chartlint.helm.remote import index
from chartlint.helm.remote.index import listing_in
from tests.support.chart_servers import run

WEB = {"1.0.0": ["a.tgz", ""]}


def test_the_quick_way_reads_what_the_whole_index_says(charts, monkeypatch):
    text = (charts / "index.yaml").read_text()
    as_json = json.dumps(read_one(text).value)
    expected = {name: listing_in(as_json, name) for name in ("web", "web-extra", "we", "absent")}
    assert [len(listing) for listing in expected.values()] == [5, 1, 0, 0]
    monkeypatch.delattr(index, "_all_entries")
    assert {name: listing_in(text, name) for name in expected} == expected
    assert {name: listing_in(text.replace("\n", "\r\n"), name) for name in expected} == expected


def test_an_index_in_json(charts):
    before = listing_in((charts / "index.yaml").read_text(), "web")
    run("helm", "repo", "index", "--json", charts)
    assert listing_in((charts / "index.yaml").read_text(), "web") == before


@pytest.mark.parametrize(
    "entries",
    [
        "\n    web:\n        - version: 1.0.0\n          urls: [a.tgz]\n    z: []",
        '\n  a: []\n  "web":\n  - {version: 1.0.0, urls: [a.tgz]}',
        "\n  a:\n  - urls: &u [a.tgz]\n  web:\n  - {version: 1.0.0, urls: *u}",
        "\n  a:\n  - description: |\n      web:\n      - x\n  web:\n# note\n  - {version: 1.0.0, urls: [a.tgz]}",
        "\n  web:\n  - null\n  - {version: 2.0.0}\n  - {version: 1.0.0, urls: [a.tgz]}",
        " {web: [{version: 1.0.0, urls: [a.tgz]}]}",
    ],
)
def test_other_layouts(entries):
    assert listing_in(f"apiVersion: v1\nentries:{entries}\ngenerated: now\n", "web") == WEB


def test_a_key_outside_the_entries_is_not_a_chart():
    assert listing_in("apiVersion: v1\nentries:\n  a: []\nb:\n  web:\n  - {version: 1.0.0, urls: [a]}", "web") == {}


@pytest.mark.parametrize("text", ["", "<html>apiVersion</html>", "a: [", "[]", "apiVersion: v1\nentries: [1]"])
def test_what_is_no_index(text):
    assert listing_in(text, "web") is None
