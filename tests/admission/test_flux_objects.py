"""HelmReleases and sources, applied with real kubectl as kustomize-controller applies them."""

import json
import re

import pytest

from tests.support import cli, rbac
from tests.support.changes import claim
from tests.support.control_plane import ApiError
from tests.support.flux_examples import flux_object
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import CONFIGURATION, Webhook, bind, key_pair, review_of

ITSELF = [{"name": "web"}]
FAIL_OPEN = 'chartlint_fail_open_total{cause="%s"}'


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    with Webhook(plane, tmp_path_factory.mktemp("pod"), mode="enforce", rights={"readReleases": True}) as webhook:
        yield webhook


@pytest.fixture
def namespace(webhook):
    return webhook.plane.new_namespace()


def release(namespace, **spec):
    return flux_object("HelmRelease", **spec) | {"metadata": {"name": "web", "namespace": namespace}}


def apply(plane, body, *flags):
    return plane.kubectl("apply", "--server-side", "--filename=-", *flags, stdin=json.dumps(body))


def path_of(namespace):
    return f"/apis/helm.toolkit.fluxcd.io/v2/namespaces/{namespace}/helmreleases/web"


def set_mode(plane, namespace, mode):
    plane.request("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": {"chartlint/mode": mode}}})


@pytest.mark.parametrize("dry_run", [False, True])
def test_flux_does_not_take_a_denial_for_an_immutable_field(plane, namespace, dry_run):
    # The finding quotes the name.
    body = release(namespace, releaseName="field is immutable; immutable field")

    with pytest.raises(ApiError) as raised:
        plane.apply(path_of(namespace), body, dry_run=dry_run)

    status = json.loads(str(raised.value).partition(": ")[2])
    assert (status["code"], status["reason"]) == (403, "Forbidden")
    assert "error[release/invalid-spec]" in status["message"]
    assert not re.search(r"is\simmutable|immutable\sfield", status["message"])


def test_what_may_come_in_the_same_batch_is_only_a_warning(plane, namespace):
    spec = {"serviceAccountName": "later", "dependsOn": [{"name": "db"}]}

    done = apply(plane, release(namespace, valuesFrom=[{"kind": "Secret", "name": "later"}], **spec))

    assert done.returncode == 0, done.stderr
    for rule in ("release/missing-source", "release/missing-dependency", "release/missing-values", "rbac/"):
        assert f"Warning: chartlint: warning[{rule}" in done.stderr


def test_a_dependency_may_be_reversed_in_one_batch(plane, namespace):
    assert apply(plane, release(namespace, dependsOn=[{"name": "db"}])).returncode == 0

    done = apply(plane, release(namespace, dependsOn=ITSELF) | {"metadata": {"name": "db", "namespace": namespace}})

    assert done.returncode == 0 and "warning[release/dependency-cycle]" in done.stderr


def test_a_valid_release_gets_no_warning(plane, webhook, namespace):
    source = flux_object("HelmRepository") | {"metadata": {"name": "web", "namespace": namespace}}
    binding = rbac.binding("flux", namespace, "ClusterRole/admin", rbac.account(namespace, "default"))
    assert apply(plane, source).stderr == apply(plane, binding).stderr == ""

    done = apply(plane, release(namespace, serviceAccountName="default"))

    assert (done.returncode, done.stderr) == (0, "")
    assert webhook.metric('chartlint_reviews_total{subject="flux",verdict="allowed"}') >= 2


def test_an_existing_invalid_release_can_be_reapplied_changed_suspended_and_deleted(plane, namespace):
    set_mode(plane, namespace, "off")
    invalid = release(namespace, dependsOn=ITSELF)
    invalid["metadata"]["finalizers"] = ["finalizers.fluxcd.io"]
    assert apply(plane, invalid).returncode == 0
    set_mode(plane, namespace, "enforce")

    def changed(**spec):
        return apply(plane, invalid | {"spec": invalid["spec"] | spec})

    assert changed().stderr == ""
    assert changed(releaseName="Web!").returncode == 1
    assert "(as before this change)" in changed(interval="1h").stderr
    assert changed(releaseName="Web!", suspend=True).returncode == 0
    plane.request("DELETE", path_of(namespace))
    plane.request("PATCH", path_of(namespace), {"metadata": {"finalizers": None}})
    assert plane.get(path_of(namespace).removesuffix("/web"))["items"] == []


def test_a_change_that_makes_flux_delete_a_pvc_is_denied_until_that_is_gone(plane, webhook, helm3, tmp_path):
    site = Site(plane, helm3, tmp_path)
    assert apply(plane, release(site.namespace)).returncode == 0
    assert site.deploy(Example(cli.chart({"templates/claim.yaml": claim()}))).succeeded
    renamed = release(site.namespace, releaseName="shop")
    assert apply(plane, renamed, "--dry-run=server").returncode == 0  # a PVC that was never bound holds no data
    bind(plane, site.namespace)

    assert "error[upgrade/release-replaced]" in apply(plane, renamed).stderr
    assert plane.kubectl("delete", "pvc/data", "--namespace", site.namespace).returncode == 0
    assert apply(plane, renamed).returncode == 0


def applied_by(kustomization, body, name="web"):
    labels = {"kustomize.toolkit.fluxcd.io/name": kustomization, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
    return body | {"metadata": body["metadata"] | {"name": name, "labels": labels}}


def test_a_rename_is_denied_only_if_it_loses_data(plane, webhook, helm3, tmp_path):
    site = Site(plane, helm3, tmp_path)
    body = release(site.namespace, releaseName="web")
    assert apply(plane, applied_by("apps", body)).returncode == 0
    assert site.deploy(Example(cli.chart({"templates/claim.yaml": claim()}))).succeeded

    def renamed(kustomization):
        return apply(plane, applied_by(kustomization, body, "shop"), "--dry-run=server")

    assert "error[release/duplicate-release]" in renamed("another").stderr
    harmless = renamed("apps")
    assert harmless.returncode == 0 and "is removed in this change" in harmless.stderr
    bind(plane, site.namespace)
    harmful = renamed("apps")
    assert harmful.returncode == 1 and "deletes a PersistentVolumeClaim with its data" in harmful.stderr
    assert apply(plane, applied_by("apps", release(site.namespace, releaseName="web", suspend=True))).returncode == 0
    assert "duplicate-release" not in renamed("apps").stderr


def test_a_slow_api_server_means_a_warning_in_time(plane, webhook, namespace):
    before = sum(webhook.metric(FAIL_OPEN % cause) for cause in ("api", "deadline"))

    with plane.frozen():
        response = webhook.review(review_of(release(namespace, dependsOn=ITSELF, serviceAccountName="a")), seconds=1)

    assert response["allowed"]
    assert "allowed without a full check" in response["warnings"][0]
    assert sum(webhook.metric(FAIL_OPEN % cause) for cause in ("api", "deadline")) == before + 1


def test_a_certificate_is_rotated_without_a_restart(plane, webhook, namespace, tmp_path):
    pair = key_pair(tmp_path)
    webhook.write_pair({"ca.crt": "", "tls.crt": pair["tls.crt"]})
    assert webhook.call("/healthz")[0] == 200  # the old pair serves until the new one is whole

    webhook.ca = webhook.write_pair(pair)
    webhook.register(webhook.ca)

    invalid = release(namespace, dependsOn=ITSELF)
    plane.wait_for("a denial", lambda: apply(plane, invalid, "--dry-run=server").returncode == 1)
    assert "certificate reloaded" in webhook.log and webhook.process.poll() is None


def test_stopping_it_or_deleting_its_configuration_lets_everything_through(plane, webhook, namespace):
    invalid = release(namespace, dependsOn=ITSELF)

    def passes():
        return apply(plane, invalid, "--dry-run=server").returncode == 0

    assert not passes()
    webhook.process.terminate()
    assert webhook.process.wait(60) == 0
    assert passes()

    configuration = plane.get(CONFIGURATION)
    configuration["webhooks"][0]["failurePolicy"] = "Fail"
    plane.request("PUT", CONFIGURATION, configuration)
    plane.wait_for("the lock-out", lambda: not passes())
    assert plane.kubectl("delete", "validatingwebhookconfiguration", "chartlint").returncode == 0
    plane.wait_for("the way out", passes)
