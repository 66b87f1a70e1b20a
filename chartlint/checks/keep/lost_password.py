"""A kept claim that outlives the generated password of its data."""

from collections.abc import Iterator

from chartlint.checks.generated import changed_keys, entry, names, random_code
from chartlint.checks.keep.policy import ANNOTATION, POLICY, is_kept, survives_uninstall
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level, Unchecked
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Variation
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem


def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    suspects = dict(_secrets_beside_kept_claims(release))
    if not suspects:
        return
    if not (again := release.variant(Variation())):
        yield Unchecked(release.label, "it did not render a second time, so what it generates is unknown")
        return
    for secret, claim in suspects.items():
        if keys := changed_keys(secret, again):
            yield Problem(
                Level.WARNING,
                f"the kept {claim} outlives the generated {', '.join(keys)} of {secret}, "
                "so after an uninstall and an install the old data meets a new password",
                Field(secret, entry(secret, keys[0])),
                "lost at an uninstall",
                related=((Field(claim, POLICY), "the data stays"),),
                help=f"put `{ANNOTATION}: keep` on the Secret too and reuse its value with `lookup`, or set the value",
            )


def _secrets_beside_kept_claims(release: Release) -> Iterator[tuple[Resource, Resource]]:
    """Those that one workload uses together."""
    for claim in release.resources:
        if claim.kind == "PersistentVolumeClaim" and is_kept(claim):
            workloads = [each for each in release.resources if names(each, claim)]
            for secret in release.resources:
                is_used = secret.kind == "Secret" and any(names(each, secret) for each in workloads)
                if is_used and not survives_uninstall(secret) and random_code(release, secret):
                    yield secret, claim
