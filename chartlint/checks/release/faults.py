"""What stops Flux before it has anything to apply."""

from collections.abc import Callable, Iterator

from chartlint.checks.release.controllers import flags_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Cause, Release
from chartlint.model.rule import Problem

_FIRST_STRICT_MINOR = 9
_ESCAPE = "write $${…} to keep it as text"


def _reporting(
    cause: Cause, level: Level, outcome: str = "", help: str = ""
) -> Callable[[Release, Cluster], Iterator[Problem]]:
    def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
        for fault in release.faults_of(cause):
            message = f"{fault.message} {fault.condition}".strip()
            yield Problem(
                Level.WARNING if fault.condition else level,
                message,
                fault.sites[0],
                outcome=outcome,
                help=help,
                fix=fault.fix,
            )

    return check


build_fails = _reporting(Cause.BUILD, Level.ERROR)
missing_path = _reporting(Cause.MISSING_PATH, Level.ERROR)
no_matching_version = _reporting(Cause.NO_SUCH_VERSION, Level.WARNING)
bad_substitution = _reporting(Cause.BAD_SUBSTITUTION, Level.ERROR, "post build failed", _ESCAPE)
no_namespace = _reporting(
    Cause.NO_NAMESPACE,
    Level.ERROR,
    "namespace not specified",
    "set metadata.namespace, `namespace` in kustomization.yaml, or `targetNamespace` in the Kustomization",
)
stale_patch = _reporting(Cause.STALE_PATCH, Level.WARNING, help="take the version out of the patch's target")


def undefined_variable(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for fault in release.faults_of(Cause.UNDEFINED_VARIABLE):
        name, is_strict = fault.value[0], _is_strict(cluster)
        if fault.condition and not is_strict:
            continue
        if is_strict is None:
            consequence = "it is emptied, and from Flux 2.9 on nothing of the Kustomization is applied"
        else:
            consequence = "nothing of the Kustomization is applied" if is_strict else "it is emptied"
        yield Problem(
            Level.ERROR if is_strict else Level.WARNING,
            f"{fault.message}, so {consequence}",
            fault.sites[0],
            outcome=f'variable not set (strict mode): "{name}"' if is_strict else "",
            help=f"write $${{{name}}} to keep it as text, or define it under postBuild, or give it a default",
            gist=str(name),
        )


def _is_strict(cluster: Cluster) -> bool | None:
    """None where it is not, or may not be, but will be."""
    gates = ",".join(flags_of(cluster, "kustomize-controller", "feature-gates"))
    if "StrictPostBuildSubstitutions=" in gates:
        return "StrictPostBuildSubstitutions=true" in gates
    return True if cluster.target.flux and cluster.target.flux.minor >= _FIRST_STRICT_MINOR else None
