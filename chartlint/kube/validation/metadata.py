"""Names, labels and selectors."""

from collections.abc import Iterator

from chartlint.kube.validation import formats
from chartlint.kube.validation.field import Check, FieldNode, ValidationError
from chartlint.kube.validation.formats import (
    before,
    dns_label,
    every,
    filled,
    label_key,
    label_value,
    since,
    subdomain,
    text,
    too_long,
)

_MANAGED_BY = "app.kubernetes.io/managed-by"
_path_segment = text(r"(?!\.\.?\Z)[^/%]*", "may not hold '/' or '%'", "metadata.name: Invalid value: …: may not")
_starts_with_letter = text(
    r"[^0-9].*", "must start with a letter", "a DNS-1035 label must consist of lower case alphanumeric characters"
)


def _at_most(longest: int) -> Check:
    return lambda node: [too_long(node, longest)] if len(node.value or "") > longest else []


_NAMES: dict[str, tuple[Check, ...]] = {
    **dict.fromkeys(
        [
            *("ConfigMap", "Endpoints", "LimitRange", "PersistentVolume", "PersistentVolumeClaim", "Pod"),
            *("ReplicationController", "ResourceQuota", "Secret", "ServiceAccount", "DaemonSet", "Deployment"),
            *("ReplicaSet", "Job", "HorizontalPodAutoscaler", "Ingress", "IngressClass", "NetworkPolicy"),
            *("PriorityClass", "StorageClass", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
        ],
        (subdomain,),
    ),
    "CronJob": (_at_most(52), subdomain),  # the controller adds 11 characters to name a Job
    "Namespace": (dns_label,),
    "Service": (dns_label, before(36, _starts_with_letter)),
    "StatefulSet": (since(27, dns_label), subdomain),
}


def name_checks(builtin_kind: str) -> tuple[Check, ...]:
    """Without a kind, those of a custom resource."""
    return _NAMES.get(builtin_kind, (_path_segment,)) if builtin_kind else (subdomain,)


def own_labels(node: FieldNode) -> Iterator[ValidationError]:
    """Check an object's labels, except `app.kubernetes.io/managed-by`, which Helm overwrites."""
    return (rejection for rejection in formats.labels(node) if rejection.path[-1] != _MANAGED_BY)


def requirement(*operators: str) -> Check:
    """A term of a selector."""

    def check(node: FieldNode) -> Iterator[ValidationError]:
        operator = node["operator"].value
        if operator not in operators:
            yield node["operator"].rejected(f"must be one of {', '.join(operators)}", "Invalid value")
        elif operator in ("In", "NotIn") and not node["values"]:
            yield node["values"].lacks(f"is required with {operator}")
        elif operator in ("Exists", "DoesNotExist") and node["values"]:
            yield node["values"].rejected(f"cannot be set with {operator}", "Forbidden")

    return check


OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")

_label_term = requirement(*OPERATORS)


def selector(node: FieldNode) -> Iterator[ValidationError]:
    """The server does not validate every selector, so the fields that hold one ask for this."""
    yield from formats.labels(node["matchLabels"])
    for term in node["matchExpressions"]:
        yield from (*filled(term["key"]), *label_key(term["key"]), *_label_term(term))
        yield from since(27, every(label_value))(term["values"])
