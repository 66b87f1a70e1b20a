"""Policies for tests, and the objects that meet them."""

from tests.support.rbac import Body, thing, workload

ADMISSION = "admissionregistration.k8s.io/v1"


def namespace(name: str = "shop", **labels: str) -> Body:
    return thing("v1", "Namespace", name) | {"metadata": {"name": name, "labels": labels}}


def quota(hard: Body, where: str = "shop", **spec: object) -> Body:
    return thing("v1", "ResourceQuota", "compute", where) | {"spec": {"hard": hard, **spec}}


def limit_range(of: str = "Container", where: str = "shop", **limit: object) -> Body:
    return thing("v1", "LimitRange", "limits", where) | {"spec": {"limits": [{"type": of, **limit}]}}


def web(kind: str = "Deployment", name: str = "web", memory: str = "", pod: Body | None = None, **spec: object) -> Body:
    """`memory` is the container's limit, `pod` goes into the Pod's spec, and the rest into the workload's."""
    body = workload(kind, name, resources={"limits": {"memory": memory}} if memory else {})
    body["spec"]["template"]["spec"] |= pod or {}
    return body | {"spec": body["spec"] | spec}


def pvc(size: str) -> Body:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return thing("v1", "PersistentVolumeClaim", "data") | {"spec": spec}


def policy(
    expression: str, plural: str = "deployments", name: str = "rule", bound: Body | None = None, **spec: object
) -> list[Body]:
    """With its binding, whose spec gets `bound`."""
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": [plural]}
    own = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression, "message": "no"}]}
    binding = {"policyName": name, "validationActions": ["Deny"], **(bound or {})}
    return [
        thing(ADMISSION, "ValidatingAdmissionPolicy", name) | {"spec": own | spec},
        thing(ADMISSION, "ValidatingAdmissionPolicyBinding", name) | {"spec": binding},
    ]


def mutating_webhook(plural: str = "pods", **selectors: object) -> Body:
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": [plural]}
    return thing(ADMISSION, "MutatingWebhookConfiguration", "inject") | {"webhooks": [{"rules": [rule], **selectors}]}
