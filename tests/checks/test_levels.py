"""A failure with no condition left is an error, and a warning states its condition."""

from pathlib import Path

import pytest

from tests.support import cli, crds, pages
from tests.support.changes import KEEP, bootstrap, claim, deployment, helm_release, job, manifest, mending_hook

ROLLS_BACK = "upgrade: {remediation: {retries: 3}}"
KEPT_SECRET = manifest("Secret", "key-{{ .Chart.Version }}", KEEP)
STATEFUL_SET = """\
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: %d
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db, volumeMounts: [{name: injected, mountPath: /data}]}]}
"""


def check_chart(root: Path, template: str, *args: str, **metadata: str) -> cli.Report:
    return cli.check(cli.write(root, cli.chart({"templates/all.yaml": template}, **metadata)), *args)


def check_under_flux(root: Path, template: str, spec: str, *args: str) -> cli.Report:
    chart = cli.chart({"templates/all.yaml": template}, at="charts/app")
    cli.commit(root, {**bootstrap(), **chart, "clusters/prod/app.yaml": helm_release("app", spec)})
    return cli.check(root, "--jobs", "1", *args)


@pytest.mark.parametrize(
    ("helm", "level"), [("3.19", "error"), ("4.1", "error"), ("4.0.4", "error"), ("4.0", "warning"), ("", "warning")]
)
def test_a_rollback_on_an_affected_helm_is_an_error(helm: str, level: str, tmp_path: Path) -> None:
    report = check_chart(tmp_path, KEPT_SECRET, *(["--helm-version", helm] if helm else []))

    assert report.only("keep/moving-name").level == level
    assert report.code == (level == "error")


@pytest.mark.parametrize(
    ("flux", "spec", "level", "words"),
    [
        ("2.7", ROLLS_BACK, "error", "Flux rolls back"),
        ("2.7", "timeout: 5m", "warning", "only if you roll back by hand"),
        ("2.8", ROLLS_BACK, "warning", "before Flux 2.8.8"),
        ("2.8.2", ROLLS_BACK, "error", "Helm 4.1"),
    ],
)
def test_a_rollback_under_flux(flux: str, spec: str, level: str, words: str, tmp_path: Path) -> None:
    finding = check_under_flux(tmp_path, KEPT_SECRET, spec, "--flux-version", flux).only("keep/moving-name")

    assert finding.level == level
    assert words in finding.message


@pytest.mark.parametrize("rule", ["upgrade/hook-exists", "upgrade/nameless-entry", "keep/dropped-object"])
def test_a_bug_of_helm_3_is_a_warning_if_the_helm_is_unknown(rule: str, tmp_path: Path) -> None:
    example = pages.page(rule).failing
    at = example.arguments.index("--helm-version")
    unknown = pages.Example(example.files, example.arguments[:at] + example.arguments[at + 2 :], before=example.before)

    assert unknown.check(tmp_path).only(rule).level == "warning"


@pytest.mark.parametrize(
    ("template", "rule", "level"),
    [
        (claim("data-{{ randNumeric 8 }}"), "upgrade/moving-name", "error"),
        (claim("data-{{ .Chart.Version }}"), "upgrade/moving-name", "warning"),
        (job("seed", "seed:v{{ .Release.Revision }}"), "upgrade/moving-field", "error"),
        (
            job("seed", "seed:v{{ .Release.Revision }}", "ttlSecondsAfterFinished: 60"),
            "upgrade/moving-field",
            "warning",
        ),
        (
            job("seed", "seed:v{{ .Release.Revision }}") + "---\n" + mending_hook("jobs", "delete"),
            "upgrade/moving-field",
            "warning",
        ),
        (
            claim(metadata="annotations: {helm.sh/resource-policy: keep, helm.sh/hook: pre-install}"),
            "keep/on-hook",
            "warning",
        ),
    ],
    ids=["random PVC", "versioned PVC", "Job", "expiring Job", "Job that a hook deletes", "reinstall"],
)
def test_only_what_every_upgrade_meets_is_an_error(template: str, rule: str, level: str, tmp_path: Path) -> None:
    assert check_chart(tmp_path, template).only(rule).level == level


@pytest.mark.parametrize(
    ("command", "level"),
    [
        ("[kubectl, rollout, restart, deployment/web]", "error"),
        ("[sh, -c, 'kubectl rollout restart deployment/web']", "error"),
        ("[sh, -c, 'test -f /skip && kubectl rollout restart deployment/web']", "warning"),
        ("[kubectl, set, image, deployment/web, a=b]", "warning"),
    ],
)
def test_a_hook_that_only_runs_a_forbidden_command_fails(command: str, level: str, tmp_path: Path) -> None:
    hook = mending_hook("deployments", "get").replace("image: a}", f"image: a, command: {command}}}")

    assert check_chart(tmp_path, hook).only("rbac/kubectl").level == level


def test_a_hook_that_runs_kubectl_before_its_binding_fails(tmp_path: Path) -> None:
    account, role, binding, hook = mending_hook("pods", "list").split("---\n")
    late_binding = binding.replace("pre-upgrade", "post-upgrade")
    hook = hook.replace("image: a}", "image: a, command: [kubectl, get, pods]}")

    finding = check_chart(tmp_path, "---\n".join([account, role, late_binding, hook])).only("rbac/hook-account")

    assert finding.level == "error"
    assert 'cannot list resource "pods"' in finding.outcome


@pytest.mark.parametrize(
    ("delay", "more", "spec", "condition"),
    [
        (400, "replicas: 1", "timeout: 5m", ""),
        (200, "minReadySeconds: 200", "timeout: 5m", "if the wait counts minReadySeconds"),
        (400, "strategy: {rollingUpdate: {maxUnavailable: 1}}", "timeout: 5m", "if Helm waits for those Pods"),
        (400, "replicas: 1", "install: {timeout: 10m}", "if the upgrade restarts its Pods"),
    ],
)
def test_a_slow_start(delay: int, more: str, spec: str, condition: str, tmp_path: Path) -> None:
    probe = f"readinessProbe: {{tcpSocket: {{port: 80}}, initialDelaySeconds: {delay}}}"
    slow = deployment().replace("image: a}", f"image: a, {probe}}}").replace("\nspec:\n", f"\nspec:\n  {more}\n")

    finding = check_under_flux(tmp_path, slow, spec).only("release/timeout-too-short")

    assert finding.level == ("warning" if condition else "error")
    assert condition in finding.message


@pytest.mark.parametrize(("wait", "levels"), [(False, ["error"]), (True, [])])
def test_a_health_check_that_never_passes(wait: bool, levels: list[str], tmp_path: Path) -> None:
    check = {"apiVersion": "extensions/v1beta1", "kind": "Deployment", "name": "web", "namespace": "apps"}
    source = {"kind": "GitRepository", "name": "flux-system"}
    spec = {"interval": "5m", "prune": True, "sourceRef": source, "wait": wait, "healthChecks": [check]}
    text = crds.text("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec, namespace="flux-system")

    report = cli.check(tmp_path, "-", stdin=text)

    assert [finding.level for finding in report.of("skew/dead-reference")] == levels


@pytest.mark.parametrize(
    ("replicas", "mutated", "level"),
    [(1, "", "error"), (0, "", "warning"), (1, "pods", "warning"), (1, "services", "error")],
)
def test_a_stateful_set_that_gets_no_pods(replicas: int, mutated: str, level: str, tmp_path: Path) -> None:
    rules = (
        f"webhooks: [{{rules: [{{operations: ['*'], apiGroups: [''], apiVersions: [v1], resources: [{mutated}]}}]}}]"
    )
    webhook = manifest("MutatingWebhookConfiguration", "injector", "", rules, "admissionregistration.k8s.io/v1")

    report = check_chart(tmp_path, f"{STATEFUL_SET % replicas}---\n{webhook}", "--kube-version", "1.31")

    assert [finding.level for finding in report.findings if "its Pods are not" in finding.message] == [level]


@pytest.mark.parametrize(
    ("template", "kube_version", "rule"),
    [
        (manifest("FlowSchema", "a", api_version="flowcontrol.apiserver.k8s.io/v1beta3"), "", "skew/removed-api"),
        (manifest("ConfigMap", "a"), "<1.33.0-0", "skew/kube-version"),
        (
            deployment().replace("image: a}", "image: a, securityContext: {procMount: Unmasked}}"),
            "",
            "chart/invalid-field",
        ),
    ],
    ids=["API", "kubeVersion", "validation"],
)
def test_an_assumed_target_gives_no_error_that_older_clusters_lack(
    template: str, kube_version: str, rule: str, tmp_path: Path
) -> None:
    assumed = check_chart(tmp_path, template, kubeVersion=kube_version).only(rule)

    assert assumed.level == "warning"
    assert "set --kube-version" in assumed.message
    assert cli.check(tmp_path, "--kube-version", "1.36").only(rule).level == "error"


def test_plain_manifests_without_flux_get_no_message_about_flux(tmp_path: Path) -> None:
    invalid = deployment().replace("image: a}", "image: a, typo: 1, env: [{name: A}, {name: A}]}")
    files = {"web.yaml": invalid, "settings.yaml": manifest("ConfigMap", "a", "labels: {a: 1}")}

    report = cli.check(cli.write(tmp_path, files), "--kube-version", "1.34")

    assert {finding.rule for finding in report.findings} == {
        "skew/unknown-field",
        "chart/duplicate-entry",
        "chart/wrong-type",
    }
    assert not [finding for finding in report.findings if "Flux" in finding.message + finding.help + finding.label]


def test_an_invalid_field_fails_with_its_object_and_path(tmp_path: Path) -> None:
    finding = check_chart(tmp_path, deployment().replace(", image: a", "")).only("chart/invalid-field")

    assert finding.outcome == '"web" is invalid: …spec.template.spec.containers[0].image: Required value'


def test_a_stateful_set_overwrites_the_host_name_of_its_pods(tmp_path: Path) -> None:
    template = (STATEFUL_SET % 1).replace("spec: {", "spec: {hostname: Not_Valid, volumes: [{name: injected}], ")

    assert check_chart(tmp_path, template, "--kube-version", "1.31").findings == []
