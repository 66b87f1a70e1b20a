"""CRDs and custom resources in HelmReleases."""

import pytest

from tests.support import cli
from tests.support.crds import crd, helm_release, resource, text

SOURCE = {"kind": "GitRepository", "name": "flux-system"}
REPOSITORY = {"interval": "5m", "url": "https://git.example.com/platform.git"}
CHARTS = {
    **cli.chart({"crds/topics.yaml": crd()}, at="charts/broker"),
    **cli.chart({"templates/topic.yaml": resource()}, at="charts/shop"),
}


def kustomization(name, **spec):
    body = {"interval": "5m", "prune": True, "sourceRef": SOURCE, "path": f"./{name}", **spec}
    return text("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, body, namespace="flux-system")


def after(*names):
    return {"dependsOn": [{"name": name} for name in names]}


def cluster(**directories):
    """A Kustomization for each folder, given as its spec and its objects."""
    source = text("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", REPOSITORY, namespace="flux-system")
    children = [kustomization(name, **spec) for name, (spec, *_) in directories.items()]
    files = {f"{name}/all.yaml": "---\n".join(objects) for name, (_, *objects) in directories.items()}
    return {"flux-system/sync.yaml": "---\n".join([source, kustomization("flux-system"), *children]), **files}


def levels(report, rule):
    return [each.level for each in report.of(rule)]


BROKER, SHOP = helm_release("broker"), helm_release("shop")
PLAIN = resource(namespace="shop")
ORDERS = {
    "nothing": (cluster(infra=({}, BROKER), apps=({}, SHOP)), ["warning"]),
    "through another release": (
        cluster(apps=({}, BROKER, helm_release("db", **after("broker")), helm_release("shop", **after("db")))),
        [],
    ),
    "by Kustomizations": (cluster(infra=({"wait": True}, BROKER), apps=(after("infra"), SHOP)), []),
    "by a health check": (
        cluster(
            infra=({"healthChecks": [{"kind": "Deployment", "name": "broker"}]}, BROKER), apps=(after("infra"), SHOP)
        ),
        [],
    ),
    "by the parent's": (
        cluster(infra=({"wait": True}, BROKER), all=(after("infra"), kustomization("apps"))) | {"apps/all.yaml": SHOP},
        [],
    ),
    "without waiting": (cluster(infra=({}, BROKER), apps=(after("infra"), SHOP)), ["note"]),
    "the wrong way round": (cluster(apps=({}, helm_release("broker", **after("shop")), SHOP)), ["warning"]),
    "a plain copy of the CRD": (cluster(apps=({}, BROKER, SHOP, crd())), []),
    "a release that skips its CRDs": (
        cluster(apps=({}, helm_release("broker", install={"crds": "Skip"}, upgrade={"crds": "Skip"}), SHOP)),
        [],
    ),
    "a release whose install skips them": (
        cluster(apps=({}, helm_release("broker", install={"crds": "Skip"}), SHOP)),
        [],
    ),
    "a plain object that is tried again": (cluster(infra=({}, BROKER), apps=({}, PLAIN)), []),
    "a plain object that holds the release back": (cluster(infra=({}, BROKER, PLAIN)), ["warning"]),
}


@pytest.mark.parametrize("name", ORDERS)
def test_what_orders_a_release_after_its_crd(tmp_path, name):
    files, expected = ORDERS[name]
    report = cli.check(cli.write(tmp_path, CHARTS | cli.chart(at="charts/db") | files), "--flux-version", "2.7")
    assert levels(report, "skew/crd-not-ordered") == expected


def test_the_crd_of_another_release_judges_a_resource(tmp_path):
    files = cluster(apps=({}, BROKER, helm_release("shop", **after("broker")), resource(spec={"x": 1}, namespace="a")))
    files["charts/shop/templates/topic.yaml"] = resource(spec={"x": 1})
    report = cli.check(cli.write(tmp_path, CHARTS | files), "--flux-version", "2.7")
    found = report.of("skew/custom-resource")
    assert {(each.file, each.level) for each in found} == {
        ("apps/all.yaml", "error"),
        ("charts/shop/templates/topic.yaml", "warning"),
    }
    assert all("of HelmRelease flux-system/broker" in each.message for each in found)
    assert "example.com/v1" not in [each.subject for each in report.unchecked]


@pytest.mark.parametrize(
    ("flux", "upgrade", "new", "changed", "dropped"),
    [
        ("2.1", {}, ["error"], ["error"], []),
        ("2.7", {}, [], ["error"], []),
        ("2.7", {"crds": "Skip"}, ["error"], ["error"], []),
        ("2.7", {"crds": "CreateReplace"}, [], [], ["error"]),
        ("2.8", {}, [], ["warning"], ["warning"]),
        ("2.8", {"serverSideApply": "enabled"}, [], [], ["error"]),
        ("2.8", {"serverSideApply": "disabled"}, [], ["error"], []),
    ],
)
def test_what_flux_does_with_the_crds_folder(tmp_path, flux, upgrade, new, changed, dropped):
    release = helm_release("broker", "v2beta1" if flux == "2.1" else "v2", upgrade=upgrade)
    cli.commit(tmp_path, cli.chart({"crds/topics.yaml": crd()}, at="charts/broker") | cluster(apps=({}, release)))
    files = {
        "crds/topics.yaml": crd("v2"),
        "crds/queues.yaml": crd(kind="Queue"),
        "templates/topic.yaml": resource("v2"),
        "templates/queue.yaml": resource(kind="Queue"),
    }
    cli.write(tmp_path, cli.chart(files, at="charts/broker", version="2.0.0"))
    report = cli.check(tmp_path, "--base", "HEAD", "--flux-version", flux)
    found = report.of("skew/crd-not-upgraded")
    assert [each.level for each in found if each.file.endswith("queue.yaml")] == new
    assert [each.level for each in found if each.file.endswith("topic.yaml")] == changed
    assert levels(report, "skew/crd-stored-version") == dropped


@pytest.mark.parametrize(
    ("flux", "install", "expected"),
    [
        ("2.3", {}, ["error"]),
        ("2.3", {"crds": "Skip"}, []),
        ("2.4", {}, []),
        ("2.7", {"disableTakeOwnership": True}, ["error"]),
        (None, {}, ["warning"]),
    ],
)
def test_flux_may_take_the_first_copy_over(tmp_path, flux, install, expected):
    files = cli.chart({"crds/topics.yaml": crd(), "templates/topics.yaml": crd()}, at="charts/broker")
    files |= cluster(apps=({}, helm_release("broker", install=install)))
    report = cli.check(cli.write(tmp_path, files), *(["--flux-version", flux] if flux else []))
    assert levels(report, "skew/crd-twice") == expected


def test_a_word_that_flux_quotes_is_no_error(tmp_path):
    files = {"crds/a.yaml": crd(spec={"tls": {"type": "string"}}), "templates/b.yaml": resource()[:-3] + "{tls: off}\n"}
    tree = cli.chart(files, at="charts/broker") | cluster(apps=({}, BROKER))
    assert levels(cli.check(cli.write(tmp_path, tree)), "skew/custom-resource") == ["warning"]


@pytest.mark.parametrize(("upgrade", "expected"), [("Skip", []), ("Create", ["error"])])
def test_a_crds_folder_that_is_never_applied_is_not_refused(tmp_path, upgrade, expected):
    files = cli.chart({"crds/topics.yaml": crd().replace("k8s.io/v1", "k8s.io/v1beta1")}, at="charts/broker")
    files |= cluster(apps=({}, helm_release("broker", install={"crds": "Skip"}, upgrade={"crds": upgrade})))
    assert levels(cli.check(cli.write(tmp_path, files)), "skew/removed-api") == expected
