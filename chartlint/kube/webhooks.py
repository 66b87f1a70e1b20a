"""Which requests an admission webhook is called for. Whatever is unknown may match."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.kube.objects import selector_terms, term_holds
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

# Helm and Flux add labels with these prefixes as they apply an object.
INSTALLER_LABELS = ("app.kubernetes.io/managed-by", "helm.toolkit.fluxcd.io/", "kustomize.toolkit.fluxcd.io/")


@dataclass(frozen=True)
class Labels:
    known: Mapping[str, Any]
    is_complete: bool = True  # otherwise there may be more


@dataclass(frozen=True)
class WebhookRequest:
    operations: tuple[str, ...]
    group: str
    version: str
    served_versions: tuple[str, ...]
    plural: str
    labels: Labels
    namespace_labels: Labels | None  # None for a cluster-scoped object


def may_match(configuration: Resource, request: WebhookRequest) -> bool:
    """For a Mutating- or ValidatingWebhookConfiguration. Its `matchConditions` are CEL, and are assumed to be true."""
    default_policy = "Exact" if configuration.api_version.endswith("v1beta1") else "Equivalent"
    for webhook in list_at(configuration.body, "webhooks"):
        is_exact = (text_at(webhook, "matchPolicy") or default_policy) == "Exact"
        versions = (request.version,) if is_exact else (request.version, *request.served_versions)
        rules = dig(webhook, "rules")
        has_rule = is_unknown(rules) or any(
            rule_may_match(rule, request, versions) for rule in list_at(webhook, "rules")
        )
        if has_rule and may_select(webhook, request):
            return True
    return False


def rule_may_match(rule: Any, request: WebhookRequest, versions: tuple[str, ...]) -> bool:
    wanted = {
        "operations": request.operations,
        "apiGroups": (request.group,),
        "apiVersions": versions,
        "resources": (request.plural, f"{request.plural}/*", "*/*"),
    }
    other_scope = "Cluster" if request.namespace_labels else "Namespaced"
    return is_unknown(rule) or (
        text_at(rule, "scope") != other_scope and all(_may_list(dig(rule, key), names) for key, names in wanted.items())
    )


def _may_list(entries: Any, names: tuple[str, ...]) -> bool:
    return is_unknown(entries) or any(is_unknown(entry) or (entry or "") in ("*", *names) for entry in list_at(entries))


def surely_selects(selectors: Any, request: WebhookRequest) -> bool:
    """`selectors` has an `objectSelector` and a `namespaceSelector`, as a webhook does."""
    return all(holds is True for holds in _terms(selectors, request))


def may_select(selectors: Any, request: WebhookRequest) -> bool:
    return all(holds is not False for holds in _terms(selectors, request))


def _terms(selectors: Any, request: WebhookRequest) -> Iterator[bool | None]:
    """Whether each term holds. None where that is unknown."""
    for key, labels in {"objectSelector": request.labels, "namespaceSelector": request.namespace_labels}.items():
        yield from (_holds(term, labels) for term in selector_terms(dig(selectors, key)) if labels)


def _holds(term: Any, labels: Labels) -> bool | None:
    key, values = text_at(term, "key"), list_at(term, "values")
    label = labels.known.get(key)
    may_be_added = key.startswith(INSTALLER_LABELS) or (label is None and not labels.is_complete)
    if may_be_added or any(map(is_unknown, (key, label, dig(term, "values"), *values))):
        return None
    return term_holds(text_at(term, "operator"), label, values)
