"""A Secret that gets a new random value at every upgrade."""

from collections.abc import Iterator
from itertools import pairwise

from chartlint.analysis.change import GIVE_UPGRADE_VALUES, as_upgrade_of, outlasts_install
from chartlint.analysis.generated_secrets import (
    changed_keys,
    entry,
    is_looked_up,
    random_templates,
    removed_keys,
    templates_behind,
)
from chartlint.kube.equality import secret_data
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.template.syntax import Template


@rule("upgrade/regenerated-secret", needs={Requirement.CHART, Requirement.VARIANTS}, traits=Trait.FIXED_BY_VALUES)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    suspects = [
        resource for resource in release.resources if _is_applied_again(resource) and _may_be_new(resource, release)
    ]
    if not suspects:
        return
    if not (upgrade := release.variant(as_upgrade_of(release))):
        yield Unchecked(
            release.label,
            "it does not render as an upgrade, so what that would generate is unknown",
            GIVE_UPGRADE_VALUES,
            kind=UncheckedKind.NEEDS_VALUES,
        )
        return
    for secret in suspects:
        if keys := changed_keys(secret, upgrade):
            yield Problem(
                Level.WARNING,
                f"every upgrade writes a new random {', '.join(keys)} into {secret}, "
                "while whatever was set up with the old value still expects that",
                Field(secret, entry(secret, keys[0])),
                "made anew at each upgrade",
                help="set the value, or have the template reuse the live one with `lookup`",
                key=", ".join(keys),
            )
        elif keys := removed_keys(secret, upgrade):
            yield Problem(
                Level.WARNING,
                f"only an install renders {', '.join(keys)} of {secret}, so the first upgrade takes it out",
                Field(secret, entry(secret, keys[0])),
                "missing from the manifest of an upgrade",
                help="render it always, and have the template reuse the live value with `lookup`",
                key=", ".join(keys),
            )


def _is_applied_again(resource: Resource) -> bool:
    is_upgrade_hook = {"pre-upgrade", "post-upgrade"}.intersection(resource.hook_events)
    return not resource.hook_events or (bool(is_upgrade_hook) and outlasts_install(resource))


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
