"""A Secret that gets a new random value at every upgrade."""

from collections.abc import Iterator

from chartlint.analysis.change import GIVE_UPGRADE_VALUES, as_upgrade_of, outlasts_install
from chartlint.analysis.generated_secrets import changed_keys, entry, is_looked_up, random_code, removed_keys
from chartlint.analysis.templates import own_code
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind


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
    """A library's helper that looks up whichever key it is given is trusted, which spares most renders."""
    pieces = random_code(release, secret)
    if pieces and is_looked_up(release, secret):
        return not all("lookup" in code and ".key" in code and code != own_code(release, secret) for code in pieces)
    return bool(pieces)
