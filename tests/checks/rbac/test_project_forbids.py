import pytest

from chartlint.argocd.application import IN_CLUSTER, Destination
from chartlint.argocd.project import Project
from chartlint.model.resource import Origin, Resource
from tests.support import cli
from tests.support.argocd import HERE, application, line_of, made, repository, source
from tests.support.changes import manifest

OPEN = {"sourceRepos": ["*"], "destinations": [HERE]}
EDGE = Destination("", "https://edge.example.com")


def project(**spec):
    return Project(Resource({"spec": spec}, Origin("")))


@pytest.mark.parametrize(
    ("patterns", "url", "is_permitted"),
    [
        (["https://example.com/acme/*"], "https://EXAMPLE.com/acme/a.git", True),
        (["https://example.com/*"], "https://example.com/acme/a", False),
        (["https://example.com/**"], "https://example.com/acme/a", True),
        (["git@example.com:acme/a.git"], "ssh://git@example.com/acme/a", True),
        (["git@example.com:acme/a.git"], "https://example.com/acme/a", False),
        (["*", "!https://example.com/acme/a"], "https://example.com/acme/a", False),
        (["!https://example.com/acme/a"], "https://example.com/acme/b", True),
        ([], "https://example.com/acme/a", False),
    ],
)
def test_sources(patterns, url, is_permitted):
    assert project(sourceRepos=patterns).permits_source(url) is is_permitted


@pytest.mark.parametrize(
    ("entries", "cluster", "is_permitted"),
    [
        ([{"server": "*", "namespace": "sh*"}], EDGE, True),
        ([{"server": "*", "namespace": "{cart,shop}"}], EDGE, True),
        ([{"server": IN_CLUSTER.server, "namespace": "*"}], EDGE, False),
        ([{"name": "edge", "namespace": "*"}], EDGE, True),
        ([{"name": "core", "namespace": "*"}], Destination("edge", ""), False),
        ([{"server": "*", "namespace": "*"}, {"server": "*", "namespace": "!shop"}], IN_CLUSTER, False),
        ([{"server": "*", "namespace": "!kube-system"}], IN_CLUSTER, True),
    ],
)
def test_destinations(entries, cluster, is_permitted):
    assert project(destinations=entries).permits_destination(cluster, "shop") is is_permitted


def check(root, spec, text, **more):
    files = {"project.yaml": made("AppProject", "shop", OPEN | spec), "plain/a.yaml": text, **more}
    repository(root, files | {"app.yaml": application("cart", source("plain"), project="shop")})
    return [(finding.level, line_of(root, finding)) for finding in cli.check(root).of("rbac/project-forbids")]


@pytest.mark.parametrize(
    ("spec", "text", "line"),
    [
        ({"sourceRepos": []}, manifest("ConfigMap", "a"), "repoURL: https://git.example.com/acme/deploy.git"),
        ({"destinations": []}, manifest("ConfigMap", "a"), "namespace: shop"),
        ({}, manifest("ConfigMap", "a", "namespace: other"), "namespace: other"),
        ({}, manifest("Namespace", "shop"), "kind: Namespace"),
        (
            {"namespaceResourceBlacklist": [{"group": "", "kind": "Con*"}]},
            manifest("ConfigMap", "a"),
            "kind: ConfigMap",
        ),
    ],
)
def test_what_is_forbidden(tmp_path, spec, text, line):
    assert check(tmp_path, spec, text) == [("error", line)]


def test_a_kind_of_unknown_scope_may_be_namespaced(tmp_path):
    assert check(tmp_path, {}, manifest("Widget", "a", api_version="example.com/v1")) == []


def test_a_global_project_may_permit_more(tmp_path):
    settings = manifest("ConfigMap", "argocd-cm", rest="data: {globalProjects: '[]'}")
    assert check(tmp_path, {}, manifest("Namespace", "shop"), **{"cm.yaml": settings}) == []


def test_a_loose_project_belongs_to_none_of_several_installations(tmp_path):
    namesakes = {f"{stage}/web.yaml": application("web", source("plain")) for stage in ("dev", "prod")}
    assert check(tmp_path, {}, manifest("Namespace", "shop"), **namesakes) == []


def test_a_skipped_object_is_never_synced(tmp_path):
    assert check(tmp_path, {}, manifest("Namespace", "shop", "annotations: {argocd.argoproj.io/hook: Skip}")) == []


@pytest.mark.parametrize(
    ("name", "spec", "namespace", "expected"),
    [
        ("default", {"sourceNamespaces": ["*"]}, "argocd", []),
        ("default", {"sourceRepos": []}, "argocd", ["error"]),
        ("shop", OPEN | {"sourceRepos": []}, "other", []),
        ("shop", OPEN | {"sourceRepos": [], "sourceNamespaces": ["argocd"]}, "other", ["error"]),
    ],
)
def test_which_project_decides(tmp_path, name, spec, namespace, expected):
    files = {"project.yaml": made("AppProject", name, spec).replace("namespace: argocd", f"namespace: {namespace}")}
    files |= {"app.yaml": application("cart", source("plain"), project=name), "plain/a.yaml": manifest("Secret", "a")}

    assert [finding.level for finding in cli.check(repository(tmp_path, files)).findings] == expected


@pytest.mark.parametrize(("defined", "expected"), [("shops", [("warning", "project: shop")]), ("default", [])])
def test_a_project_that_is_not_among_those_defined(tmp_path, defined, expected):
    others = {"project.yaml": made("AppProject", defined, OPEN)}

    assert check(tmp_path, {}, manifest("ConfigMap", "a"), **others) == expected
