"""A Secret that gets a new random value at every upgrade."""

from itertools import pairwise

from chartlint.analysis.change import as_upgrade_of, exists_after_install, upgrade_does_not_render
from chartlint.analysis.generated_secrets import changed_keys, entry, is_looked_up, random_templates, templates_behind
from chartlint.analysis.matching import in_variant
from chartlint.deployers import deployer_of
from chartlint.kube.equality import secret_data
from chartlint.model.cluster import Cluster
from chartlint.model.data import map_at
from chartlint.model.finding import Level
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, Trait, rule
from chartlint.template.syntax import Template


@rule("upgrade/regenerated-secret", needs={Requirement.CHART, Requirement.VARIANTS}, traits=Trait.FIXED_BY_VALUES)
def check(release: Release, cluster: Cluster) -> RuleResults:
    deployer = deployer_of(release)
    suspects = [
        secret
        for secret in release.resources
        if _is_applied_again(secret)
        and _may_be_new(secret, release)
        and (secret.hook_events or not deployer.may_ignore_fields(secret))
    ]
    if not suspects:
        return
    if not (upgrade := release.variant(as_upgrade_of(release))):
        yield upgrade_does_not_render(release, "what an upgrade generates")
        return
    for secret in suspects:
        # The API server merges `stringData` into `data`, so a patch can remove only the keys of `data`.
        later = in_variant(secret, upgrade)
        if keys := changed_keys(secret, upgrade):
            message = (
                f"every upgrade writes a new random {', '.join(keys)} into {secret}, "
                "but anything that was set up with the old value still expects it"
            )
            label, advice = "each upgrade generates a new value", "set the value, or reuse the live one with `lookup`"
            if deployer.renders_as_template:
                label = f"`lookup` finds nothing under {deployer.name}, so each render generates a new value"
                advice = "set the value" + ("" if secret.hook_events else f", or {deployer.ignore_advice}")
        elif later and (keys := [key for key in map_at(secret.body, "data") if key not in secret_data(later)]):
            message = f"only an install renders {', '.join(keys)} of {secret}, so the first upgrade removes it"
            label = "missing from the manifest of an upgrade"
            advice = "always render it, and reuse the live value with `lookup`"
        else:
            continue
        yield Problem(Level.WARNING, message, entry(secret, keys[0]), label, help=advice, key=", ".join(keys))


def _is_applied_again(resource: Resource) -> bool:
    is_upgrade_hook = {"pre-upgrade", "post-upgrade"}.intersection(resource.hook_events)
    return not resource.hook_events or (bool(is_upgrade_hook) and exists_after_install(resource))


def _may_be_new(secret: Resource, release: Release) -> bool:
    return not all(_reuses_live_value(helper, secret, release) for helper in random_templates(release, secret))


def _reuses_live_value(helper: Template, secret: Resource, release: Release) -> bool:
    """Library charts have a helper that looks up the `key` that it is given. Recognizing it saves most renders."""
    looks_up = any(action.calls("lookup") for action in helper.actions) and is_looked_up(release, secret)
    if not (looks_up and any(action.reads("key") for action in helper.actions)):
        return False
    actions = (action for template in templates_behind(release, secret) for action in template.actions)
    calls = (action for action in actions if helper.name in action.helpers_called)
    keys = [dict(pairwise(call.tokens)).get('"key"', "") for call in calls]  # the token after "key" in its `dict`
    return bool(keys) and all(key.strip('"') in secret_data(secret) for key in keys)
