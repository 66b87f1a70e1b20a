"""The rules that read built-in objects: their levels, their advice, and what they leave alone."""

from dataclasses import replace
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rejections import sound_objects, with_value
from chartlint.analysis.guards import switches_to_reach
from chartlint.analysis.kubernetes_versions import bump
from chartlint.checks import built_in_rules
from chartlint.checks.skew import dead_reference
from chartlint.documents.reader import read_all
from chartlint.engine.levels import settled
from chartlint.helm.manifest import resources_of
from chartlint.kube.validation.objects import is_valid_as
from chartlint.model.data import leaves
from chartlint.model.release import Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.rule import ObjectRule, Problem
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unknown import UNKNOWN
from chartlint.workspace.cluster import FileCluster

FIELD_RULES = ("chart/duplicate-entry", "chart/invalid-field", "chart/wrong-type", "skew/unknown-field")
OURS = [rule for rule in built_in_rules() if rule.id in (*FIELD_RULES, "chart/duplicate-object", "skew/dead-reference")]
HELM_3, HELM_4 = Version(3, 19), Version(4, 2)
A_OFF = {("a", "off"): True}


def release_of(text: str, **changes: Any) -> Release:
    resources = (resource for document in read_all(text) for resource in resources_of(document.value, "a.yaml", 0))
    return replace(Release("web", "web", resources=tuple(resources), rendered=True), **changes)


def problems(subject: str | Release, minor: int = 34, helm: Version | None = HELM_4) -> list[tuple[str, Problem]]:
    release = release_of(subject) if isinstance(subject, str) else subject
    cluster = FileCluster(Target(Version(1, minor), helm=helm))
    return [
        (rule.id, settled(verdict))
        for rule in OURS
        for resource in (release.resources if isinstance(rule, ObjectRule) else [release])
        for verdict in rule.check(resource, cluster)
        if isinstance(verdict, Problem)
    ]


def levels(subject: str | Release, minor: int = 34, helm: Version | None = HELM_4) -> list[tuple[str, str]]:
    return [(rule, problem.level) for rule, problem in problems(subject, minor, helm)]


def pod(container: str = "", spec: str = "", metadata: str = "") -> str:
    containers = f"containers: [{{name: a, image: a, {container}}}]"
    return f"{{apiVersion: v1, kind: Pod, metadata: {{name: a, {metadata}}}, spec: {{{containers}, {spec}}}}}"


def helm_release(**install: Any) -> Resource:
    body = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": {"install": install}}
    return Resource(body, Origin("release.yaml"))


@pytest.mark.parametrize(
    ("minor", "helm", "level"),
    [
        (34, HELM_4, "error"),
        (34, HELM_3, "warning"),
        (34, None, "warning"),
        (24, HELM_3, "error"),
        (99, HELM_4, "warning"),
    ],
)
def test_the_level_of_an_unknown_field_follows_the_helm(minor: int, helm: Version | None, level: str) -> None:
    assert levels(pod("foo: 1"), minor, helm) == [("skew/unknown-field", level)]


def test_what_escapes_helms_own_validation_is_only_dropped() -> None:
    unvalidated = release_of(pod("foo: 1"), helm_release=helm_release(disableOpenAPIValidation=True))
    client_side = release_of(pod("foo: 1"), helm_release=helm_release(serverSideApply=False))

    assert levels(unvalidated, 24, HELM_3) == [("skew/unknown-field", "warning")]
    assert levels(pod("foo: null"), 24, HELM_3) == [("skew/unknown-field", "warning")]
    assert levels(client_side) == [("skew/unknown-field", "warning")]


@pytest.mark.parametrize(
    ("text", "minor", "words"),
    [
        (pod("restartPolicy: Always"), 27, "new in 1.28"),
        (pod(metadata="clusterName: a"), 25, "removed in 1.25"),
        (pod("imagePullpolicy: Always"), 34, "did you mean imagePullPolicy?"),
        (pod("limits: {cpu: 1}"), 34, "move it under `resources`"),
        (pod("nodeSelector: {}"), 34, "it belongs in spec"),
        (pod("securityContext: {fsGroup: 1}"), 34, "securityContext of the Pod"),
        (pod(spec="securityContext: {readOnlyRootFilesystem: true}"), 34, "securityContext of a container"),
    ],
)
def test_an_unknown_field_is_explained(text: str, minor: int, words: str) -> None:
    [(_, problem)] = problems(text, minor)

    assert words in f"{problem.label} {problem.help}"


def test_what_is_left_without_an_unknown_field_is_validated() -> None:
    sleeps = pod("lifecycle: {preStop: {sleep: {seconds: 5}}}")

    assert levels(sleeps, 28, HELM_3) == [("chart/invalid-field", "error"), ("skew/unknown-field", "warning")]
    assert levels(sleeps, 30, HELM_3) == []


@pytest.mark.parametrize(
    "text",
    [
        pod(f"ports: [{{containerPort: {UNKNOWN}, name: {UNKNOWN}}}], resources: {UNKNOWN}"),
        pod("volumeMounts: [{name: a, mountPath: /a}]", f"volumes: [{{name: {UNKNOWN}}}]"),
        pod("volumeMounts: [{name: a, mountPath: /a}]", f"volumes: {UNKNOWN}"),
        pod(metadata=f"labels: {{'{UNKNOWN} ': a, b: '{UNKNOWN}+'}}"),
        pod("env: [{name: A, value: null}], resources: {limits: {cpu: 1.5}}", metadata="labels: {a: null}"),
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: 'ENC[AES256_GCM,data:x]'}}",
        "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: 'a:b'}}",
        "{apiVersion: example.com/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: many}}",
    ],
)
def test_what_is_sound_or_cannot_be_known_is_left_alone(text: str) -> None:
    assert problems(text) == []


def of_kind(api_version: str, kind: str, spec: str) -> str:
    return f"{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, spec: {{{spec}}}}}"


def workload(kind: str, spec: str = "", of_pods: str = "") -> str:
    template = f"{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: a, image: a}}], {of_pods}}}}}"
    return of_kind("apps/v1", kind, f"selector: {{matchLabels: {{a: b}}}}, template: {template}, {spec}")


@pytest.mark.parametrize(
    ("text", "sound", "faulty"),
    [
        (pod(spec="runtimeClassName: %s"), "null", "''"),
        (pod("resources: {requests: {%s: 1}}"), "cpu", "example.com/gpu"),
        (
            pod(spec="topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, %s}]"),
            "whenUnsatisfiable: DoNotSchedule",
            "",
        ),
        (workload("Deployment", "minReadySeconds: %s"), "599", "600"),
        (workload("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, %s}}"), "maxUnavailable: 0", ""),
        (workload("StatefulSet", of_pods="activeDeadlineSeconds: %s"), "null", "30"),
        (of_kind("policy/v1", "PodDisruptionBudget", "minAvailable: %s"), "100%", "101%"),
        (of_kind("v1", "Service", "clusterIP: %s"), "None", "none"),
    ],
)
def test_the_edge_of_what_validation_takes(text: str, sound: str, faulty: str) -> None:
    assert levels(text % sound, 30) == []
    assert levels(text % faulty, 30) == [("chart/invalid-field", "error")]


def test_a_field_is_not_judged_while_a_feature_gate_may_drop_it() -> None:
    budget = of_kind("policy/v1", "PodDisruptionBudget", "unhealthyPodEvictionPolicy: ''")

    assert (levels(budget, 30), levels(budget, 31)) == ([], [("chart/invalid-field", "error")])


def test_the_metadata_of_a_custom_resource_is_checked() -> None:
    widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: A, labels: {a: 1}}}"

    assert levels(widget) == [("chart/invalid-field", "error"), ("chart/wrong-type", "error")]


def test_a_loose_file_of_an_unknown_api_may_be_for_another_program() -> None:
    entity = "{apiVersion: backstage.io/v1alpha1, kind: Component, metadata: {name: My_App, tags: [a], labels: {a: 1}}}"

    assert problems(release_of(entity, rendered=False)) == []
    assert len(problems(entity)) == 3


@pytest.mark.parametrize(("claim", "found"), [("data", []), ("other", [("chart/invalid-field", "error")])])
def test_a_claim_template_replaces_the_volume_of_its_name(claim: str, found: list[tuple[str, str]]) -> None:
    text = f"""
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {{name: a}}
        spec:
          selector: {{matchLabels: {{a: b}}}}
          template:
            metadata: {{labels: {{a: b}}}}
            spec: {{containers: [{{name: a, image: a}}], volumes: [{{name: data, persistentVolumeClaim: {{}}}}]}}
          volumeClaimTemplates:
            - metadata: {{name: {claim}}}
              spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}
    """

    assert levels(text) == found


@pytest.mark.parametrize(("events", "is_run"), [("pre-install", False), ("'pre-install,post-delete'", True)])
def test_a_hook_that_flux_never_runs_is_not_refused(events: str, is_run: bool) -> None:
    hook = pod("args: [1]", metadata=f"annotations: {{helm.sh/hook: {events}}}")
    release = release_of(f"{hook}\n---\n{pod()}", helm_release=helm_release(disableHooks=True))

    assert levels(release, helm=HELM_3) == [("chart/wrong-type", "error")] * is_run


def test_a_test_hook_only_warns() -> None:
    assert levels(pod("args: [1]", metadata="annotations: {helm.sh/hook: test}")) == [("chart/wrong-type", "warning")]


@pytest.mark.parametrize(
    ("test", "more", "level"),
    [
        ({}, {}, "error"),
        ({"enable": False}, {}, "warning"),
        ({"ignoreFailures": True}, {}, "warning"),
        ({}, {"install": {"remediation": {"ignoreTestFailures": True}}}, "warning"),
        ({"filters": [{"name": "a"}, {"name": "b", "exclude": True}]}, {}, "error"),
        ({"filters": [{"name": "a", "exclude": True}]}, {}, "warning"),
        ({"filters": [{"name": "b"}]}, {}, "warning"),
        ({"filters": [{"name": UNKNOWN, "exclude": True}]}, {}, "warning"),
    ],
)
def test_a_test_that_flux_runs_fails_the_release(test: dict[str, Any], more: dict[str, Any], level: str) -> None:
    owner = helm_release()
    owner.body["spec"] |= {"test": {"enable": True} | test} | more
    release = release_of(pod("args: [1]", metadata="annotations: {helm.sh/hook: test}"), helm_release=owner)

    assert levels(release) == [("chart/wrong-type", level)]


def test_a_hook_that_is_also_a_test_goes_by_its_other_event() -> None:
    hook = pod("args: [1]", metadata="annotations: {helm.sh/hook: 'test,post-install'}")
    [(_, problem)] = problems(hook)

    assert (problem.level, problem.message.split(", ")[1]) == ("error", "a post-install hook")
    assert levels(release_of(hook, helm_release=helm_release(disableHooks=True))) == [("chart/wrong-type", "warning")]


def test_only_a_hook_may_have_its_name_generated() -> None:
    generated = "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-, annotations: {%s}}}"

    assert levels(generated % "") == [("chart/invalid-field", "error")]
    assert levels(generated % "helm.sh/hook: pre-install", helm=HELM_3) == []


def test_a_loose_file_may_be_a_patch_or_have_variables() -> None:
    patch = (
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: '${NAME}'}, $patch: merge, spec: {replicas: '${N}'}}"
    )

    assert set(levels(release_of(patch, rendered=False))) == {("chart/invalid-field", "warning")}
    assert levels(release_of(pod("args: [1]"), rendered=False)) == [("chart/wrong-type", "error")]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        (pod("foo: 1"), "warning"),
        (pod("restartPolicy: Always"), "error"),
        ("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, foo: 1}", "error"),
    ],
)
def test_flux_drops_from_a_plain_object_what_its_own_types_lack(text: str, level: str) -> None:
    assert levels(release_of(text, rendered=False), 27) == [("skew/unknown-field", level)]


def test_no_secret_is_quoted() -> None:
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: hunter2!}, stringData: {b: 123456}}"

    found = [f"{each.message} {each.help} {each.outcome} {each.key}" for _, each in problems(secret)]

    assert len(found) == 2
    assert not any("hunter2" in text or "123456" in text for text in found)


@pytest.mark.parametrize(("helm", "level"), [(HELM_4, "error"), (None, "warning"), (HELM_3, "note")])
def test_a_port_twice_fails_only_server_side(helm: Version | None, level: str) -> None:
    ports = "ports: [{containerPort: 53}, {containerPort: 53, protocol: %s}]"

    assert levels(pod(ports % "TCP"), helm=helm) == [("chart/duplicate-entry", level)]
    assert levels(pod(ports % "UDP"), helm=helm) == []


def test_a_repeat_that_validation_refuses_is_said_once() -> None:
    assert levels(pod(spec="volumes: [{name: a}, {name: a}]")) == [("chart/invalid-field", "error")]


@pytest.mark.parametrize(
    ("kind", "first", "second", "is_twice"),
    [
        ("ConfigMap", "", "namespace: default", True),
        ("ConfigMap", "", "namespace: other", False),
        ("Namespace", "", "namespace: other", True),
        ("ConfigMap", "annotations: {helm.sh/hook: pre-install}", "", True),
        (
            "ConfigMap",
            "annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}",
            "",
            False,
        ),
        ("ConfigMap", "annotations: {helm.sh/hook: pre-install}", "annotations: {helm.sh/hook: pre-install}", False),
    ],
)
def test_which_objects_are_the_same(kind: str, first: str, second: str, is_twice: bool) -> None:
    text = "\n---\n".join(
        f"{{apiVersion: v1, kind: {kind}, metadata: {{name: a, {more}}}}}" for more in (first, second)
    )

    assert levels(text, helm=HELM_3) == [("chart/duplicate-object", "error")] * is_twice


def test_flux_refuses_an_object_twice_with_any_helm() -> None:
    twice = release_of(f"{pod()}\n---\n{pod()}", helm_release=helm_release())

    assert levels(twice) == [("chart/duplicate-object", "error")]
    assert levels(replace(twice, helm_release=None)) == [("chart/duplicate-object", "note")]


@pytest.mark.parametrize(("value", "level"), [("yes", "warning"), ("true", "error")])
def test_flux_quotes_a_bare_word(value: str, level: str) -> None:
    release = release_of(pod(f"args: [{value}]"), helm_release=helm_release(), values={"flag": value})

    assert levels(release) == [("chart/wrong-type", level)]
    assert levels(replace(release, helm_release=None)) == [("chart/wrong-type", "error")]


def webhooks(*rules: str) -> str:
    """One for each rule, which is a group, a version and a resource."""
    common = "sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://example.com'}"
    rule = "{{operations: [CREATE], apiGroups: [{}], apiVersions: [{}], resources: [{}]}}"
    written = (f"{{name: a.b.c{at}, {common}, rules: [{rule.format(*each.split())}]}}" for at, each in enumerate(rules))
    kind = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration"
    return f"{{{kind}, metadata: {{name: a}}, webhooks: [{', '.join(written)}]}}"


@pytest.mark.parametrize(("flux", "is_dead"), [(Version(2, 7), True), (Version(2, 6), False), (None, False)])
def test_a_reference_to_a_version_that_flux_has_dropped(flux: Version | None, is_dead: bool) -> None:
    owner = "ownerReferences: [{apiVersion: helm.toolkit.fluxcd.io/v2beta1, kind: HelmRelease, name: a, uid: a}]"
    release = release_of(f"{webhooks('helm.toolkit.fluxcd.io v2beta1 helmreleases')}\n---\n{pod(metadata=owner)}")
    cluster = FileCluster(Target(Version(1, 34), flux=flux))

    advice = [each.help for resource in release.resources for each in dead_reference.check.check(resource, cluster)]

    assert advice == ["add a rule for helm.toolkit.fluxcd.io/v2", "use helm.toolkit.fluxcd.io/v2"] * is_dead


def owned_by(api_version: str) -> str:
    return pod(metadata=f"ownerReferences: [{{apiVersion: {api_version}, kind: Deployment, name: a, uid: a}}]")


def checking(api_version: str) -> str:
    spec = f"{{healthChecks: [{{apiVersion: {api_version}, kind: Deployment, name: a}}]}}"
    return f"{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {{name: a}}, spec: {spec}}}"


@pytest.mark.parametrize(
    ("text", "minor", "advice"),
    [
        (webhooks("batch v1beta1 cronjobs"), 25, "add a rule for batch/v1"),
        (webhooks("batch v1beta1 '*'"), 25, "add a rule for batch/v1"),
        (webhooks("batch v1beta1 '*'"), 24, None),
        (webhooks("batch v1beta1 cronjobs", "batch v1 cronjobs"), 25, None),
        (owned_by("apps/v1beta2"), 34, "use apps/v1"),
        (owned_by("example.com/v1"), 34, None),
        (checking("extensions/v1beta1"), 34, "use apps/v1"),
        (checking("apps/v1beta2"), 34, None),
    ],
)
def test_which_references_are_dead(text: str, minor: int, advice: str | None) -> None:
    assert [each.help for _, each in problems(text, minor)] == [advice] * bool(advice)


@pytest.mark.parametrize(
    ("template", "switches"),
    [
        ("{{- if and .Values.a.off $.Values.b.off .Values.a.on }}HERE", {("a", "off"): True, ("b", "off"): True}),
        ("{{ if and (not .Values.a.on) .Values.a.off }}HERE", {("a", "on"): False, ("a", "off"): True}),
        ("{{ if .Values.a.on }}{{ else if .Values.a.off }}HERE", {("a", "on"): False, ("a", "off"): True}),
        ("{{ if .Values.a.off }}{{ range .x }}{{ end }}{{ end }}HERE", {}),
        ("{{/* {{ if .Values.a.off }} */}}{{ if .Values.a.text }}HERE", {}),
        ("{{ if or .Values.a.enabled .Values.none.enabled }}HERE", {("a", "enabled"): True}),
        ("{{ with .Values.a }}{{ if .off }}HERE", {("a", "off"): True}),
        ("{{ with .Values.a }}{{ end }}{{ with .Chart }}{{ if .off }}HERE", {}),
        ("{{ $a := .Values.a | default dict }}{{ $root := . }}{{ if and $a.off $root.Values.a.on }}HERE", A_OFF),
        ("{{ range $name, $each := .Values }}{{ if $each.off }}HERE", A_OFF),
        ('{{ if and ((.Values.a).off) (index .Values "b" "off") }}HERE', A_OFF | {("b", "off"): True}),
        ("{{ if eq .Values.a.on false }}HERE", {("a", "on"): False}),
        ('{{ if include "wanted" . }}HERE', A_OFF),
        ("{{ end }}{{ else }}{{ endless }}{{ if . }}HERE", {}),
    ],
)
def test_the_switches_that_hold_a_line_back(template: str, switches: dict[Any, bool]) -> None:
    values = {"a": {"on": True, "off": False, "text": ""}, "b": {"off": False}}
    helpers = {"wanted": '{{- if .Values.a.off }}{{ include "wanted" . }}{{ end }}'}

    assert switches_to_reach(template, template.index("HERE"), values, helpers) == switches


def test_whether_an_object_can_change_its_version_alone() -> None:
    def ingress(backend: dict[str, Any]) -> dict[str, Any]:
        return {"kind": "Ingress", "metadata": {"name": "a"}, "spec": backend}

    budget = next(sound_object for sound_object in sound_objects(24) if sound_object["apiVersion"] == "policy/v1beta1")
    deployment = next(sound_object for sound_object in sound_objects(34) if sound_object["kind"] == "Deployment")

    assert is_valid_as(budget, "policy/v1", 34)
    assert not is_valid_as(budget, "policy/v1", 20)
    assert is_valid_as(deployment, "apps/v1", 34)
    assert not is_valid_as(with_value(deployment, ("spec", "selector"), None), "apps/v1", 34)
    assert not is_valid_as(ingress({"backend": {"serviceName": "a", "servicePort": 80}}), "networking.k8s.io/v1", 34)


@pytest.mark.parametrize(("version", "is_offered"), [("v2beta2", True), ("v2beta1", False)])
def test_an_autoscaler_moves_only_where_its_metrics_keep_their_shape(version: str, is_offered: bool) -> None:
    spec = "{maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}"
    text = f"{{apiVersion: autoscaling/{version}, kind: HorizontalPodAutoscaler, metadata: {{name: a}}, spec: {spec}}}"

    assert bool(bump(release_of(text).resources[0], 34)) == is_offered


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.just(UNKNOWN)
ANYTHING = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)
LOCATIONS = [(body, path) for body in sound_objects(34) for path, _ in leaves(body)]


@given(st.integers(0, len(LOCATIONS) - 1), st.integers(1, 12), ANYTHING)
def test_nothing_in_a_field_crashes_a_rule(index: int, depth: int, value: Any) -> None:
    body, path = LOCATIONS[index]
    resource = Resource(with_value(body, path[:depth], value), Origin("a.yaml"))

    found = problems(Release("web", "web", resources=(resource,), rendered=True))

    assert all(problem.at.resource is resource for _, problem in found)
