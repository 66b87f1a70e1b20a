"""The release gate, driven by real helm."""

import json

import pytest

from chartlint.documents.reader import read_one
from tests.support import cli, pages, rbac
from tests.support.changes import KEEP, claim, deployment, manifest
from tests.support.flux_examples import flux_object
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import Webhook, bind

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


class QuickSite(Site):
    """Helm does not parse the cluster's OpenAPI schema, which takes a third of its time and is not needed here."""

    def deploy(self, example, *more):
        return super().deploy(example, "--disable-openapi-validation", *more)


@pytest.fixture
def site(webhook, helm, tmp_path):
    return QuickSite(webhook.plane, helm, tmp_path)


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


def of_flux(site, **spec):
    """Adds a HelmRelease for the site's release, and gives the labels that Flux would put on its objects."""
    body = flux_object("HelmRelease", **spec) | {"metadata": {"name": "web", "namespace": site.namespace}}
    site.plane.apply(rbac.path_of(site.plane, body), body)
    return f"labels: {{helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: {site.namespace}}}"


def deployer(site, *rules):
    """The flags to install as an account that may keep records, read, and do that."""
    name, account = site.namespace, rbac.account(site.namespace, "deployer")
    role = rbac.role("deployer", name, rbac.rule("core", "secrets", "*"), rbac.rule("core", "*", "get"), *rules)
    rbac.apply(site.plane, [role, rbac.binding("deployer", name, "Role/deployer", account)])
    return ["--kube-as-user", f"system:serviceaccount:{name}:deployer"]


def test_an_upgrade_that_would_fail_half_way_is_denied_before_it_starts(site):
    deployed(site, settings("step: old"), deployment("old"))

    output = denied(site, settings("step: new"), deployment("new"), flags=["--atomic"])

    assert "error[upgrade/immutable-field]" in output
    assert "is immutable" not in output.replace("upgrade/immutable-field", "")
    assert kubectl(site, "get", "configmap/settings", "--output=jsonpath={.data.step}") == "old"
    assert kubectl(site, "get", "secrets", "--output=name").split() == ["secret/sh.helm.release.v1.web.v1"]


@pytest.mark.parametrize("cascade", ["background", "orphan"])
def test_deleting_the_deployment_first_fixes_it(site, cascade):
    deployed(site, deployment("old"))
    denied(site, deployment("new"))

    kubectl(site, "delete", "deployment/web", f"--cascade={cascade}")

    assert "chartlint" not in deployed(site, deployment("new"))


def test_an_object_that_was_fixed_by_hand_is_not_denied(site):
    deployed(site, deployment("old"))
    live = kubectl(site, "get", "deployment/web", "--output=json")
    replaced = site.plane.kubectl("replace", "--force", "--filename=-", stdin=live.replace('"old"', '"new"'))
    assert replaced.returncode == 0, replaced.stderr

    deployed(site, deployment("new"))


def test_a_hook_that_may_delete_the_object_first_gives_a_warning(site):
    deployed(site, deployment("old"))
    hook = json.dumps(rbac.hook(rbac.workload("Job", "recreate"), "pre-upgrade")) + "\n"
    denied(site, deployment("new"), hook)

    role = rbac.role("recreate", site.namespace, rbac.rule("apps", "deployments", "delete", "web"))
    binding = rbac.binding("recreate", site.namespace, "Role/recreate", rbac.account(site.namespace, "default"))
    permissions = [json.dumps(rbac.hook(body, "pre-upgrade", -1)) + "\n" for body in (role, binding)]

    output = site.deploy(chart(deployment("new"), hook, *permissions), "--no-hooks").output  # no Job ever ends here

    assert DENIED not in output and "unless the hook Job recreate fixes that first" in output


def test_a_program_that_will_not_start_does_not_stop_its_install(site):
    kubeapps = pages.page("skew/api-consumer").failing.files["kubeapps.yaml"].replace("  namespace: kubeapps\n", "")

    assert "warning[skew/api-consumer]" in deployed(site, kubeapps)


def test_an_upgrade_may_hold_an_object_twice(site):
    deployed(site, settings("a: b"))

    assert "warning[chart/duplicate-object]" in deployed(site, settings("a: c"), settings("a: d"))


def test_an_update_may_keep_a_value_that_its_crd_now_rejects(site):
    group = f"{site.namespace}.example.com"

    def define(maximum):
        schema = {"type": "object", "properties": {"size": {"type": "integer", "maximum": maximum}}}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Pool", "plural": "pools"}}
        crd = rbac.thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"pools.{group}")
        site.plane.apply(rbac.path_of(site.plane, crd), crd | {"spec": spec | {"versions": [version]}})
        site.plane.wait_for("the CRD", lambda: site.plane.get(f"/apis/{group}/v1"))

    def pool(label, size, name="web"):
        return manifest("Pool", name, f"labels: {{step: {label}}}", f"size: {size}", f"{group}/v1")

    define(9)
    deployed(site, pool("old", 5))
    define(3)

    assert "error[skew/custom-resource]" in denied(site, pool("new", 6))
    assert "error[skew/custom-resource]" in denied(site, pool("old", 5), pool("new", 5, "second"))
    assert "warning[skew/custom-resource]" in deployed(site, pool("new", 5))


def test_a_pvc_is_protected_until_the_live_one_is_kept(site):
    deployed(site, settings("a: b"), claim())
    bind(site.plane, site.namespace)
    output = denied(site, settings("a: b"))
    assert "error[upgrade/data-deleted]" in output
    assert f"kubectl annotate persistentvolumeclaim/data -n {site.namespace} helm.sh/resource-policy=keep" in output

    kubectl(site, "annotate", "pvc/data", "helm.sh/resource-policy=keep")

    deployed(site, settings("a: b"))
    assert kubectl(site, "get", "pvc/data", "--output=jsonpath={.metadata.deletionTimestamp}") == ""


def test_a_pvc_that_was_never_bound_may_go(site):
    deployed(site, settings("a: b"), claim())

    assert "chartlint" not in deployed(site, settings("a: b"))


def test_an_invalid_hook_denies_only_where_hooks_are_known_to_run(site):
    def hook(metadata=""):
        return manifest("ConfigMap", "Setup", f"annotations: {{helm.sh/hook: post-install}}\n  {metadata}")

    attempt = site.deploy(chart(settings("a: b"), hook()), "--no-hooks")
    assert attempt.succeeded and "unless helm runs with --no-hooks" in attempt.output
    assert site.helm("uninstall", "web").succeeded

    assert "error[chart/invalid-field]" in denied(site, settings("a: b"), hook(of_flux(site)))


def test_a_field_that_a_mutating_webhook_may_fix_is_only_a_warning(site):
    def invalid(labels):
        return manifest("ConfigMap", "Settings", f"labels: {{{labels}}}")

    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    webhook = {
        "name": "fixer.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "clientConfig": {"service": {"name": "fixer", "namespace": site.namespace}},
        "rules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}},
        "objectSelector": {"matchLabels": {"fix": "it"}},
    }
    configuration = rbac.thing("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", site.namespace)
    rbac.apply(site.plane, [configuration | {"webhooks": [webhook]}])

    denied(site, invalid("fix: nothing"))
    output = site.deploy(chart(invalid("fix: it"))).output

    assert DENIED not in output and f"unless the mutating webhook {site.namespace} fixes it" in output


def test_a_field_that_a_mutating_policy_fixes_is_not_denied(site):
    name, version = site.namespace, "admissionregistration.k8s.io/v1beta1"
    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    patch = '[JSONPatch{op: "replace", path: "/metadata/labels/team", value: "shop"}]'
    spec = {
        "matchConstraints": {
            "resourceRules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        },
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        "reinvocationPolicy": "Never",
    }
    invalid = settings("a: b", "labels: {team: the shop}")
    denied(site, invalid)
    policy = rbac.thing(version, "MutatingAdmissionPolicy", name) | {"spec": spec}
    binding = rbac.thing(version, "MutatingAdmissionPolicyBinding", name) | {"spec": {"policyName": name}}
    rbac.apply(site.plane, [policy, binding])
    path = f"/api/v1/namespaces/{name}/configmaps?dryRun=All"
    site.plane.wait_for("the policy", lambda: site.plane.request("POST", path, read_one(invalid).value))

    assert f"unless the MutatingAdmissionPolicy {name} fixes it" in deployed(site, invalid)


def test_values_from_a_secret_are_not_quoted_whatever_their_key(site):
    labels = of_flux(site, valuesFrom=[{"kind": "Secret", "name": "values"}], values={"inline": "public-name"})
    inline, secret = (deployment(f"{{{{ .Values.{key} }}}}", key) for key in ("inline", "motto"))
    objects = (settings("a: b", labels), inline, secret)
    assert site.deploy(chart(*objects), "--set=inline=former-name,motto=old-riddle").succeeded

    output = denied(site, *objects, flags=["--set=inline=public-name,motto=new-riddle"])

    assert "public-name" in output and "riddle" not in output


def test_a_rollback_and_an_uninstall_are_never_denied(site):
    deployed(site, settings("a: b"))
    deployed(site, settings("a: b"), claim())

    assert site.helm("rollback", "web", "1").succeeded  # which deletes the PVC
    assert site.helm("uninstall", "web").succeeded


def test_a_broken_rollback_is_a_warning_in_helms_output(site):
    deployed(site, claim(), settings("a: b", KEEP))

    output = deployed(site, claim())

    assert "chartlint: warning[keep/dropped-object]" in output


@pytest.mark.parametrize(("label", "is_warned"), [("warn", True), ("enforec", True), ("off", False)])
def test_the_label_of_a_namespace_sets_the_mode(site, label, is_warned):
    deployed(site, settings("a: b"), claim())
    bind(site.plane, site.namespace)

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
    flags = deployer(site)
    assert "error[rbac/installer-rights]" in denied(site, settings("a: b"), flags=flags)

    role = rbac.role("more", site.namespace, rbac.rule("core", "configmaps", "create patch"))
    account = rbac.account(site.namespace, "deployer")
    rbac.apply(site.plane, [role, rbac.binding("more", site.namespace, "Role/more", account)])
    # It may not delete them, which does not stop this install.
    assert site.deploy(chart(settings("a: b")), *flags).succeeded


def test_to_take_an_object_over_needs_no_permission_to_create(site):
    kubectl(site, "create", "configmap", "settings")
    flags = deployer(site, rbac.rule("core", "configmaps", "patch"))

    assert site.deploy(chart(settings("a: b")), "--take-ownership", *flags).succeeded


def test_only_server_side_apply_needs_to_patch_what_stays_as_it_is(site):
    deployed(site, settings("a: b"))

    attempt = site.deploy(chart(settings("a: b")), *deployer(site))

    is_server_side = "APPLY_METHOD: server-side" in site.helm("get", "metadata", "web").output
    assert (DENIED in attempt.output, attempt.succeeded) == (is_server_side, not is_server_side), attempt.output


def test_secret_values_reach_no_message_log_or_metric(site, webhook):
    def secret(password):
        body = manifest("Secret", "login", rest="immutable: true\nstringData: {password: {{ .Values.password }}}")
        return {"values": f"password: {password}"}, body

    values, body = secret(f"old-{PASSWORD}")
    deployed(site, body, **values)
    values, body = secret(f"{PASSWORD}-é\nmotto: {PASSWORD}?")  # a message would escape the é
    labels = "labels: {a: '{{ .Values.password }} !', b: 'x{{ .Values.motto }}'}"

    output = denied(site, body, settings("a: b", labels), **values)

    assert "upgrade/immutable-field" in output and "chart/invalid-field" in output
    assert PASSWORD not in output + webhook.log + webhook.call("/metrics")[1]
