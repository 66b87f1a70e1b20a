"""An object uses a `${VARIABLE}` that its Kustomization does not define."""

from collections.abc import Iterator

from chartlint.deployers.features import flux_has
from chartlint.flux.controllers import feature_gate
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("release/undefined-variable", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.UNDEFINED_VARIABLE):
        name, is_strict = error.value[0], _is_strict(cluster)
        if error.condition and not is_strict:
            continue
        if is_strict is None:
            consequence = "it becomes empty, and from Flux 2.9 on nothing of the Kustomization is applied"
        else:
            consequence = "nothing of the Kustomization is applied" if is_strict else "it becomes empty"
        yield Problem(
            Level.ERROR if is_strict else Level.WARNING,
            f"{error.message}, so {consequence}",
            error.sites[0],
            outcome=f'variable not set (strict mode): "{name}"' if is_strict else "",
            help=f"write $${{{name}}} to keep it as text, or define it under postBuild, or give it a default",
            key=str(name),
        )


def _is_strict(cluster: Cluster) -> bool | None:
    """None if no feature gate is set and the Flux version is unknown or too old: a later Flux is strict."""
    if (gate := feature_gate("Kustomization", "StrictPostBuildSubstitutions", cluster)) is not None:
        return gate
    return True if cluster.target.flux and flux_has("strict-substitution", cluster.target.flux) else None
