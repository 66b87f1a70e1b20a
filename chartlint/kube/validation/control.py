"""What configures the API server itself: RBAC, webhooks and CustomResourceDefinitions."""

from collections.abc import Iterator

from chartlint.kube.validation import formats
from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError, every, required

_RBAC = "rbac.authorization.k8s.io"

_qualified = formats.text(r"[^.]+\.[^.]+\..+", "must be a domain with at least three parts", "Invalid value")


def _stated(node: FieldNode) -> Iterator[ValidationError]:
    if node.value is None:
        yield node.lacks()


def _policy_rule(rule: FieldNode) -> Iterator[ValidationError]:
    if not rule["nonResourceURLs"]:
        yield from required(rule["apiGroups"])
        yield from required(rule["resources"])
    elif rule["apiGroups"] or rule["resources"]:
        yield rule["nonResourceURLs"].rejected("need a rule of their own", "rules cannot apply to both")


def _no_urls(rule: FieldNode) -> Iterator[ValidationError]:
    if rule["nonResourceURLs"]:
        yield rule["nonResourceURLs"].rejected(
            "need a ClusterRole", "namespaced rules cannot apply to non-resource URLs"
        )


def _subject(subject: FieldNode) -> Iterator[ValidationError]:
    if subject["kind"].value == "ServiceAccount":
        yield from formats.subdomain(subject["name"])
        if subject["apiGroup"]:
            yield subject["apiGroup"].rejected("must be empty for a ServiceAccount", "Unsupported value")
    elif subject["kind"].value in ("User", "Group"):
        yield from formats.one_of(_RBAC)(subject["apiGroup"])


def _account_has_namespace(subject: FieldNode) -> Iterator[ValidationError]:
    if subject["kind"].value == "ServiceAccount" and not subject["namespace"]:
        yield subject["namespace"].lacks("is required in a ClusterRoleBinding")


def _cluster_role(reference: FieldNode) -> Iterator[ValidationError]:
    if reference["kind"].value == "Role":
        yield reference["kind"].rejected("must be ClusterRole in a ClusterRoleBinding", "Unsupported value")


def _definition_name(crd: FieldNode) -> Iterator[ValidationError]:
    name, plural, group = crd["metadata"]["name"], crd["spec"]["names"]["plural"], crd["spec"]["group"]
    if name and plural and group and name.value != (wanted := f"{plural.value}.{group.value}"):
        yield name.rejected(f"must be {formats.quoted(wanted)}", 'must be spec.names.plural+"."+spec.group')


def _one_stored(versions: FieldNode) -> Iterator[ValidationError]:
    if sum(bool(version["storage"]) for version in versions) != 1:
        yield versions.lacks("must have exactly one with `storage: true`", "exactly one version marked as storage")


_WEBHOOK = {
    "name": (required, _qualified),
    "clientConfig": (required,),
    "sideEffects": (_stated, formats.one_of("None", "NoneOnDryRun")),
    "admissionReviewVersions": (required,),
    "failurePolicy": (formats.unset_or("Fail", "Ignore"),),
    "matchPolicy": (formats.unset_or("Exact", "Equivalent"),),
    "timeoutSeconds": (formats.between(1, 30),),
}
_ONE_ADDRESS = "exactly one of url or service is required"

TABLE: Table = {
    f"{_RBAC}/v1/PolicyRule": {"verbs": (required,), WHOLE: (_policy_rule,)},
    f"{_RBAC}/v1/Role": {"rules": (every(_no_urls),)},
    f"{_RBAC}/v1/AggregationRule": {"clusterRoleSelectors": (required,)},
    f"{_RBAC}/v1/RoleBinding": {"roleRef": (required,)},
    f"{_RBAC}/v1/ClusterRoleBinding": {
        "roleRef": (required, _cluster_role),
        "subjects": (every(_account_has_namespace),),
    },
    f"{_RBAC}/v1/RoleRef": {
        "apiGroup": (formats.one_of(_RBAC),),
        "kind": (formats.chosen, formats.one_of("Role", "ClusterRole")),
        "name": (required,),
    },
    f"{_RBAC}/v1/Subject": {
        "kind": (formats.chosen, formats.one_of("ServiceAccount", "User", "Group")),
        "name": (required,),
        WHOLE: (_subject,),
    },
    "admissionregistration.k8s.io/v1/MutatingWebhook": _WEBHOOK,
    "admissionregistration.k8s.io/v1/ValidatingWebhook": _WEBHOOK,
    "admissionregistration.k8s.io/v1/WebhookClientConfig": {
        WHOLE: (formats.exactly_one("url", "service", none=_ONE_ADDRESS, several=_ONE_ADDRESS),)
    },
    "admissionregistration.k8s.io/v1/ServiceReference": {"name": (required,), "namespace": (required,)},
    "admissionregistration.k8s.io/v1/RuleWithOperations": dict.fromkeys(
        ("operations", "apiGroups", "apiVersions", "resources"), (required,)
    ),
    "apiextensions.k8s.io/v1/CustomResourceDefinition": {WHOLE: (_definition_name,)},
    "apiextensions.k8s.io/v1/CustomResourceDefinitionSpec": {
        "group": (required,),
        "names": (required,),
        "scope": (required, formats.one_of("Namespaced", "Cluster")),
        "versions": (_one_stored,),
    },
    "apiextensions.k8s.io/v1/CustomResourceDefinitionVersion": {"schema": (required,)},
}
