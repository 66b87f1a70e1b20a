import pytest

from chartlint.kube import apis
from chartlint.kube.apis import Availability, BuiltinApi, Subresource

SERVED, OFF, REMOVED, NOT_YET = (
    Availability.SERVED,
    Availability.OFF_BY_DEFAULT,
    Availability.REMOVED,
    Availability.NOT_YET,
)
MINORS = range(apis.OLDEST_MINOR, apis.newest_minor() + 1)


def known(api_version: str, kind: str) -> BuiltinApi:
    api = apis.find(api_version, kind)
    assert api is not None
    return api


def versions_served(group: str, minor: int) -> list[str]:
    parts = (api.api_version.rpartition("/") for api in apis.served(minor))
    return list(dict.fromkeys(version for its_group, _, version in parts if its_group == group))


def test_an_api_has_all_its_facts() -> None:
    assert apis.find("apps/v1", "Deployment") == BuiltinApi(
        api_version="apps/v1",
        kind="Deployment",
        plural="deployments",
        namespaced=True,
        introduced=9,
        removed=None,
        on_by_default=True,
        subresources=(Subresource("scale", "Scale", since=0, removed=None, api_version="autoscaling/v1"),),
    )


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("v1", "Deployment"),
        ("apps/v1", "deployment"),
        ("monitoring.coreos.com/v1", "ServiceMonitor"),
        ("policy/v1", "Eviction"),
        ("apps/v1beta2", "Scale"),
        ("imagepolicy.k8s.io/v1alpha1", "ImageReview"),
        ("autoscaling/v2beta1", "VerticalPodAutoscaler"),
        ("", ""),
    ],
)
def test_what_was_never_a_built_in_resource_is_not_found(api_version: str, kind: str) -> None:
    assert apis.find(api_version, kind) is None


@pytest.mark.parametrize(
    ("api_version", "kind", "expected"),
    [
        ("extensions/v1beta1", "Deployment", {16: REMOVED}),
        ("apps/v1beta1", "StatefulSet", {16: REMOVED}),
        ("extensions/v1beta1", "Ingress", {16: SERVED, 21: SERVED, 22: REMOVED}),
        ("networking.k8s.io/v1", "Ingress", {18: NOT_YET, 19: SERVED}),
        ("batch/v1", "CronJob", {20: NOT_YET, 21: SERVED}),
        ("policy/v1beta1", "PodSecurityPolicy", {24: SERVED, 25: REMOVED, 34: REMOVED}),
        ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", {21: SERVED, 22: REMOVED}),
        ("apiregistration.k8s.io/v1", "APIService", {16: SERVED}),
        ("v1", "Binding", {16: SERVED, 34: SERVED}),
        # The removal was first announced for 1.25.
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler", {25: SERVED, 26: REMOVED}),
        # The source dates these to 1.19 and 1.16.
        ("authorization.k8s.io/v1", "SelfSubjectAccessReview", {16: SERVED}),
        ("discovery.k8s.io/v1beta1", "EndpointSlice", {16: NOT_YET, 17: SERVED}),
        # New betas are off, except in flow control.
        ("admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", {27: NOT_YET, 28: OFF, 34: REMOVED}),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", {26: SERVED, 32: REMOVED}),
        # An alpha ends when its type is deleted, or sooner.
        ("settings.k8s.io/v1alpha1", "PodPreset", {19: OFF, 20: REMOVED}),
        ("rbac.authorization.k8s.io/v1alpha1", "Role", {22: OFF, 23: REMOVED}),
        ("networking.k8s.io/v1alpha1", "ServiceCIDR", {28: NOT_YET, 30: OFF, 31: REMOVED}),
    ],
)
def test_availability(api_version: str, kind: str, expected: dict[int, Availability]) -> None:
    api = known(api_version, kind)
    assert {minor: api.availability(minor) for minor in expected} == expected


@pytest.mark.parametrize(
    ("api_version", "kind", "plural", "namespaced"),
    [
        ("v1", "Endpoints", "endpoints", True),
        ("v1", "Namespace", "namespaces", False),
        ("networking.k8s.io/v1", "Ingress", "ingresses", True),
        ("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", True),
        ("storage.k8s.io/v1", "StorageClass", "storageclasses", False),
        ("resource.k8s.io/v1alpha2", "ResourceClaimParameters", "resourceclaimparameters", True),
    ],
)
def test_plural_and_scope(api_version: str, kind: str, plural: str, namespaced: bool) -> None:
    api = known(api_version, kind)
    assert (api.plural, api.namespaced) == (plural, namespaced)


@pytest.mark.parametrize(("minor", "api_version"), [(21, "policy/v1beta1"), (22, "policy/v1")])
def test_eviction_changes_its_version(minor: int, api_version: str) -> None:
    served = [sub for sub in known("v1", "Pod").subresources if sub.is_served(minor)]
    assert [sub.api_version for sub in served if sub.name == "eviction"] == [api_version]


def test_of_kind_spans_groups() -> None:
    assert [api.api_version for api in apis.of_kind("Deployment")] == [
        "apps/v1",
        "apps/v1beta2",
        "apps/v1beta1",
        "extensions/v1beta1",
    ]
    assert apis.of_kind("ServiceMonitor") == ()


def test_of_api_version_includes_removed_kinds() -> None:
    assert [api.kind for api in apis.of_api_version("policy/v1beta1")] == ["PodDisruptionBudget", "PodSecurityPolicy"]
    assert apis.of_api_version("apps/v2") == ()


@pytest.mark.parametrize(
    ("group", "minor", "versions"),
    [
        ("autoscaling", 22, ["v1", "v2beta2", "v2beta1"]),
        ("autoscaling", 25, ["v2", "v1", "v2beta2"]),
        ("flowcontrol.apiserver.k8s.io", 29, ["v1", "v1beta3"]),
        ("resource.k8s.io", 33, []),
        ("resource.k8s.io", 34, ["v1"]),
        ("extensions", 22, []),
        ("", 16, ["v1"]),
    ],
)
def test_served_has_the_preferred_version_first(group: str, minor: int, versions: list[str]) -> None:
    assert versions_served(group, minor) == versions


@pytest.mark.parametrize("minor", MINORS)
def test_no_alpha_is_served_by_default(minor: int) -> None:
    assert [api for api in apis.served(minor) if "alpha" in api.api_version] == []


@pytest.mark.parametrize("group", ["", "apps", "extensions", "apiextensions.k8s.io", "settings.k8s.io"])
def test_built_in_groups(group: str) -> None:
    assert apis.is_builtin_group(group)


@pytest.mark.parametrize("group", ["core", "gateway.networking.k8s.io", "metrics.k8s.io", "autoscaling.k8s.io"])
def test_other_groups(group: str) -> None:
    assert not apis.is_builtin_group(group)


@pytest.mark.parametrize(
    ("api_version", "kind", "minor", "expected"),
    [
        ("extensions/v1beta1", "Deployment", 16, "apps/v1"),
        ("extensions/v1beta1", "Ingress", 18, "networking.k8s.io/v1beta1"),
        ("extensions/v1beta1", "Ingress", 21, "networking.k8s.io/v1"),
        ("extensions/v1beta1", "PodSecurityPolicy", 24, "policy/v1beta1"),
        ("extensions/v1beta1", "PodSecurityPolicy", 25, None),
        ("policy/v1beta1", "PodSecurityPolicy", 24, None),
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler", 26, "autoscaling/v2"),
        ("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", 26, "flowcontrol.apiserver.k8s.io/v1beta3"),
        ("events.k8s.io/v1beta1", "Event", 25, "events.k8s.io/v1"),
        ("batch/v1", "CronJob", 20, "batch/v1beta1"),
        ("networking.k8s.io/v1", "Ingress", 18, "networking.k8s.io/v1beta1"),
        ("resource.k8s.io/v1alpha3", "DeviceClass", 33, None),
        ("v1", "Deployment", 34, "apps/v1"),
        ("v1", "Ingress", 18, "networking.k8s.io/v1beta1"),
        ("v1", "Widget", 34, None),
    ],
)
def test_replacement(api_version: str, kind: str, minor: int, expected: str | None) -> None:
    assert apis.replacement(api_version, kind, minor) == (known(expected, kind) if expected else None)
