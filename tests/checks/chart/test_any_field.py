"""What no rule about fields reports or crashes on."""

from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rejections import sound_objects, with_value
from chartlint.model.data import leaves
from chartlint.model.release import Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.unknown import UNKNOWN
from tests.support.objects import pod, problems, release_of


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


def test_a_loose_file_of_an_unknown_api_may_be_for_another_program() -> None:
    entity = "{apiVersion: backstage.io/v1alpha1, kind: Component, metadata: {name: My_App, tags: [a], labels: {a: 1}}}"

    assert problems(release_of(entity, rendered=False)) == []
    assert len(problems(entity)) == 3


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.just(UNKNOWN)
ANYTHING = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)
LOCATIONS = [(body, path) for body in sound_objects(34) for path, _ in leaves(body)]


@given(st.integers(0, len(LOCATIONS) - 1), st.integers(1, 12), ANYTHING)
def test_nothing_in_a_field_crashes_a_rule(index: int, depth: int, value: Any) -> None:
    body, path = LOCATIONS[index]
    resource = Resource(with_value(body, path[:depth], value), Origin("a.yaml"))

    found = problems(Release("web", "web", resources=(resource,), rendered=True))

    assert all(problem.at.resource is resource for _, problem in found)
