"""The comparison of two objects, and how it is written."""

import copy
import random
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from chartlint.analysis.matching import Identity
from chartlint.diff.noise import NoiseFilter
from chartlint.diff.release import with_objects
from chartlint.diff.state import Pair, State
from chartlint.documents.reader import read_all
from chartlint.model.data import dig, leaves
from chartlint.model.diff import Action, Diff, Effect, Highlight, ReleaseChange, Topic
from chartlint.model.resource import Origin, Resource
from chartlint.report.diff import markdown, text
from chartlint.report.shortening import shortened
from tests.support.manual import ROOT


def compared(old, new, kind="Pod", api_version="v1", name="web", noise_filter=None):
    states = [State(Resource({"apiVersion": api_version, "kind": kind, **body}, Origin("a"))) for body in (old, new)]
    pair = Pair(Identity("", kind, "", name), *states, Effect.APPLIED)
    return with_objects(
        ReleaseChange("", name, Action.CHANGED), [pair], frozenset(), lambda at: [None] * len(at), noise_filter
    )


def named(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (named("a", "c"), named("a", "b", "c"), [("spec[b]", None, {"name": "b"})]),
        (named("a", "b"), named("b", "a"), [("spec (order)", ["a", "b"], ["b", "a"])]),
        (named("a", "a"), named("a"), [("spec[1]", {"name": "a"}, None)]),
        ([{"port": 1, "x": 1}, {"port": 2}], [{"port": 1, "x": 2}, {"port": 2}], [("spec[1].x", 1, 2)]),
        (["-a", "-c"], ["-a", "-b", "-c"], [("spec[1]", None, "-b")]),
        ({"a": 1}, {"a": True}, [("spec.a", 1, True)]),
        ({"a": "1"}, {"a": ["1"]}, [("spec.a", "1", ["1"])]),
        ({"a": None}, {}, []),
        ({}, {"resources": {}, "dnsPolicy": "ClusterFirst"}, []),
        ({"limits": {"cpu": "1000m"}}, {"limits": {"cpu": 1}}, []),
        ({}, {"namespaceSelector": {}}, [("spec.namespaceSelector", None, {})]),
        ({}, {"from": {"namespaceSelector": {}}}, [("spec.from", None, {"namespaceSelector": {}})]),
        ({}, {"labels": {"a": ""}}, [("spec.labels.a", None, "")]),
    ],
)
def test_fields(old, new, expected):
    change = compared({"spec": old}, {"spec": new})
    assert [(field.path, field.old, field.new) for obj in change.objects for field in obj.fields] == expected


def test_a_version_label_matters_where_it_cannot_change():
    def spec(version):
        metadata = {"metadata": {"name": "data", "labels": {"chart": version}}}
        return {"spec": {"template": metadata, "volumeClaimTemplates": [metadata]}}

    change = compared(spec("a-1"), spec("a-2"), "StatefulSet", "apps/v1", noise_filter=NoiseFilter([("1", "2")]))
    assert [field.path for field in change.objects[0].fields] == [
        "spec.volumeClaimTemplates[data].metadata.labels.chart"
    ]
    assert [entry.path for entry in change.left_out] == ["spec.template.metadata.labels.chart"]


def test_a_secret_shows_its_keys():
    old, new = {"data": {"same": "YQ==", "edited": "YQ==", "gone": ""}}, {"stringData": {"same": "a", "edited": "b"}}
    change = compared(old, new, "Secret")
    assert [highlight.text for highlight in change.highlights] == [
        "Secret web: edited changed",
        "Secret web: gone removed",
    ]
    assert [(field.old, field.new) for field in change.objects[0].fields] == [("***", "***"), ("***", None)]


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected"),
    [
        (
            "HTTPRoute",
            {"spec": {"hostnames": ["a.io"], "parentRefs": named("internal")}},
            {"spec": {"hostnames": ["a.io"], "parentRefs": named("external")}},
            ["a.io (Gateway internal)", "a.io (Gateway external)"],
        ),
        (
            "ClusterRoleBinding",
            {"roleRef": {"kind": "ClusterRole", "name": "admin"}},
            {"roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": [{"kind": "Group", "name": "dev"}]},
            ["Group dev gets ClusterRole admin in all namespaces"],
        ),
        (
            "Role",
            {"rules": [{"apiGroups": [""], "resources": ["*"], "verbs": ["get"]}]},
            {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]},
            [],
        ),
        ("Pod", {"spec": {}}, {"spec": {"hostPID": True}}, ["Pod gets hostPID"]),
        (
            "Pod",
            {"image": f"a:1@sha256:{'0' * 64}"},
            {"image": f"a:1@sha256:{'1' * 64}"},
            ["a:1 sha256:00000000… → sha256:11111111…"],
        ),
    ],
)
def test_highlights(kind, old, new, expected):
    assert [highlight.text for highlight in compared(old, new, kind).highlights] == expected


def test_markdown_names_the_fields_that_it_folds():
    def crd(description, **more):
        schema = {"openAPIV3Schema": {"properties": {"size": {"description": description, **more}}}}
        return {"spec": {"versions": [{"name": "v1", "schema": schema}]}}

    change = compared(crd("old", maximum=1), crd("new", maximum=2), "CustomResourceDefinition")

    lines = markdown.write(Diff("main", (change,), ())).replace("\\", "").splitlines()
    assert lines[0].endswith("Left out: 1 CRD description.")
    assert "- **changed** CustomResourceDefinition web: versions[v1].schema.size.maximum 1 → 2" in lines


def test_what_a_long_list_cuts_is_in_the_details():
    old, new = ({"spec": [{"name": name, "image": f"{name}:{tag}"} for name in "abcdefg"]} for tag in (1, 2))

    lines = text.write(Diff("main", (compared(old, new),), ())).splitlines()

    assert lines[5:7] == ["  image  e 1 → 2", "  image  and 2 more"]
    assert [line for line in lines if line.startswith("+")] == ["+   f:2", "+   g:2"]


def test_a_field_of_any_type_is_compared():
    generator = random.Random(0)
    for document in read_all((ROOT / "benchmarks/sound-objects.yaml").read_text()):
        sound = document.value
        paths = sorted({path[:end] for path, _ in leaves(sound) for end in range(1, len(path) + 1)}, key=str)
        for *parents, key in generator.sample(paths, min(len(paths), 6)):
            damaged = copy.deepcopy(sound)
            dig(damaged, *parents)[key] = generator.choice([12345, "other", [[7]], {"a": [None]}])
            for old, new in ((sound, damaged), (damaged, sound)):
                change = compared(old, new, sound["kind"])
                is_identity = (*parents, key) == ("metadata", "namespace")
                assert change.objects or is_identity, (sound["kind"], parents, key)
                assert markdown.write(Diff("main", (change,), ())).startswith("**chartlint diff:**")


def test_a_value_stays_text():
    value = "```\n</details>\n# <b>a</b> @b\n\x1b[31m::error::c"
    found = Diff("<i>", (compared({"image": "a"}, {"image": value, value: 1}, name=value),), ())

    page = MarkdownIt().render(markdown.write(found, verbose=True))

    assert [page.count(tag) for tag in ("<b>", "<i>", "<h1>", "<pre>", "</details>")] == [0, 0, 0, 1, 1]
    assert "\x1b" not in text.write(found)
    assert "\x1b[32m+   1" in text.write(found, colour=True)


def test_a_report_is_shortened_by_whole_folds_and_then_by_lines():
    def fold(size):
        return f"<details><summary>{size}</summary>\n\n```diff\n+ {'é' * size}\n```\n\n</details>"

    report = "\n\n".join(["verdict", fold(500), fold(10), *["a line"] * 20]) + "\n"

    assert shortened(report, 2000, "cut") == report
    assert shortened(report, 1000, "cut") == report.replace(fold(500), "") + "\ncut\n"
    assert shortened(report, 30, "cut").split() == ["verdict", "a", "line", "cut"]


@pytest.mark.parametrize(
    ("old", "new", "is_noise"),
    [
        ({}, {"nodeSelector": {"gpu": ""}}, False),
        ({}, {"template": {"metadata": {"labels": {"a": ""}}}}, False),
        ({"initContainers": named("a")}, {"initContainers": [{"name": "a", "restartPolicy": "Always"}]}, False),
        ({"webhooks": named("a")}, {"webhooks": [{"name": "a", "timeoutSeconds": 1}]}, False),
        ({"livenessProbe": {}}, {"livenessProbe": {"terminationGracePeriodSeconds": 30}}, False),
        ({"livenessProbe": {}}, {"livenessProbe": {"timeoutSeconds": 1}}, True),
        ({}, {"restartPolicy": "Always", "nodeSelector": {}}, True),
    ],
)
def test_a_default_depends_on_the_place(old, new, is_noise):
    change = compared({"spec": old}, {"spec": new})
    assert (bool(change.left_out), bool(change.objects)) == (is_noise, not is_noise)


def test_a_highlight_stands_only_for_its_own_field():
    old, new = ({"spec": {"replicas": n, "sentinel": {"replicas": n}, "version": f"{n}.0"}} for n in (1, 2))
    change = compared(old, new, "Redis", "example.com/v1")
    bump = Highlight(Topic.CHART, "redis 1.0.0 → 2.0.0", "1.0.0", "2.0.0")

    shown = text.write(Diff("HEAD", (replace(change, highlights=(bump, *change.highlights)),), ()))

    assert re.findall(r"spec\.[\w.]+", shown) == ["spec.sentinel.replicas", "spec.version"]


def test_a_release_without_highlights_names_its_fields_among_others():
    changes = tuple(compared({"spec": {"a": 1}}, {"spec": {"a": 2}}, name=name) for name in ("one", "two"))
    assert text.write(Diff("HEAD", changes, ())).startswith("one\n  changed  Pod one: a 1 → 2\n")


@pytest.mark.parametrize("write", [text.write, markdown.write])
def test_no_line_is_a_workflow_command(write):
    old, new = ({"data": {"a": f"::error::one\n\t::stop-commands::x\n::1 localhost\n{n}"}} for n in (1, 2))
    shown = write(Diff("HEAD", (compared(old, new, "ConfigMap", name="::error::name"),), ()))
    assert re.findall(r"^\s*(::.*)", shown, re.M) == ["::1 localhost"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("app:hunter2@tcp(db:3306)/app", "app:***@tcp(db:3306)/app"),
        ("postgres://app:a/b@hunter2@db/app", "postgres://***@db/app"),
        ("<user>app</user><password>hunter2</password>", "<user>app</user><password>***</password>"),
        ("port 1\nrequirepass hunter2", "port 1\nrequirepass ***"),
        ("password: |\n  hunter2\nuser: app", "password: |\n  ***\nuser: app"),
        ("password: my hunter2\nuser: app", "password: ***\nuser: app"),
        ("- name: DB_PASSWORD\n  value: hunter2", "- name: DB_PASSWORD\n  value: ***"),
        ("key: cluster\nquery: sum by cluster", "key: ***\nquery: sum by cluster"),
        ("tokens:\n- hunter2", "tokens:\n- ***"),
        ("kind: Secret\ndata:\n  a: aHVudGVyMg==", "kind: Secret\ndata:\n  a: ***"),
        ("oci://registry:5000/app@sha256:abc", "oci://registry:5000/app@sha256:abc"),
        ("postgres://app:$(PASSWORD)@db/app", "postgres://app:$(PASSWORD)@db/app"),
    ],
)
def test_a_secret_within_a_text_is_masked(written, shown):
    assert compared({}, {"data": {"file": written}}, "ConfigMap").objects[0].fields[0].new == shown
