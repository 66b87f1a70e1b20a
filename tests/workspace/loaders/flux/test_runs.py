"""However a run is narrowed or spread over workers, it finds the same."""

import pickle

import pytest

from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.loaders.objects import try_build
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace
from tests.support import cli
from tests.support.flux import OLD_BUDGET, cluster_set, config_map, kustomization, made, release

WIDGETS = {"group": "example.com", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [{"name": "v1"}]}


@pytest.fixture
def tasks(tmp_path):
    crd = made("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", spec=WIDGETS)
    cluster_set(tmp_path, {"apps/crd.yaml": crd, "apps/web.yaml": release()})
    return open_workspace([tmp_path], None, Settings(Target(Version(1, 34)), offline=True, use_cache=False)).tasks


def test_a_release_is_built_once_in_a_cluster_that_holds_a_crd(tasks):
    cluster, item, _ = tasks[-1]
    assert cluster.releases()[0] is cluster.build(item).release


def test_tasks_reach_a_spawned_worker(tasks):
    cluster, item, _ = pickle.loads(pickle.dumps(tasks))[-1]
    release = cluster.build(item).release
    assert release.rendered
    assert cluster.owner_of(cluster.list("HelmRelease")[0])
    assert release.helm_release is cluster.list("HelmRelease")[0]


def test_a_crash_in_a_build_waits_for_the_engine():
    manifest_set = try_build("apps", lambda: {}["absent"])
    assert not manifest_set.is_complete
    with pytest.raises(KeyError):
        manifest_set.build()


def test_variables_touch_what_they_are_substituted_into(tmp_path):
    files = {
        "clusters/prod/settings.yaml": config_map("settings", "flux-system", EVERY="1d"),
        "apps/web.yaml": release(interval="${EVERY}"),
    }
    cluster_set(tmp_path, files, postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]})
    assert cli.check(tmp_path, "clusters/prod/settings.yaml").only("release/invalid-spec").file == "apps/web.yaml"


def test_a_library_touches_the_releases_that_take_it_in(tmp_path):
    dependency = {"name": "common", "version": "1.0.0", "repository": "file://../common"}
    library = {"templates/_a.tpl": '{{- define "budget" }}\n' + OLD_BUDGET + "{{- end }}\n"}
    files = cli.chart(library, "charts/common", type="library") | {"apps/web.yaml": release()}
    files |= cli.chart({"templates/a.yaml": '{{ include "budget" . }}\n'}, "charts/web", dependencies=[dependency])
    assert cli.check(cluster_set(tmp_path, files), "charts/common").only("skew/removed-api").level == "error"


def test_naming_a_directory_does_not_make_it_a_cluster(tmp_path):
    files = {"apps/self.yaml": kustomization("apps", "./apps"), "clusters/prod/db.yaml": release("db")}
    report = cli.check(cluster_set(tmp_path, files | {"apps/web.yaml": release(dependsOn=[{"name": "db"}])}), "apps")
    assert ([finding.rule for finding in report.findings], report.summary.releases) == (["upgrade/two-owners"], 1)


def test_a_missing_kustomize_is_one_error(tmp_path):
    cluster_set(tmp_path / "fleet", {"apps/a.yaml": config_map("a")})
    result = cli.run(tmp_path / "fleet", "check", "--offline", env={"PATH": "", "XDG_DATA_HOME": str(tmp_path)})
    assert (result.code, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert "kustomize is not on PATH" in result.stderr
