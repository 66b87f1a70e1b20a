"""Values that the API server's validation rejects."""

import pytest

from tests.support.objects import HELM_3, levels, of_kind, pod, release_of, workload


@pytest.mark.parametrize(
    ("text", "valid", "invalid"),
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
def test_the_edge_of_what_validation_takes(text: str, valid: str, invalid: str) -> None:
    assert levels(text % valid, 30) == []
    assert levels(text % invalid, 30) == [("chart/invalid-field", "error")]


def test_a_field_is_not_checked_while_a_feature_gate_may_drop_it() -> None:
    budget = of_kind("policy/v1", "PodDisruptionBudget", "unhealthyPodEvictionPolicy: ''")

    assert (levels(budget, 30), levels(budget, 31)) == ([], [("chart/invalid-field", "error")])


def test_the_metadata_of_a_custom_resource_is_checked() -> None:
    widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: A, labels: {a: 1}}}"

    assert levels(widget) == [("chart/invalid-field", "error"), ("chart/wrong-type", "error")]


@pytest.mark.parametrize(("claim", "found"), [("data", []), ("other", [("chart/invalid-field", "error")])])
def test_a_pvc_template_replaces_the_volume_of_its_name(claim: str, found: list[tuple[str, str]]) -> None:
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
