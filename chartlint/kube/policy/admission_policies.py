"""ValidatingAdmissionPolicies: which requests one is certain to match, and whether it denies them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.kube import cel
from chartlint.kube.webhooks import WebhookRequest, rule_may_match, surely_selects
from chartlint.model.data import KeyPath, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


@dataclass(frozen=True)
class Denial:
    index: int  # of the validation
    message: str
    path: KeyPath  # of the field that the validation seems to be about


def surely_matches(policy: Resource, binding: Resource, request: WebhookRequest, name: str) -> bool:
    constraints, narrowing = (
        map_at(policy.body, "spec", "matchConstraints"),
        dig(binding.body, "spec", "matchResources"),
    )
    if unknowns_in([constraints, narrowing]) or not constraints.get("resourceRules"):
        return False

    def has_rule(rules: list[Any], versions: Collection[str]) -> bool:
        named = (rule for rule in rules if name in (list_at(rule, "resourceNames") or [name]))
        return any(rule_may_match(rule, request, tuple(versions)) for rule in named)

    for match in filter(None, (constraints, narrowing)):
        included, excluded = list_at(match, "resourceRules"), list_at(match, "excludeResourceRules")
        # An exclusion holds for every version of the resource.
        any_version = [version for rule in excluded for version in list_at(rule, "apiVersions")]
        if (included and not has_rule(included, [request.version])) or has_rule(excluded, any_version):
            return False
        if not surely_selects(match, request):
            return False
    return True


def expressions_of(policy: Resource) -> list[str]:
    sections = ("matchConditions", "variables", "validations")
    return [text_at(entry, "expression") for key in sections for entry in list_at(policy.body, "spec", key)]


def denials(policy: Resource, inputs: Mapping[str, Any], unknown_fields: Collection[str]) -> Iterator[Denial]:
    """`inputs` has `object`, `params` and the like. An expression that names one of `unknown_fields` has no result."""
    spec, variables = map_at(policy.body, "spec"), dict[str, Any]()
    inputs = {**inputs, "variables": variables}
    unknown_fields = {*unknown_fields, *cel.unknown_fields_in(inputs)}

    def value_of(entry: Any, key: str = "expression") -> Any:
        return cel.evaluate(text_at(entry, key), inputs, unknown_fields)

    if not all(value_of(condition) is True for condition in list_at(spec, "matchConditions")):
        return
    for variable in list_at(spec, "variables"):
        if (value := value_of(variable)) is not None:
            variables[text_at(variable, "name")] = value
    for index, validation in enumerate(list_at(spec, "validations")):
        if value_of(validation) is False:
            expression = text_at(validation, "expression")
            computed = value_of(validation, "messageExpression") if "messageExpression" in validation else ""
            message = computed if isinstance(computed, str) and computed.strip() else text_at(validation, "message")
            used = (entry for entry in list_at(spec, "variables") if text_at(entry, "name") in cel.words(expression))
            texts = [expression, *(text_at(entry, "expression") for entry in used)]
            path = cel.field_read_by(texts, inputs["object"])
            yield Denial(index, message.strip() or f"failed expression: {expression.strip()}", path)
