"""ValidatingAdmissionPolicies: which requests one matches, and whether it denies them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.kube import cel
from chartlint.kube.webhooks import WebhookRequest, may_select, rule_may_match, surely_selects
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


@dataclass(frozen=True)
class Denial:
    index: int  # of the validation
    message: str
    outcome: str  # in the API server's words
    path: KeyPath  # of the field that the validation seems to be about


@dataclass(frozen=True)
class Verdict:
    denial: Denial | None = None
    is_certain: bool = True  # otherwise an expression has no result, and the server may deny all the same


def matches(policy: Resource, binding: Resource, request: WebhookRequest, name: str) -> Answer:
    """`name` is empty for a Pod that a controller names."""
    constraints = map_at(policy.body, "spec", "matchConstraints")
    both = list(filter(None, (constraints, map_at(binding.body, "spec", "matchResources"))))
    if unknowns_in(both):
        return Answer.UNKNOWN
    if not constraints.get("resourceRules") or not all(_may_match(match, request, name) for match in both):
        return Answer.NO
    return Answer.YES if all(surely_selects(match, request) for match in both) else Answer.UNKNOWN


def _may_match(match: dict[str, Any], request: WebhookRequest, name: str) -> bool:
    def has_rule(rules: list[Any], versions: Collection[str]) -> bool:
        named = (rule for rule in rules if name in (list_at(rule, "resourceNames") or [name]))
        return any(rule_may_match(rule, request, tuple(versions)) for rule in named)

    included, excluded = list_at(match, "resourceRules"), list_at(match, "excludeResourceRules")
    # An exclusion holds for every version of the resource.
    any_version = [version for rule in excluded for version in list_at(rule, "apiVersions")]
    is_included = not included or has_rule(included, [request.version])
    return is_included and not has_rule(excluded, any_version) and may_select(match, request)


def expressions_of(policy: Resource) -> list[str]:
    sections = ("matchConditions", "variables", "validations")
    return [text_at(entry, "expression") for key in sections for entry in list_at(policy.body, "spec", key)]


def verdict(
    policy: Resource, inputs: Mapping[str, Any], objects: Collection[Any], unknown_fields: Collection[str]
) -> Verdict:
    """`objects` are the forms in which the object may arrive, and a result counts only if all of them give it.

    `inputs` has `params` and the like. An expression that names one of `unknown_fields` has no result.
    """
    spec = map_at(policy.body, "spec")
    worlds: list[dict[str, Any]] = [{**inputs, "object": body, "variables": {}} for body in objects]
    unknown_fields = {*unknown_fields, *cel.unknown_fields_in(worlds[0])}

    def value_of(entry: Any, key: str = "expression") -> Any:
        first, *others = (cel.evaluate(text_at(entry, key), world, unknown_fields) for world in worlds)
        return first if all(other == first for other in others) else None

    conditions = [value_of(condition) for condition in list_at(spec, "matchConditions")]
    if any(condition is not True for condition in conditions):
        return Verdict(is_certain=any(condition is False for condition in conditions))
    for world in worlds:
        for variable in list_at(spec, "variables"):
            if (value := cel.evaluate(text_at(variable, "expression"), world, unknown_fields)) is not None:
                world["variables"][text_at(variable, "name")] = value
    # The other inputs have only some of their fields, so a key that is missing there proves nothing.
    partial = {"request", "namespaceObject", "oldObject", "authorizer"}
    partial |= (
        {"variables"} if any(len(world["variables"]) < len(list_at(spec, "variables")) for world in worlds) else set()
    )
    is_certain = True
    for index, validation in enumerate(list_at(spec, "validations")):
        expression, result = text_at(validation, "expression"), value_of(validation)
        used = (entry for entry in list_at(spec, "variables") if text_at(entry, "name") in cel.words(expression))
        texts = [expression, *(text_at(entry, "expression") for entry in used)]
        if result is False:
            computed = value_of(validation, "messageExpression") if "messageExpression" in validation else ""
            message = computed if isinstance(computed, str) and computed.strip() else text_at(validation, "message")
            message = message.strip() or f"failed expression: {expression.strip()}"
            return Verdict(Denial(index, message, message, cel.field_read_by(texts, worlds[0]["object"])))
        error_denies = spec.get("failurePolicy") in (None, "Fail") and not partial & cel.words(" ".join(texts))
        keys = (cel.missing_key(expression, world, unknown_fields) for world in worlds)
        if result is None and error_denies and all(missing := list(keys)):
            message, path = f"it reads {missing[-1]}, which is not set", cel.field_read_by(texts, worlds[0]["object"])
            return Verdict(Denial(index, message, "expression '…' resulted in error: …no such key", path))
        is_certain &= result is True
    return Verdict(is_certain=is_certain)
