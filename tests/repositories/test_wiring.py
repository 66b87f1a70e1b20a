import pytest

from tests.support import cli
from tests.support.flux import config_map, fleet, joined, kustomization, made, reasons, release, source, yaml

ACME = source("HelmRepository", "acme", "https://charts.example.com", "apps")
FOREIGN = joined(
    source("GitRepository", "tenant", "https://git.example.com/tenant/apps"),
    kustomization("tenant", "./", sourceRef={"kind": "GitRepository", "name": "tenant"}),
)


def from_repository(**reference):
    return release(chart={"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "acme"} | reference})


def levels(root, rule, *texts):
    return [each.level for each in cli.check(fleet(root, {"apps/all.yaml": joined(*texts)})).of(rule)]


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
    assert cli.check(fleet(tmp_path, files)).of("release/") == []


def test_a_generators_hash_does_not_reach_the_reference(tmp_path):
    generator = {"name": "values", "literals": ["values.yaml=a: 1"]}
    listing = yaml({"namespace": "apps", "resources": ["web.yaml"], "secretGenerator": [generator]})
    files = {
        "apps/kustomization.yaml": listing,
        "apps/web.yaml": release(valuesFrom=[{"kind": "Secret", "name": "values"}]),
    }
    finding = cli.check(fleet(tmp_path, files)).only("release/missing-values")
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


@pytest.mark.parametrize(("more", "expected"), [({}, ["error"]), ({"readyExpr": "true"}, [])])
def test_a_cycle_is_reported_once(tmp_path, more, expected):
    texts = [release(name, dependsOn=[{"name": other} | more]) for name, other in ("ab", "bc", "ca", "da")]
    assert levels(tmp_path, "release/dependency-cycle", *texts) == expected


def test_a_reference_into_what_is_not_shown_is_listed(tmp_path):
    report = cli.check(fleet(tmp_path, {"apps/all.yaml": joined(FOREIGN, release(dependsOn=[{"name": "db"}]))}))
    assert report.findings == []
    assert "HelmRelease apps/web: it names a HelmRelease that may be made elsewhere" in reasons(report)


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
        (workload(SLOW, "StatefulSet", replicas=2), [release()], ["warning"]),
        (workload(SLOW, "StatefulSet", replicas=2, podManagementPolicy="Parallel"), [release()], []),
        (workload(SLOW), [release(timeout="1h", upgrade={"timeout": "3m"})], ["warning"]),
        (workload(SLOW), [release(upgrade={"timeout": "3m", "disableWait": True})], []),
        (workload(PATIENT), [release()], ["note"]),
        (workload(PATIENT), [release(), release("b", chart={"chart": "b"}, dependsOn=[{"name": "web"}])], ["warning"]),
    ],
    ids=["in time", "minReady", "in order", "parallel", "upgrade", "no wait", "budget", "budget with dependents"],
)
def test_timeouts(tmp_path, template, texts, expected):
    fleet(tmp_path, {"charts/web/templates/workload.yaml": template, "apps/all.yaml": joined(*texts)})
    assert [each.level for each in cli.check(tmp_path).of("release/timeout-too-short")] == expected
