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
    lines,
    made,
    reasons,
    release,
    source,
    yaml,
)

REMOVED = "skew/removed-api"
CHART = cli.chart({"templates/echo.yaml": ECHO}, at="charts/web")


def check(root, files, *args):
    cli.commit(root, files)
    return cli.check(root, *args)


def test_only_what_an_entry_point_reaches_is_checked(tmp_path):
    cluster_set(
        tmp_path, {"apps/old.yaml": OLD_BUDGET, "attic/old.yaml": OLD_BUDGET, "attic/broken.yaml": "kind: A\na: ["}
    )
    report = cli.check(tmp_path)
    assert report.brief == [(REMOVED, "error", "apps/old.yaml:1")]
    assert "attic/old.yaml: no Kustomization applies it" in reasons(report)


def test_a_line_that_clusters_share_is_reported_once_and_names_them(tmp_path):
    files = CHART | {"apps/old.yaml": OLD_BUDGET, "apps/web.yaml": release()}
    for name in ("east", "west"):
        files |= bootstrap(f"clusters/{name}") | {f"clusters/{name}/apps.yaml": kustomization("apps", "./apps")}
    report = check(tmp_path, files)
    assert report.only(REMOVED).message.endswith("(in clusters/east, clusters/west)")
    assert (report.summary.releases, report.summary.rendered) == (2, 2)
    assert cli.check(tmp_path, "clusters/west").summary.releases == 1


def test_a_root_applies_its_own_variables_to_its_directory(tmp_path):
    files = bootstrap(postBuild={"substitute": {"STAGE": "prod"}})
    files |= {"clusters/prod/apps.yaml": kustomization("apps", "./apps/${STAGE}")}
    report = check(tmp_path, files | {"apps/prod/old.yaml": OLD_BUDGET, "apps/dev/old.yaml": OLD_BUDGET})
    assert report.brief == [(REMOVED, "error", "apps/prod/old.yaml:1")]


SYNC = {"kind": "OCIRepository", "url": "oci://registry.example.com/fleet", "path": "./entry"}
INSTANCE = {"distribution": {"version": "2.9.x"}, "sync": SYNC}


@pytest.mark.parametrize(
    "declaration",
    [
        made("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system", spec=INSTANCE),
        release("flux", chartRef={"kind": "OCIRepository", "name": "flux"}, values={"instance": INSTANCE}),
        yaml({"instance": INSTANCE}),
    ],
    ids=["object", "inline values", "values file"],
)
def test_the_operator_gives_the_root_its_source_and_the_version(tmp_path, declaration):
    own = {"kind": "OCIRepository", "name": "flux-system"}
    apps = kustomization("apps", "./apps", sourceRef=own, postBuild={"substitute": {"A": "a"}})
    files = {"setup/flux.yaml": declaration, "k8s/entry/apps.yaml": apps}
    report = check(tmp_path, files | {"k8s/apps/map.yaml": made("v1", "ConfigMap", "a", "apps", data={"b": "${B}"})})
    assert report.brief == [("release/undefined-variable", "error", "k8s/apps/map.yaml:7")]


def test_the_operators_patches_reach_the_root_and_the_controllers(tmp_path):
    variables = yaml([{"op": "add", "path": "/spec/postBuild", "value": {"substitute": {"STAGE": "prod"}}}])
    spec = {
        "cluster": {"multitenant": True},
        "sync": {"url": URL, "path": "entry"},
        "kustomize": {"patches": [{"target": {"kind": "Kustomization"}, "patch": variables}]},
    }
    files = {"flux.yaml": made("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system", spec=spec)}
    files |= CHART | {"entry/apps.yaml": kustomization("apps", "./${STAGE}"), "prod/web.yaml": release()}
    finding = check(tmp_path, files).only("release/cross-namespace")
    assert (finding.file, finding.outcome) == ("prod/web.yaml", "cross-namespace references are not allowed")


@pytest.mark.parametrize(("component", "rejected"), [("helm-controller", 1), ("kustomize-controller", 0)])
def test_the_operators_patch_reaches_the_controller_with_its_label(tmp_path, component, rejected):
    flag = [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--no-cross-namespace-refs=true"}]
    target = {"kind": "Deployment", "labelSelector": f"app.kubernetes.io/component in ({component})"}
    spec = {"sync": {"url": URL, "path": "entry"}, "kustomize": {"patches": [{"target": target, "patch": yaml(flag)}]}}
    files = {"flux.yaml": made("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system", spec=spec)}
    assert len(check(tmp_path, files | CHART | {"entry/web.yaml": release()}).of("release/cross-namespace")) == rejected


def test_a_kustomization_in_its_own_directory_is_no_second_cluster(tmp_path):
    cluster_set(tmp_path, {"apps/web.yaml": release(), "apps/self.yaml": kustomization("apps", "./apps")})
    assert cli.check(tmp_path).summary.releases == 1


def test_without_an_entry_point_kustomizations_lead_and_retired_releases_stay_out(tmp_path):
    files = {"cluster/apps.yaml": kustomization("apps", "./apps", targetNamespace="shop")}
    files |= {"apps/web.yaml": release(namespace=""), "attic/web.yaml": release("old"), "extra/old.yaml": OLD_BUDGET}
    report = check(tmp_path, files | CHART)
    assert (report.summary.releases, report.summary.rendered) == (1, 1)
    assert report.brief == [(REMOVED, "warning", "extra/old.yaml:1")]
    assert "attic/web.yaml: no Kustomization applies it" in reasons(report)


def test_without_flux_kustomizations_overlays_are_built_and_kept_apart(tmp_path):
    patch = made("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "apps", spec={"releaseName": "main"})
    files = CHART | {"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": release()}
    files |= {"part/kustomization.yaml": "kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\n"}
    for stage in ("dev", "prod"):
        files[f"{stage}/kustomization.yaml"] = "resources: [../base]\npatches: [{path: patch.yaml}]"
        files[f"{stage}/patch.yaml"] = patch
    report = check(tmp_path, files)
    assert report.findings == []
    assert (report.summary.releases, report.summary.rendered) == (2, 2)


def test_a_broken_kustomization_is_no_error_in_a_repository_without_flux(tmp_path):
    report = check(tmp_path, {"app/kustomization.yaml": "resources: [made-by-a-script.yaml]"}, "--allow-unchecked")
    assert report.findings == []
    assert "made-by-a-script.yaml does not exist" in reasons(report)


def test_a_chart_that_nothing_installs_is_an_error_only_when_it_is_named(tmp_path):
    cluster_set(tmp_path, {"apps/web.yaml": release()} | cli.chart({"templates/old.yaml": OLD_BUDGET}, at="attic/old"))
    assert cli.check(tmp_path).only(REMOVED).level == "warning"
    assert cli.check(tmp_path, "attic/old").only(REMOVED).level == "error"


def test_a_kubeconfig_leads_to_another_cluster(tmp_path):
    remote = release("other", releaseName="web", kubeConfig={"secretRef": {"name": "edge"}})
    cluster_set(tmp_path, {"apps/web.yaml": joined(release(), remote)})
    report = cli.check(tmp_path)
    assert (report.findings, report.summary.rendered) == ([], 2)


@pytest.mark.parametrize(("head", "level"), [("v2.8.3", "warning"), ("v2.9.0", "error")])
def test_the_flux_version_comes_from_the_head_of_the_components(tmp_path, head, level):
    files = {"clusters/prod/flux-system/gotk-components.yaml": f"---\n# Flux Version: {head}\n"}
    files["apps/map.yaml"] = made("v1", "ConfigMap", "a", "apps", data={"b": "${B}"})
    cluster_set(tmp_path, files, postBuild={"substitute": {"A": "a"}})
    assert cli.check(tmp_path).only("release/undefined-variable").level == level


@pytest.mark.parametrize(
    ("url", "is_own"), [("ssh://git@git.example.com/acme/fleet.git", True), ("https://git.example.com/a/b", False)]
)
def test_a_missing_path_is_an_error_only_in_this_repository(tmp_path, url, is_own):
    more = kustomization("more", "./nowhere", sourceRef={"kind": "GitRepository", "name": "second"})
    cluster_set(tmp_path, {"apps/more.yaml": joined(source("GitRepository", "second", url), more)})
    report = cli.check(tmp_path)
    assert lines(tmp_path, report, "release/") == [("error", "apps/more.yaml", "path: ./nowhere")] * is_own
    assert ("its source is not this repository" in reasons(report)) != is_own


def test_an_artifact_generator_rearranges_the_repository(tmp_path):
    copy = {"from": "@repo/teams/shop/**", "to": "@artifact/live/", "exclude": ["**/draft.yaml"]}
    spec = {
        "sources": [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "shop", "copy": [copy]}],
    }
    generator = made("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "split", "flux-system", spec=spec)
    shop = kustomization("shop", "./live", sourceRef={"kind": "ExternalArtifact", "name": "shop"})
    files = {"teams/shop/old.yaml": OLD_BUDGET, "teams/shop/draft.yaml": "a: b"}
    cluster_set(tmp_path, files | {"clusters/prod/shop.yaml": shop, "apps/split.yaml": generator})
    assert cli.check(tmp_path).brief == [(REMOVED, "error", "teams/shop/old.yaml:1")]


MANIFESTS = source("OCIRepository", "flux", "oci://registry.example.com/fluxcd/flux-manifests", ref={"tag": "v2.9.1"})
LENIENT = {"container": {"additionalArgs": ["--feature-gates", "StrictPostBuildSubstitutions=false"]}}
FLUX_CHART = {"chart": "flux2", "sourceRef": {"kind": "HelmRepository", "name": "flux"}}


@pytest.mark.parametrize(
    ("more", "level"),
    [
        ("", "error"),
        (release("flux", "flux-system", chart=FLUX_CHART, values={"kustomizeController": LENIENT}), "warning"),
    ],
    ids=["strict", "gate in the chart's values"],
)
def test_flux_may_install_itself_from_an_artifact_or_a_chart(tmp_path, more, level):
    files = {"clusters/prod/flux.yaml": joined(MANIFESTS, more), "apps/a.yaml": config_map("a", b="${UNSET}")}
    report = cli.check(cluster_set(tmp_path, files, postBuild={"substitute": {"A": "b"}}))
    assert report.only("release/undefined-variable").level == level


def test_a_source_follows_the_root_however_it_writes_the_branch(tmp_path):
    refs = {"named": {"name": "refs/heads/main"}, "pinned": {"tag": "v1"}}
    own = joined(
        source("GitRepository", "flux-system", URL, ref={"branch": "main"}),
        kustomization("flux-system", "./clusters/prod"),
        *(source("GitRepository", name, URL, ref=ref) for name, ref in refs.items()),
        *(kustomization(name, "./absent", sourceRef={"kind": "GitRepository", "name": name}) for name in refs),
    )
    cli.commit(tmp_path, {"clusters/prod/all.yaml": own})
    assert "flux-system/named" in cli.check(tmp_path).only("release/missing-path").message


def test_a_root_that_applies_itself_fills_in_its_own_variables(tmp_path):
    variables = {"TIER": "prod", "WHERE": "${TIER}-east"}
    files = bootstrap(postBuild={"substitute": variables}) | {"clusters/prod/map.yaml": config_map("in-${WHERE}")}

    assert check(tmp_path, files).brief == []


def test_an_undefined_variable_in_a_patch_of_many_objects_is_one_finding(tmp_path):
    patch = {"target": {"kind": "ConfigMap"}, "patch": '- {op: add, path: /data/tier, value: "a${TIER}"}'}
    files = {f"apps/{name}.yaml": config_map(name, a="b") for name in ("one", "two")}

    cluster_set(tmp_path, files, patches=[patch], postBuild={"substitute": {"OTHER": "a"}})

    assert len(cli.check(tmp_path).of("release/undefined-variable")) == 1
