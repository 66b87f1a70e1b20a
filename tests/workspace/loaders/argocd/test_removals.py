"""A change that takes an Application away, or moves it."""

import pytest

from chartlint.argocd.application import FINALIZER
from tests.support import cli
from tests.support.argocd import HERE, URL, application, application_set, repository, source, web_chart
from tests.support.declared import PVC
from tests.support.diffs import diff

DATABASE = cli.chart({"templates/pvc.yaml": PVC}, "db")
EDGE = {"name": "edge", "namespace": "shop"}


def one_for(destination):
    return {"set.yaml": application_set([{"list": {"elements": [{}]}}], "db", source("db"), destination=destination)}


def deletions(root, before, after, *args):
    repository(root, {**DATABASE, **web_chart(), "web.yaml": application("web", source("web")), **before})
    cli.write(root, after)
    return [finding.message for finding in cli.check(root, "--base", "HEAD", *args).of("upgrade/data-deleted")]


@pytest.mark.parametrize("entries", [{"files": [{"path": "env/*/a.yaml"}]}, {"directories": [{"path": "env/*"}]}])
def test_the_hook_sees_that_a_generator_loses_an_input(tmp_path, entries):
    generators = [{"git": {"repoURL": URL, **entries}}]
    before = {"set.yaml": application_set(generators, "{{path.basename}}", source("db")), "env/old/a.yaml": "a: b"}

    (message,) = deletions(tmp_path, before, {"env/old/a.yaml": None}, "--changed", "env/old/a.yaml")

    assert message.startswith("Application argocd/old is removed, and prunes PersistentVolumeClaim data")


def test_a_cluster_that_has_only_charts_is_compared(tmp_path):
    (message,) = deletions(tmp_path, one_for(EDGE), {"db/templates/pvc.yaml": ""})

    assert message.startswith("the upgrade deletes PersistentVolumeClaim data")


def test_the_last_application_of_a_cluster(tmp_path):
    (message,) = deletions(tmp_path, one_for(EDGE), {"set.yaml": None})

    assert message.startswith("Application argocd/db is removed, and prunes PersistentVolumeClaim data")


@pytest.mark.parametrize(("old", "new"), [(HERE, EDGE), (EDGE, HERE)])
def test_a_new_destination_leaves_the_objects_behind(tmp_path, old, new):
    assert deletions(tmp_path, one_for(old), one_for(new)) == []


def test_a_root_that_breaks_removes_nothing_elsewhere(tmp_path):
    before = {"root.yaml": application("root", source("apps")), "apps/set.yaml": one_for(EDGE)["set.yaml"]}

    assert deletions(tmp_path, before, {"apps/set.yaml": before["apps/set.yaml"] + "}{"}) == []


def test_the_diff_of_a_chart_that_becomes_plain_manifests(tmp_path):
    repository(tmp_path, {**web_chart(), "app.yaml": application("cart", source("web"))})
    cli.write(tmp_path, {"app.yaml": application("cart", source("plain")), "plain/pvc.yaml": PVC})

    changed = {(obj["kind"], obj["action"]) for change in diff(tmp_path)["changes"] for obj in change["objects"]}

    assert changed >= {("ConfigMap", "removed"), ("PersistentVolumeClaim", "added")}


@pytest.mark.parametrize(("finalizers", "expected"), [("[]", []), (f"[{FINALIZER}]", ["warning"])])
def test_a_renamed_application_is_removed_and_not_upgraded(tmp_path, finalizers, expected):
    def named(name):
        text = application(name, source("db"), syncPolicy={"automated": {"prune": True}})
        return {"app.yaml": text.replace("metadata:", f"metadata:\n  finalizers: {finalizers}")}

    pvc = {"db/templates/pvc.yaml": PVC.replace("name: data", "name: '{{ .Release.Name }}'")}
    repository(tmp_path, DATABASE | pvc | named("old"))
    cli.write(tmp_path, named("new"))

    assert [finding.level for finding in cli.check(tmp_path, "--base", "HEAD").of("upgrade/")] == expected
