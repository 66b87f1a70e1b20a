"""CRDs and custom resources in charts and plain manifests."""

import json

import pytest

from tests.support import cli
from tests.support.crds import SPEC, crd, hook, resource, text

WIDER = SPEC | {"zone": {"type": "string"}}


@pytest.fixture
def check(tmp_path):
    def run(files, *arguments, before=None, beside=None):
        if before:
            cli.commit(tmp_path, cli.chart(before, at="web"))
            arguments += ("--base", "HEAD")
        cli.write(tmp_path, cli.chart(dict.fromkeys(before or ()) | files, at="web") | (beside or {}))
        return cli.check(tmp_path, *arguments)

    return run


@pytest.mark.parametrize(
    ("arguments", "levels"),
    [
        ([], {"type": "error", "unknown": "warning", "null": "warning"}),
        (["--helm-version", "3.19"], {"type": "error", "unknown": "warning"}),
        (["--helm-version", "4.2"], {"type": "error", "unknown": "error", "null": "error"}),
    ],
)
def test_the_level_follows_the_helm_that_deploys(check, arguments, levels):
    specs = {"type": {"size": "3"}, "unknown": {"zone": "a"}, "null": {"size": None}, "sound": {"size": 3}}
    files = {f"templates/{name}.yaml": resource(spec=spec, name=name) for name, spec in specs.items()}
    report = check({"crds/topics.yaml": crd(), **files}, *arguments)
    assert {(each.at, each.level) for each in report.of("skew/")} == {
        (f"web/templates/{name}.yaml:4", level) for name, level in levels.items()
    }


def test_on_an_old_cluster_helm_refuses_an_unknown_field_of_a_published_crd(check):
    closed = {"type": "object", "properties": SPEC}
    schema = {"closed": closed, "nullable": closed | {"nullable": True}}
    specs = {"closed": {"closed": {"a": 1}}, "nullable": {"nullable": {"a": 1}}, "null": {"a": None}}
    files = {f"templates/{name}.yaml": resource(spec=spec, name=name) for name, spec in specs.items()}
    files |= {"crds/own.yaml": crd(kind="Own"), "templates/own.yaml": resource(spec={"a": 1}, kind="Own")}

    report = check(files, "--kube-version", "1.24", "--helm-version", "3.19", beside={"crd.yaml": crd(spec=schema)})

    assert {each.file.removeprefix("web/templates/"): each.level for each in report.of("skew/")} == {
        "closed.yaml": "error",
        "nullable.yaml": "warning",
        "null.yaml": "warning",
        "own.yaml": "warning",
    }


def test_a_crd_of_the_repository_judges_charts_and_manifests(check):
    beside = {"crd.yaml": crd("v1", "v2!"), "old.yaml": resource("v2"), "open.yaml": resource(spec={"size": "${N}"})}
    report = check({"templates/topic.yaml": resource(spec={"mode": "slow"})}, beside=beside)
    assert sorted(report.brief) == [
        ("skew/custom-resource", "error", "old.yaml:1"),
        ("skew/custom-resource", "error", "web/templates/topic.yaml:4"),
    ]
    assert {finding.related[0].at for finding in report.findings} == {"crd.yaml:4"}
    assert report.unchecked == []


def test_only_what_every_copy_refuses(check):
    files = {"crds/topics.yaml": crd(), "templates/topic.yaml": resource(spec={"zone": "a", "size": "3"})}
    report = check(files, "--helm-version", "4.2", beside={"newer.yaml": crd(spec=WIDER)})
    assert "spec.size must be an integer" in report.only("skew/").message


@pytest.mark.parametrize(("group", "level"), [("example.com", "warning"), ("other.example.com", "error")])
def test_a_webhook_may_fill_a_field_in(check, group, level):
    webhook = text("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "fill", None)
    rule = f"{{apiGroups: [{group}], apiVersions: [v1], resources: [topics], operations: [CREATE]}}"
    webhook = webhook.replace("spec: null", f"webhooks: [{{rules: [{rule}]}}]")
    files = {"crds/topics.yaml": crd(required=["size"]), "templates/a.yaml": resource(), "templates/b.yaml": webhook}
    assert check(files).only("skew/custom-resource").level == level


def test_a_schema_that_does_not_prune_is_unchecked(check):
    old = crd().replace("apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1")
    report = check({"crds/a.yaml": old, "templates/b.yaml": resource(spec={"zone": "a"})}, "--kube-version", "1.19")
    assert not report.of("skew/custom-resource")
    assert [each.subject for each in report.unchecked] == ["example.com/v1 Topic"]


def test_malformed_crds_crash_nothing(check):
    names = {"group": "example.com", "names": {"kind": "Topic"}}
    specs = [None, [], names, names | {"versions": [None, 3, {"name": []}, {"name": "v1", "schema": "x"}]}]
    head = ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "topics.example.com")
    crds = "---\n".join(text(*head, spec) for spec in specs)
    report = check({"crds/a.yaml": crds, "templates/b.yaml": resource()}, before={"crds/a.yaml": crd()})
    assert not [each for each in report.of("skew/") if each.level == "error"]


@pytest.mark.parametrize(
    ("definition", "user", "levels"),
    [
        ({}, hook("test"), []),
        (hook("pre-install", 1), hook("pre-install", 2), []),
        (hook("pre-install", 2), hook("pre-install", 1), ["error"]),
    ],
)
def test_hooks_are_mapped_in_their_turn(check, definition, user, levels):
    report = check({"templates/a.yaml": crd(annotations=definition), "templates/b.yaml": resource(annotations=user)})
    assert [each.level for each in report.of("skew/crd-too-late")] == levels


def test_a_templated_crd_of_a_subchart_is_too_late_unless_the_cluster_has_it(check):
    files = {**cli.chart({"templates/crd.yaml": crd()}, at="charts/crds"), "templates/topic.yaml": resource()}
    assert check(files).only("skew/").related[0].at == "web/charts/crds/templates/crd.yaml:2"
    assert not check(files, beside={"crd.yaml": crd()}).of("skew/crd-too-late")


def test_a_resource_behind_a_guard_waits_for_the_next_upgrade(check):
    guarded = f'{{{{ if .Capabilities.APIVersions.Has "example.com/v1" }}}}\n{resource()}{{{{ end }}}}'
    assert check({"templates/crd.yaml": crd(), "templates/topic.yaml": guarded}).of("skew/") == []


@pytest.mark.parametrize(("version", "level"), [("v1", "warning"), ("v2", "error")])
def test_an_upgrade_can_use_only_the_versions_that_are_installed(check, version, level):
    files = {"templates/crd.yaml": crd("v1", "v2"), "templates/topic.yaml": resource(version)}
    assert check(files, before={"templates/crd.yaml": crd()}).only("skew/crd-too-late").level == level


def test_a_change_to_the_crds_folder_that_nothing_uses_is_a_note(check):
    described = json.loads(json.dumps(SPEC).replace('"type"', '"description": "new", "type"'))
    before = {"crds/a.yaml": crd(), "crds/b.yaml": crd(kind="Queue")}
    report = check({"crds/a.yaml": crd(spec=WIDER), "crds/b.yaml": crd(kind="Queue", spec=described)}, before=before)
    assert [(each.level, each.at) for each in report.of("skew/")] == [("note", "web/crds/a.yaml:3")]


def test_a_plain_object_meets_the_old_crd_too(check):
    report = check({"crds/a.yaml": crd("v1", "v2")}, before={"crds/a.yaml": crd()}, beside={"b.yaml": resource("v2")})
    assert (report.only("skew/crd-not-upgraded").level, report.only("skew/crd-not-upgraded").at) == (
        "error",
        "b.yaml:1",
    )


def test_a_job_may_apply_the_crds_in_time_for_a_field(check):
    job = text("batch/v1", "Job", "crds", {}, annotations=hook("pre-upgrade"))
    files = {"crds/a.yaml": crd(spec=WIDER), "templates/b.yaml": resource(spec={"zone": "a"}), "templates/c.yaml": job}
    report = check(files, "--helm-version", "4.2", before={"crds/a.yaml": crd()})
    assert report.only("skew/crd-not-upgraded").level == "warning"


@pytest.mark.parametrize(
    ("directory", "after", "levels"),
    [("templates", ["v2"], ["warning"]), ("templates", ["v2", "v1!"], []), ("crds", ["v3"], [])],
)
def test_dropping_a_version_that_is_not_sure_to_be_refused(check, directory, after, levels):
    report = check({f"{directory}/crd.yaml": crd(*after)}, before={f"{directory}/crd.yaml": crd("v2", "v1")})
    assert [each.level for each in report.of("skew/crd-stored-version")] == levels


def test_a_plain_crd_is_compared_with_the_same_file(tmp_path):
    cli.commit(tmp_path, {"live.yaml": crd("v1"), "archive/old.yaml": crd("v0")})
    report = cli.check(cli.write(tmp_path, {"live.yaml": crd("v2")}), "--base", "HEAD")
    assert report.brief == [("skew/crd-stored-version", "error", "live.yaml:4")]


def test_a_loose_file_may_be_only_a_patch(check):
    report = check({"templates/a.yaml": resource()}, beside={"crd.yaml": crd(required=["size"]), "b.yaml": resource()})
    found = {(each.file, each.level) for each in report.of("skew/custom-resource")}
    assert found == {("web/templates/a.yaml", "error"), ("b.yaml", "warning")}


@pytest.mark.parametrize(("tested", "level"), [("v2", "note"), ("v1", "error")])
def test_a_template_that_tests_for_the_new_version_survives_the_upgrade(check, tested, level):
    guarded = f'{{{{ if .Capabilities.APIVersions.Has "example.com/{tested}" }}}}\n{resource("v2")}{{{{ end }}}}'
    files = {"crds/topics.yaml": crd("v1", "v2"), "templates/topic.yaml": guarded}
    assert check(files, before={"crds/topics.yaml": crd()}).only("skew/crd-not-upgraded").level == level


@pytest.mark.parametrize(("version", "levels"), [("v2", ["error"]), ("v1", [])])
def test_a_pre_upgrade_hook_meets_the_old_crd(check, version, levels):
    topic = resource(version, annotations=hook("pre-upgrade"))
    files = {"templates/topics.yaml": crd("v1", "v2"), "templates/topic.yaml": topic}
    report = check(files, before={"templates/topics.yaml": crd()})
    assert [each.level for each in report.of("skew/crd-too-late")] == levels


def test_a_cluster_scoped_resource_is_the_same_in_any_namespace(check):
    twice = f"{resource(namespace='a')}---\n{resource(namespace='b')}"
    files = {"crds/topics.yaml": crd().replace("Namespaced", "Cluster"), "templates/topic.yaml": twice}
    assert check(files, "--helm-version", "3.19").only("chart/duplicate-object").level == "error"
