"""Objects, controllers and programs that are out of step with the target's Flux."""

from chartlint.checks.skew.flux import apis, consumers, fields, installation, legacy
from chartlint.model.rule import ObjectRule, ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    ReleaseRule("skew/api-consumer", consumers.check),
    ObjectRule("skew/flux-api", apis.check),
    ReleaseRule("skew/flux-controller", installation.controllers),
    ObjectRule("skew/flux-field", fields.check),
    ReleaseRule("skew/flux-kubernetes", installation.kubernetes),
    ReleaseRule("skew/flux-stored-version", installation.stored_versions),
    ObjectRule("skew/flux-v1", legacy.check),
)
