"""The release gate, driven by real helm."""

import pytest

from tests.support import cli, rbac
from tests.support.changes import KEEP, claim, deployment, manifest
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import Webhook

DENIED = 'admission webhook "releases.chartlint.internal" denied the request'
PASSWORD = "correct-horse-battery"
CONFIG = "version: 1\nrules: {keep/on-hook: 'off', keep/ineffective: error}\ncustomRules: policy/\n"
RULES = """
version: 1
rules:
  - id: custom/no-pins
    match: {kinds: [ConfigMap]}
    schema: {properties: {data: {not: {required: [pin]}}}}
    message: it must hold no pin
"""


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    values = {"mode": "enforce", "rights": {"readReleases": True}, "config": CONFIG}
    with Webhook(plane, tmp_path_factory.mktemp("pod"), customRules={"policy/pins.yaml": RULES}, **values) as webhook:
        yield webhook


@pytest.fixture
def site(webhook, helm, tmp_path):
    return Site(webhook.plane, helm, tmp_path)


def chart(*objects, values=""):
    return Example(cli.chart({"templates/all.yaml": "---\n".join(objects), "values.yaml": values}))


def settings(value, metadata=""):
    return manifest("ConfigMap", "settings", metadata, f"data: {{{value}}}")


def deployed(site, *objects, **values):
    attempt = site.deploy(chart(*objects, **values))
    assert attempt.succeeded, attempt.output
    return attempt.output


def denied(site, *objects, flags=(), **values):
    attempt = site.deploy(chart(*objects, **values), *flags)
    assert not attempt.succeeded and DENIED in attempt.output, attempt.output
    return attempt.output


def kubectl(site, *arguments):
    done = site.plane.kubectl(*arguments, "--namespace", site.namespace)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_an_upgrade_that_would_fail_half_way_is_refused_whole(site):
    deployed(site, settings("step: old"), deployment("old"))

    output = denied(site, settings("step: new"), deployment("new"), flags=["--atomic"])

    assert "error[upgrade/immutable-field]" in output
    assert "is immutable" not in output.replace("upgrade/immutable-field", "")
    assert kubectl(site, "get", "configmap/settings", "--output=jsonpath={.data.step}") == "old"
    assert kubectl(site, "get", "secrets", "--output=name").split() == ["secret/sh.helm.release.v1.web.v1"]


@pytest.mark.parametrize("cascade", ["background", "orphan"])
def test_deleting_the_deployment_first_cures_it(site, cascade):
    deployed(site, deployment("old"))
    denied(site, deployment("new"))

    kubectl(site, "delete", "deployment/web", f"--cascade={cascade}")

    assert "chartlint" not in deployed(site, deployment("new"))


def test_an_object_that_was_mended_by_hand_is_no_ground(site):
    deployed(site, deployment("old"))
    live = kubectl(site, "get", "deployment/web", "--output=json")
    replaced = site.plane.kubectl("replace", "--force", "--filename=-", stdin=live.replace('"old"', '"new"'))
    assert replaced.returncode == 0, replaced.stderr

    deployed(site, deployment("new"))


def test_a_claim_is_saved_until_the_live_one_is_kept(site):
    deployed(site, settings("a: b"), claim())
    assert "error[upgrade/data-deleted]" in denied(site, settings("a: b"))

    kubectl(site, "annotate", "pvc/data", "helm.sh/resource-policy=keep")

    deployed(site, settings("a: b"))
    assert kubectl(site, "get", "pvc/data", "--output=jsonpath={.metadata.deletionTimestamp}") == ""


def test_a_rollback_and_an_uninstall_are_never_denied(site):
    deployed(site, settings("a: b"))
    deployed(site, settings("a: b"), claim())

    assert site.helm("rollback", "web", "1").succeeded  # which deletes the claim
    assert site.helm("uninstall", "web").succeeded


def test_a_warning_shows_in_helms_output(site):
    deployed(site, claim(), settings("a: b", KEEP))

    output = deployed(site, claim())

    assert "chartlint: warning[keep/dropped-object]" in output


@pytest.mark.parametrize(("label", "is_warned"), [("warn", True), ("enforec", True), ("off", False)])
def test_the_label_of_a_namespace_is_a_way_out(site, label, is_warned):
    deployed(site, settings("a: b"), claim())

    kubectl(site, "label", f"namespace/{site.namespace}", f"chartlint/mode={label}")

    assert ("error[upgrade/data-deleted]" in deployed(site, settings("a: b"))) == is_warned


def test_an_annotation_suppresses(site):
    denied(site, settings("pin: '1'"))

    output = deployed(site, settings("pin: '1'", "annotations: {chartlint/ignore: custom/no-pins -- for a test}"))

    assert "chartlint" not in output


def test_the_config_sets_levels(site):
    assert "error[keep/ineffective]" in denied(site, settings("a: b", "labels: {helm.sh/resource-policy: keep}"))
    hook = "annotations: {helm.sh/resource-policy: keep, helm.sh/hook: pre-install}"
    assert "chartlint" not in deployed(site, settings("a: b", hook))


def test_the_installer_is_the_user_of_the_request(site):
    account, user = rbac.account(site.namespace, "deployer"), f"system:serviceaccount:{site.namespace}:deployer"
    role = rbac.role("deployer", site.namespace, rbac.rule("core", "secrets", "*"), rbac.rule("core", "*", "get"))
    rbac.apply(site.plane, [role, rbac.binding("deployer", site.namespace, "Role/deployer", account)])

    output = denied(site, settings("a: b"), flags=["--kube-as-user", user])

    assert "error[rbac/installer-rights]" in output
    role["rules"].append(rbac.rule("core", "configmaps", "create patch"))
    site.plane.request("PUT", rbac.path_of(site.plane, role), role)
    # It may not delete them, which does not stop this install.
    assert site.deploy(chart(settings("a: b")), "--kube-as-user", user).succeeded


def test_secret_values_reach_no_message_log_or_metric(site, webhook):
    def secret(password):
        body = manifest("Secret", "login", rest="immutable: true\nstringData: {password: {{ .Values.password }}}")
        return {"values": f"password: {password}"}, body

    values, body = secret(f"old-{PASSWORD}")
    deployed(site, body, **values)
    values, body = secret(PASSWORD)

    output = denied(site, body, settings("a: b", "labels: {a: '{{ .Values.password }} !'}"), **values)

    assert "upgrade/immutable-field" in output and "chart/invalid-field" in output
    assert PASSWORD not in output + webhook.log + webhook.call("/metrics")[1]
