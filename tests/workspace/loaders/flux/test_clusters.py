"""Layouts in which the clusters are not plain to see."""

import pytest

from tests.support import cli
from tests.support.flux import (
    ECHO,
    OLD_BUDGET,
    URL,
    bootstrap,
    cluster_set,
    config_map,
    joined,
    kustomization,
    made,
    reasons,
    release,
    source,
    yaml,
)

REMOVED, MISSING = "skew/removed-api", "release/missing-path"
API = "kustomize.toolkit.fluxcd.io/v1"
SOURCE = source("GitRepository", "flux-system", URL)
NO_NAMESPACE = config_map("plain", namespace="")
BUNDLE = {"kind": "OCIRepository", "name": "bundle"}


def check(root, files, *args):
    cli.commit(root, files)
    cli.git(root, "config", "remote.origin.url", f"{URL}.git")
    return cli.check(root, *args)


def own_path(how, name):
    """The kustomization.yaml by which a cluster completes the shared root."""
    path = f"./envs/{name}"
    spec = {"postBuild": {"substitute": {"NAME": name}}} if how == "variable" else {"path": path}
    merge = made(API, "Kustomization", "flux-system", "flux-system", spec=spec)
    operation = yaml([{"op": "add", "path": "/spec/path", "value": path}])
    patch = {"target": {"name": "flux-system", "kind": "Kustomization"}, "patch": operation}
    patch = {"json": patch, "file": {"path": "path.yaml"}}.get(how, {"patch": merge})
    listing = yaml({"resources": ["../common", "apps.yaml"], "patches": [patch]})
    return {f"envs/{name}/kustomization.yaml": listing} | ({f"envs/{name}/path.yaml": merge} if how == "file" else {})


@pytest.mark.parametrize(
    ("written", "how"),
    [("", "file"), ("./", "json"), ("./envs/common", "inline"), ("./envs", "json"), ("./envs/${NAME}", "variable")],
)
def test_each_cluster_that_completes_a_shared_root_is_one(tmp_path, written, how):
    files = {
        "envs/common/kustomization.yaml": "resources: [sync.yaml]",
        "envs/common/sync.yaml": joined(SOURCE, kustomization("flux-system", written)),
        "apps/old.yaml": OLD_BUDGET,
        ".linter.yaml": "level: strict",
    }
    for name in ("east", "west"):
        files |= own_path(how, name) | {f"envs/{name}/apps.yaml": kustomization("apps", "./apps")}
    report = check(tmp_path, files)
    assert report.brief == [(REMOVED, "error", "apps/old.yaml:1")]
    assert report.only(REMOVED).message.endswith("(in envs/east, envs/west)")


@pytest.mark.parametrize(("how", "level"), [("file", "error"), ("inline", "warning")])
def test_a_cluster_with_a_shared_root_is_reported_when_it_does_not_build(tmp_path, how, level):
    files = {
        "envs/common/kustomization.yaml": "resources: [sync.yaml]",
        "envs/common/sync.yaml": joined(SOURCE, kustomization("flux-system", "")),
    }
    for name in ("east", "west"):
        files |= own_path(how, name) | {f"envs/{name}/apps.yaml": config_map("a")}
    files["envs/west/kustomization.yaml"] += "components: [../nowhere]\n"
    found = check(tmp_path, files).only("release/build-fails")
    assert (found.level, found.file) == (level, "envs/west/kustomization.yaml")


@pytest.mark.parametrize(
    "sync",
    [
        bootstrap("clusters/edge") | {"clusters/edge/kustomization.yaml": "resources: [apps.yaml]"},
        {"setup/edge.yaml": kustomization("flux-system", "./clusters/edge")},
        {},
    ],
    ids=["unlisted", "elsewhere", "in no file"],
)
def test_a_cluster_without_its_own_root_is_checked_as_a_guess(tmp_path, sync):
    files = {"apps/old.yaml": OLD_BUDGET, "clusters/edge/apps.yaml": kustomization("edge", "./nowhere")}
    report = cli.check(cluster_set(tmp_path, files | sync))
    assert report.only(REMOVED).level == "error"
    assert report.only(MISSING).level == "warning"
    assert "if a cluster starts at clusters/edge/" in report.only(MISSING).message


def test_retired_kustomizations_beside_a_cluster_are_no_cluster(tmp_path):
    files = {"apps/a.yaml": config_map("a"), "clusters/attic/wiki/ks.yaml": kustomization("wiki", "./gone")}
    assert cli.check(cluster_set(tmp_path, files)).findings == []


@pytest.mark.parametrize("child_path", ["./apps/wiki", "./wiki"], ids=["in its own directory", "elsewhere"])
def test_a_child_is_built_as_its_parent_patches_it(tmp_path, child_path):
    """The parent's path is known only once it is built."""
    namespace = yaml([{"op": "add", "path": "/spec/targetNamespace", "value": "flux-system"}])
    patches = [{"target": {"kind": "Kustomization"}, "patch": namespace}]
    path = made(API, "Kustomization", "apps", "flux-system", spec={"path": "./apps"})
    files = {
        "base/kustomization.yaml": "resources: [apps.yaml]",
        "base/apps.yaml": kustomization("apps", "./unset", patches=patches),
        "prod/kustomization.yaml": yaml({"resources": ["../base"], "patches": [{"patch": path}]}),
        "apps/kustomization.yaml": "resources: [wiki/ks.yaml, old.yaml]",
        "apps/old.yaml": OLD_BUDGET,
        "apps/wiki/ks.yaml": kustomization("wiki", child_path),
        f"{child_path}/map.yaml": NO_NAMESPACE,
    }
    assert check(tmp_path, files).brief == [(REMOVED, "error", "apps/old.yaml:1")]


def test_a_kustomization_in_its_own_directory_does_not_hide_those_beside_it(tmp_path):
    files = {"prod/apps.yaml": kustomization("apps", "./apps"), "apps/old.yaml": OLD_BUDGET}
    files |= {"prod/logs/ks.yaml": kustomization("logs", "./prod/logs")}
    files["prod/logs/old.yaml"] = OLD_BUDGET.replace("old", "older")
    assert check(tmp_path, files).brief == [
        (REMOVED, "error", "apps/old.yaml:1"),
        (REMOVED, "error", "prod/logs/old.yaml:1"),
    ]


@pytest.mark.parametrize("root", [bootstrap(), {}], ids=["with an entry point", "without"])
def test_a_child_that_its_parent_no_longer_lists_is_no_root(tmp_path, root):
    files = root | {
        "clusters/prod/apps.yaml": kustomization("apps", "./apps"),
        "apps/kustomization.yaml": "resources: [map.yaml]",
        "apps/map.yaml": config_map("a"),
        "apps/wiki/ks.yaml": kustomization("wiki", "./apps/wiki"),
        "apps/wiki/map.yaml": NO_NAMESPACE,
    }
    report = check(tmp_path, files)
    assert report.findings == []
    assert "no Kustomization applies it" in reasons(report)


def test_what_an_unlisted_root_does_not_list_is_no_root(tmp_path):
    files = bootstrap() | {
        "clusters/prod/kustomization.yaml": "resources: [old.yaml]",
        "clusters/prod/old.yaml": OLD_BUDGET,
        "clusters/prod/wiki.yaml": kustomization("wiki", "./wiki"),
        "wiki/map.yaml": NO_NAMESPACE,
    }
    assert check(tmp_path, files).brief == [(REMOVED, "error", "clusters/prod/old.yaml:1")]


def test_a_root_is_found_beside_a_kustomization_for_its_path_in_another_repository(tmp_path):
    private = {"kind": "GitRepository", "name": "private"}
    files = {
        "main/a-private.yaml": joined(
            source("GitRepository", "private", f"{URL}-private"), kustomization("extra", "./main", sourceRef=private)
        ),
        "main/root.yaml": joined(SOURCE, kustomization("cluster", "./main")),
        "main/old.yaml": OLD_BUDGET,
        "retired/ks.yaml": kustomization("wiki", "./gone"),
    }
    assert check(tmp_path, files).brief == [(REMOVED, "error", "main/old.yaml:1")]


def test_paths_may_start_below_the_repositorys_root(tmp_path):
    files = cli.chart({"templates/echo.yaml": ECHO}, at="deploy/charts/web") | {
        "deploy/prod/apps.yaml": kustomization("apps", "./apps", sourceRef=BUNDLE),
        "deploy/prod/data.yaml": kustomization("data", "./nowhere", sourceRef=BUNDLE),
        "deploy/apps/web.yaml": release(chart={"sourceRef": BUNDLE | {"namespace": "flux-system"}}),
    }
    files = {name: str(text).replace("OCIRepository", "Bucket") for name, text in files.items()}
    report = check(tmp_path, files)
    assert (report.summary.releases, report.summary.rendered) == (1, 1)
    assert [(finding.rule, finding.level) for finding in report.findings] == [(MISSING, "warning")]
    assert "if its source holds the directory deploy/" in report.only(MISSING).message


def tenant(**ref):
    own = {"kind": "GitRepository", "name": "team"}
    sync = joined(source("GitRepository", "team", URL, ref=ref), kustomization("team", "./team", sourceRef=own))
    return {"clusters/prod/team.yaml": sync, "team/old.yaml": OLD_BUDGET}


@pytest.mark.parametrize("root", [bootstrap(), {}], ids=["with an entry point", "without"])
@pytest.mark.parametrize("ref", [{"branch": "team"}, {"tag": "v1"}, {"branch": "main", "commit": "0a1b2c"}])
def test_a_source_that_follows_another_ref_is_not_the_work_tree(tmp_path, root, ref):
    apps = {"clusters/prod/apps.yaml": kustomization("apps", "./apps"), "apps/map.yaml": config_map("a")}
    report = check(tmp_path, root | apps | tenant(**ref))
    assert "error" not in [finding.level for finding in report.findings]
    assert [gap.kind for gap in report.unchecked if "not the work tree" in gap.reason] == ["external"]


def two_branches(root):
    files = {}
    for name, branch in [("prod", "main"), ("stage", "next")]:
        sync = source("GitRepository", "flux-system", URL, ref={"branch": branch})
        files[f"clusters/{name}/sync.yaml"] = joined(sync, kustomization("flux-system", f"./clusters/{name}"))
        files[f"clusters/{name}/old.yaml"] = OLD_BUDGET
    cli.commit(root, files)
    cli.git(root, "remote", "add", "origin", URL)


@pytest.mark.parametrize(
    ("checked_out", "target", "levels"),
    [("feature", "", ["error", "warning"]), ("feature", "next", ["warning", "error"]), ("next", "", ["error"] * 2)],
)
def test_the_work_tree_stands_for_its_branch_and_the_one_it_is_merged_into(
    tmp_path, monkeypatch, checked_out, target, levels
):
    two_branches(tmp_path)
    cli.git(tmp_path, "switch", "--create", checked_out)
    monkeypatch.setenv("GITHUB_BASE_REF", target)
    found = sorted(cli.check(tmp_path).of(REMOVED), key=lambda finding: finding.file)
    assert [finding.level for finding in found] == levels


def test_the_base_takes_the_same_sources_for_the_work_tree(tmp_path):
    cli.commit(tmp_path, bootstrap() | tenant(branch="team"))
    cli.git(tmp_path, "switch", "--create", "team")
    assert check(tmp_path, {}).only(REMOVED).level == "error"
    assert cli.check(tmp_path, "--base", "main", "--only-new").findings == []


def test_flux_in_examples_and_data_is_no_use_of_flux(tmp_path):
    example = {f"examples/{name}": text for name, text in bootstrap().items()}
    example |= {"examples/clusters/prod/web.yaml": release(), "examples/kustomization.yaml": "resources: []"}
    data = {"facts.json": '{"apis": [{"apiVersion": "helm.toolkit.fluxcd.io/v2"}]}'}
    cli.commit(tmp_path, cli.chart({"templates/old.yaml": OLD_BUDGET}, at="charts/web") | example | data)
    result = cli.run(tmp_path, "check", "--offline", "charts/web")
    assert result.code == 1
    assert "Flux" not in result.stdout


def test_a_directory_with_its_own_source_beside_two_clusters_is_a_third(tmp_path):
    files = {}
    for cluster, name in (("a", "apps"), ("b", "apps"), ("nas", "storage")):
        own = source("GitRepository", "flux-system", URL, ignore=f"/*\n!/{cluster}\n")
        files[f"clusters/{cluster}/sync.yaml"] = joined(own, kustomization(name, f"./{cluster}"))
        files[f"{cluster}/old.yaml"] = OLD_BUDGET
    found = [(finding.rule, finding.file, finding.clusters) for finding in check(tmp_path, files).findings]
    assert found == [(REMOVED, f"{cluster}/old.yaml", [cluster]) for cluster in ("a", "b", "nas")]
