import pytest

from tests.support import cli
from tests.support.flux import (
    OWN,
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

ACME = source("HelmRepository", "acme", "https://charts.example.com", "apps")
FOREIGN = joined(
    source("GitRepository", "tenant", "https://git.example.com/tenant/apps"),
    kustomization("tenant", "./", sourceRef={"kind": "GitRepository", "name": "tenant"}),
)


def from_repository(**reference):
    return release(chart={"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "acme"} | reference})


def levels(root, rule, *texts):
    return [finding.level for finding in cli.check(cluster_set(root, {"apps/all.yaml": joined(*texts)})).of(rule)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ((from_repository(namespace="other"),), ["error"]),
        ((from_repository(kind="GitRepository"),), ["error"]),
        ((from_repository(name="unheard-of"),), ["warning"]),
        ((from_repository(namespace="other"), FOREIGN), ["warning"]),
        ((from_repository(name="unheard-of"), FOREIGN), []),
    ],
    ids=["other namespace", "other kind", "no near miss", "open cluster", "open cluster and no near miss"],
)
def test_the_level_of_a_missing_source_follows_the_evidence(tmp_path, texts, expected):
    assert levels(tmp_path, "release/missing-source", ACME, *texts) == expected


def test_a_source_that_a_chart_renders_is_not_missing(tmp_path):
    files = {"charts/web/templates/source.yaml": ACME, "apps/all.yaml": joined(release("base"), from_repository())}
    assert cli.check(cluster_set(tmp_path, files)).of("release/") == []


def test_a_generators_hash_does_not_reach_the_reference(tmp_path):
    generator = {"name": "values", "literals": ["values.yaml=a: 1"]}
    listing = yaml({"namespace": "apps", "resources": ["web.yaml"], "secretGenerator": [generator]})
    files = {
        "apps/kustomization.yaml": listing,
        "apps/web.yaml": release(valuesFrom=[{"kind": "Secret", "name": "values"}]),
    }
    finding = cli.check(cluster_set(tmp_path, files)).only("release/missing-values")
    assert finding.level == "error"
    assert "disableNameSuffixHash" in finding.help


REFLECTED = "  annotations: {reflector.v1.k8s.emberstack.com/reflects: other/values}\ndata: {a: b}\n"


@pytest.mark.parametrize(
    ("holder", "reference", "expected"),
    [
        (config_map("values", other="a: 1"), {}, ["error"]),
        (config_map("values", other="a: 1"), {"optional": True}, []),
        (made("v1", "ConfigMap", "values", "apps") + REFLECTED, {}, []),
        (config_map("values", list="a,b"), {"valuesKey": "list", "targetPath": "hosts"}, ["error"]),
        (config_map("values", list="a\\,b"), {"valuesKey": "list", "targetPath": "hosts"}, []),
        (config_map("values", text="just text"), {"valuesKey": "text"}, ["error"]),
        (config_map("unrelated"), {}, ["warning"]),
        (config_map("unrelated"), {"kind": "Secret"}, []),
    ],
    ids=["no key", "optional", "filled later", "comma", "escaped comma", "no map", "absent", "absent Secret"],
)
def test_values_from(tmp_path, holder, reference, expected):
    web = release(valuesFrom=[{"kind": "ConfigMap", "name": "values"} | reference])
    assert levels(tmp_path, "release/missing-values", holder, web) == expected


def test_default_release_names_collide(tmp_path):
    texts = (release("web", targetNamespace="shop"), release("shop-web"))
    assert levels(tmp_path, "release/duplicate-release", *texts) == ["error"]


def test_one_secret_can_lead_to_two_clusters(tmp_path):
    texts = [release(key, releaseName="web", kubeConfig={"secretRef": {"name": "all", "key": key}}) for key in "ab"]
    assert levels(tmp_path, "release/duplicate-release", *texts) == []


def test_the_helm_chart_of_another_release_is_not_missing(tmp_path):
    texts = (release("my-web"), release("b", chartRef={"kind": "HelmChart", "name": "apps-my-web"}))
    assert levels(tmp_path, "release/missing-source", *texts) == []


def test_the_storage_namespace_must_be_there_before_the_chart(tmp_path):
    creating = {"install": {"createNamespace": True}}
    texts = (
        made("v1", "Namespace", "apps", ""),
        release("a", storageNamespace="a", targetNamespace="a", **creating),
        release("b", storageNamespace="records", targetNamespace="b", **creating),
        release("c", storageNamespace="c-c", targetNamespace="c-c", releaseName="c-c"),
        release("d", targetNamespace="d", releaseName="d"),
    )
    own = made("v1", "Namespace", "{{ .Release.Name }}", "")
    report = cli.check(cluster_set(tmp_path, {"apps/all.yaml": joined(*texts), "charts/web/templates/own.yaml": own}))
    assert lines(tmp_path, report, "release/missing-namespace") == [
        ("warning", "apps/all.yaml", f"storageNamespace: {name}") for name in ("records", "c-c")
    ]


@pytest.mark.parametrize(("more", "expected"), [({}, ["error"]), ({"readyExpr": "true"}, [])])
def test_a_cycle_is_reported_once(tmp_path, more, expected):
    texts = [release(name, dependsOn=[{"name": other} | more]) for name, other in ("ab", "bc", "ca", "da")]
    assert levels(tmp_path, "release/dependency-cycle", *texts) == expected


@pytest.mark.parametrize(("is_root", "expected"), [(True, []), (False, ["warning"])])
def test_only_a_root_may_depend_on_what_it_applies(tmp_path, is_root, expected):
    waits = {"dependsOn": [{"name": "first"}]}
    files = {"first/map.yaml": config_map("a"), "apps/map.yaml": config_map("b")}
    files[f"{'clusters/prod' if is_root else 'apps'}/first.yaml"] = kustomization("first", "./first")
    root = cluster_set(tmp_path, files | bootstrap(**waits)) if is_root else cluster_set(tmp_path, files, **waits)
    assert [finding.level for finding in cli.check(root).of("release/dependency-cycle")] == expected


def test_a_reference_into_what_is_not_shown_is_listed(tmp_path):
    report = cli.check(cluster_set(tmp_path, {"apps/all.yaml": joined(FOREIGN, release(dependsOn=[{"name": "db"}]))}))
    assert report.findings == []
    assert "HelmRelease apps/web: it names a HelmRelease that was not found in the repository" in reasons(report)


def workload(probe, kind="Deployment", **spec):
    container = {"name": "web", "image": "web:1"} | {key: {"tcpSocket": {"port": 80}} | probe[key] for key in probe}
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container]}}
    return made("apps/v1", kind, "web", "", spec={"selector": {"matchLabels": {"a": "b"}}, "template": pod} | spec)


SLOW = {"readinessProbe": {"initialDelaySeconds": 200}}
PATIENT = {"startupProbe": {"failureThreshold": 60, "periodSeconds": 10}}


@pytest.mark.parametrize(
    ("template", "texts", "expected"),
    [
        (workload(SLOW), [release()], []),
        (workload(SLOW, minReadySeconds=100), [release()], ["warning"]),
        (workload(SLOW, "StatefulSet", replicas=2), [release()], ["error"]),
        (workload(SLOW, "StatefulSet", replicas=2, podManagementPolicy="Parallel"), [release()], []),
        (workload(SLOW), [release(timeout="1h", upgrade={"timeout": "3m"})], ["warning"]),
        (workload(SLOW), [release(upgrade={"timeout": "3m", "disableWait": True})], []),
        (workload(SLOW, paused=True), [release(timeout="1m")], []),
        (workload(SLOW).replace("apps/v1", "apps.example.com/v1"), [release(timeout="1m")], []),
        (workload(SLOW).replace("containers", "initContainers"), [release(timeout="1m")], ["error"]),
        (workload(PATIENT), [release()], ["note"]),
        (workload(PATIENT), [release(), release("b", chart={"chart": "b"}, dependsOn=[{"name": "web"}])], ["warning"]),
    ],
    ids=[
        "in time",
        "minReady",
        "in order",
        "parallel",
        "upgrade",
        "no wait",
        "paused",
        "custom kind",
        "sidecar",
        "budget",
        "budget with dependents",
    ],
)
def test_timeouts(tmp_path, template, texts, expected):
    cluster_set(tmp_path, {"charts/web/templates/workload.yaml": template, "apps/all.yaml": joined(*texts)})
    assert [finding.level for finding in cli.check(tmp_path).of("release/timeout-too-short")] == expected


@pytest.mark.parametrize(("project", "expected"), [("kubernetes-sigs/gateway-api", ["warning"]), ("acme/infra", [])])
def test_someone_elses_project_brings_no_dependency(tmp_path, project, expected):
    files = {name: text.replace("git.example.com", "github.com") for name, text in bootstrap().items()}
    foreign = FOREIGN.replace("git.example.com/tenant/apps", f"github.com/{project}")
    files["apps/all.yaml"] = joined(foreign, release(dependsOn=[{"name": "database"}]))

    report = cli.check(cluster_set(tmp_path, files))

    assert [finding.level for finding in report.of("release/missing-dependency")] == expected


def test_the_name_that_bootstrap_gives_is_no_excuse_in_another_place(tmp_path):
    texts = (
        release("lost", chart={"sourceRef": {"kind": "GitRepository", "name": "flux-system"}}),
        release("other", chart={"sourceRef": OWN | {"kind": "Bucket"}}),
        kustomization("sound", "./more", dependsOn=[{"name": "flux-system"}]),
        kustomization("waiting", "./other", "apps", dependsOn=[{"name": "flux-system"}]),
    )
    files = {"apps/all.yaml": joined(*texts), "more/a.yaml": config_map("a"), "other/b.yaml": config_map("b")}
    report = cli.check(cluster_set(tmp_path, files))
    assert [(finding.level, finding.message.partition("the repository has no ")[2]) for finding in report.findings] == [
        ("error", "GitRepository apps/flux-system, only GitRepository flux-system/flux-system"),
        ("error", "Bucket flux-system/flux-system, only GitRepository flux-system/flux-system"),
        ("error", "Kustomization apps/flux-system, only Kustomization flux-system/flux-system"),
    ]


def test_the_source_of_a_root_exists_though_no_file_shows_it(tmp_path):
    own = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}}
    texts = (kustomization("root", "./cluster", **own), kustomization("apps", "./apps", **own))
    cli.commit(tmp_path, {"cluster/all.yaml": joined(*texts), "apps/a.yaml": config_map("a")})
    assert cli.check(tmp_path).findings == []


def test_a_config_map_that_is_read_too_is_no_near_miss(tmp_path):
    both = [{"kind": kind, "name": "values"} for kind in ("ConfigMap", "Secret")]
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "cluster-setings"}]}
    texts = (config_map("values", **{"values.yaml": ""}), release(valuesFrom=both))
    files = {"apps/all.yaml": joined(*texts, config_map("cluster-settings", "flux-system", A="b"))}
    finding = cli.check(cluster_set(tmp_path, files, postBuild=variables)).only("release/missing-values")
    assert (finding.level, finding.help) == ("warning", "did you mean cluster-settings?")


def test_a_chart_that_renders_a_kustomization_leaves_the_cluster_open(tmp_path):
    texts = (ACME, release("base"), from_repository(namespace="other"))
    cluster_set(tmp_path, {"charts/web/templates/more.yaml": FOREIGN, "apps/all.yaml": joined(*texts)})
    assert cli.check(tmp_path).only("release/missing-source").level == "warning"


def test_a_slow_release_holds_up_what_depends_on_a_kustomization_that_waits(tmp_path):
    files = {
        "charts/web/templates/workload.yaml": workload(PATIENT),
        "apps/web.yaml": release(),
        "clusters/prod/shop.yaml": kustomization("shop", "./shop", dependsOn=[{"name": "apps"}]),
        "shop/a.yaml": config_map("a"),
    }
    finding = cli.check(cluster_set(tmp_path, files, wait=True)).only("release/timeout-too-short")
    assert finding.level == "warning"
    assert finding.message.endswith("blocks Kustomization flux-system/shop (if it takes that long)")


def test_a_path_is_not_a_chart_in_a_helm_repository(tmp_path):
    charts = {name: {"chart": name, "sourceRef": {"kind": "HelmRepository", "name": "acme"}} for name in ("./a", "a/b")}
    texts = [release(f"web{index}", chart=chart) for index, chart in enumerate(charts.values())]
    report = cli.check(cluster_set(tmp_path, {"apps/all.yaml": joined(ACME, *texts)}))
    assert lines(tmp_path, report, "release/") == [("error", "apps/all.yaml", "chart: ./a")]


def test_a_prefix_does_not_reach_the_reference(tmp_path):
    generator = {"name": "values", "literals": ["values.yaml=a: 1"]}
    listing = {"namespace": "apps", "namePrefix": "prod-", "resources": ["web.yaml"], "secretGenerator": [generator]}
    web = release(valuesFrom=[{"kind": "Secret", "name": name} for name in ("values", "by-hand")])
    report = cli.check(cluster_set(tmp_path, {"apps/kustomization.yaml": yaml(listing), "apps/web.yaml": web}))
    assert "Secret apps/values, only Secret apps/prod-values-" in report.only("release/missing-values").message


def test_a_source_that_the_change_takes_away_is_missed_even_in_an_open_cluster(tmp_path):
    root = cluster_set(tmp_path, {"apps/all.yaml": joined(ACME, from_repository(), FOREIGN)})
    cli.commit(root)
    cli.write(root, {"apps/all.yaml": joined(from_repository(), FOREIGN)})

    assert cli.check(root).of("release/missing-source") == []
    assert cli.check(root, "--base=HEAD").only("release/missing-source").level == "warning"
