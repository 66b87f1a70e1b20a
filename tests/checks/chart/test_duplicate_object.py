"""Releases that have the same object twice."""

from dataclasses import replace

import pytest

from tests.support.objects import HELM_3, helm_release, levels, pod, release_of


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

    assert levels(text, helm=HELM_3) == ([("chart/duplicate-object", "error")] if is_twice else [])


def test_flux_rejects_an_object_twice_with_any_helm() -> None:
    twice = release_of(f"{pod()}\n---\n{pod()}", declaration=helm_release())

    assert levels(twice) == [("chart/duplicate-object", "error")]
    assert levels(replace(twice, declaration=None)) == [("chart/duplicate-object", "note")]
