"""Fields that the target Kubernetes does not know."""

import pytest

from chartlint.model.semver import Version
from tests.support.objects import HELM_3, HELM_4, helm_release, levels, pod, problems, release_of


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
    unvalidated = release_of(pod("foo: 1"), declaration=helm_release(disableOpenAPIValidation=True))
    client_side = release_of(pod("foo: 1"), declaration=helm_release(serverSideApply=False))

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
    ("text", "level"),
    [
        (pod("foo: 1"), "warning"),
        (pod("restartPolicy: Always"), "error"),
        ("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, foo: 1}", "error"),
    ],
)
def test_flux_drops_from_a_plain_object_what_its_own_types_lack(text: str, level: str) -> None:
    assert levels(release_of(text, rendered=False), 27) == [("skew/unknown-field", level)]
