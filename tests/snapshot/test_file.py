"""The snapshot's file. `v1.json` is never edited: every release has to read it."""

import json
import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlint.live.informer import live_resource
from chartlint.model.cluster import Answer
from chartlint.model.data import leaves
from chartlint.model.errors import ChartlintError
from chartlint.snapshot.file import SnapshotFile, lines_of, read
from chartlint.snapshot.snapshot import StoredRelease
from tests.support import cli, crds
from tests.support.changes import deployment

V1 = Path(__file__).with_name("v1.json").read_text()


def test_format_1_is_read():
    snapshot = SnapshotFile("v1.json", V1).snapshot

    assert (snapshot.taken, snapshot.kubernetes, snapshot.flux) == (date(2026, 3, 31), "v1.31.4-eks-2d5f260", "2.4.0")
    assert snapshot.release("shop", "cart") == StoredRelease("shop", "cart", 8, "failed", "cart", "1.4.2")
    assert list(snapshot.find("Secret", "shop", "database").resource.body["data"]) == ["password", "user"]
    assert snapshot.find("Secret", "shop", "other").exists is Answer.NO
    assert snapshot.find("Secret", "billing", "other").exists is Answer.UNKNOWN
    assert snapshot.find("ConfigMap", "shop", "other").exists is Answer.UNKNOWN
    served = map(snapshot.serves, ("example.com/v1", "example.com/v2", "metrics.k8s.io/v1beta1"))
    assert list(served) == [Answer.YES, Answer.NO, Answer.UNKNOWN]


def test_format_1_gives_its_findings(tmp_path):
    templates = {"templates/all.yaml": f"{deployment(name='cart')}---\n{crds.resource(spec={'size': 'big'})}"}
    cli.write(tmp_path, cli.chart(templates, at="web") | {"v1.json": V1})

    report = cli.check(tmp_path, "--snapshot", "v1.json", "-n", "shop", "--release-name", "web")

    assert [(found.rule, found.level, found.related[0].file, found.related[0].line) for found in report.findings] == [
        ("upgrade/two-owners", "error", "v1.json", 33),
        ("skew/custom-resource", "error", "v1.json", 32),
    ]
    assert "belongs to the release shop/cart" in report.findings[0].message
    assert report.summary.manifests == 0
    old, gaps = (entry.reason for entry in report.unchecked if entry.subject == "the snapshot v1.json")
    assert old.startswith("it is old: it was taken on 2026-03-31")
    assert gaps == "some of the cluster could not be read, and stays unknown"


def test_the_writer_gives_format_1_whatever_the_order():
    snapshot = SnapshotFile("v1.json", V1).snapshot
    backwards = {key: getattr(snapshot, key)[::-1] for key in ("apis", "listed", "unread")}
    objects = list(map(live_resource, json.loads(V1)["objects"]))[::-1]

    assert "".join(lines_of(replace(snapshot, objects=objects, **backwards))) == V1


@pytest.mark.parametrize(("today", "entries"), [(date(2026, 4, 30), 1), (date(2026, 5, 1), 2)])
def test_it_is_old_after_30_days(today, entries):
    assert len(list(SnapshotFile("v1.json", V1).snapshot.unchecked("v1.json", today))) == entries


@pytest.mark.parametrize(
    "data",
    [
        V1.replace("\n", "\r\n").encode(),
        V1.encode("utf-8-sig"),
        V1.encode("utf-16"),
        json.dumps(json.loads(V1), indent="\t", sort_keys=True).encode(),
        json.dumps(json.loads(V1)).encode(),
        V1.replace('"flux"', '"later": [{"a": 1}],\n"flux"').replace('"plural"', '"later":1,"plural"').encode(),
    ],
    ids=["crlf", "bom", "utf-16", "formatted", "one-line", "new-keys"],
)
def test_other_forms_are_read_with_their_lines(tmp_path, data):
    file = read(cli.write(tmp_path, {"s.json": data}) / "s.json", "s.json")

    location = file.location(file.snapshot.find("Secret", "shop", "database").resource.origin.prefix)

    rest = "\n".join(file.text.split("\n")[location.line - 1 :])[location.column - 1 :]
    assert json.JSONDecoder().raw_decode(rest)[0]["keys"] == ["password", "user"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (
            V1.replace('"version": 1', '"version": 2'),
            "3: its format version is 2, and this chartlint reads up to 1; upg",
        ),
        (V1.replace('"version": 1', '"version": true'), "3: version must be the number 1"),
        ("", "1: it is empty"),
        ("[]", "1: it is not a snapshot"),
        ('{"kind": "List"}', "1: it is not a snapshot"),
        ("kind: List\n", "1: it is not valid JSON at column 1"),
        ("version https://git-lfs.github.com/spec/v1\n", "1: it is a Git LFS pointer"),
        ("[" * 100_000, "1: it is nested too deeply"),
        (V1[: V1.index("database")], "31: it ends too early"),
        (V1[: V1.index('  "objects"')], "29: it ends too early"),
        (V1.replace('  "taken"', '<<<<<<< HEAD\n  "taken"'), "4: it has a merge conflict"),
        (V1.replace("2026-03-31", "31/03/2026"), "4: taken must be a date such as 2026-03-31"),
        (V1.replace("v1.31.4-eks-2d5f260", "latest"), "5: kubernetes must be a version"),
        (V1.replace('"listed"', '"lsited"'), "1: listed must be a list"),
        (V1.replace('["shop"]', '"shop"'), "22: listed[1].namespaces must be a list of texts"),
        (V1.replace('"revision":8', '"revision":"8"'), "27: releases[0].revision must be a whole number"),
        (V1.replace(',"name":"database"', ""), "31: objects[1].metadata.name must be a text"),
        (V1.replace('"team":"shop"', '"team":1'), "30: objects[0].metadata.labels must be a map of texts"),
    ],
    ids=lambda value: value[:40],
)
def test_a_damaged_or_newer_file_is_rejected_with_its_line(text, error):
    with pytest.raises(ChartlintError, match=f"^s.json:{re.escape(error)}"):
        _ = SnapshotFile("s.json", text).snapshot


@settings(max_examples=150)
@given(st.data(), st.sampled_from([None, True, 1.5, "", "x", [], [1], {}, {"a": []}]))
def test_any_value_in_any_field_is_read_or_rejected(data, value):
    document = parent = json.loads(V1)
    path = data.draw(st.sampled_from([path for path, _ in leaves(document)]))
    *above, key = path[: data.draw(st.integers(1, len(path)))]
    for step in above:
        parent = parent[step]
    parent[key] = value

    try:
        snapshot = SnapshotFile("s.json", json.dumps(document, indent=1)).snapshot
    except ChartlintError as error:
        assert re.match(r"s\.json:\d+: ", str(error))
    else:
        assert snapshot.find("Secret", "billing", "other").exists is not Answer.YES


def test_a_damaged_file_ends_a_check_even_if_the_version_is_given(tmp_path):
    cli.write(tmp_path, cli.chart({"templates/a.yaml": deployment()}, at="web") | {"s.json": V1[:200]})

    result = cli.run(tmp_path, "check", "--offline", "--snapshot", "s.json", "--kube-version", "1.34")

    assert (result.code, result.stderr) == (2, "error: s.json:9: it ends too early; run `chartlint snapshot` again\n")
