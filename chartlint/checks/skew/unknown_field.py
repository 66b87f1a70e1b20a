"""Fields that the target's schema does not declare."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import partial

from chartlint.analysis.applying import is_server_side, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.deployers import applier_of, deployer_of
from chartlint.deployers.features import kubernetes_has
from chartlint.kube import apis, schemas
from chartlint.kube.decoding import Decoded, DecodeError
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind

_UNDECLARED = "field not declared in schema"


@rule("skew/unknown-field")
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    target = cluster.target
    if target.minor < apis.OLDEST_MINOR and release.resources:
        reason = f"chartlint's schemas begin at 1.{apis.OLDEST_MINOR}, so no field was checked"
        yield Unchecked(str(target), reason, kind=UncheckedKind.UNSUPPORTED)
    for resource, reading in readings(release, cluster):
        for error in reading.undeclared:
            level, message, outcome = _result(resource, error, release, cluster)
            label, advice = _explanation(resource, error, reading)
            at = Field(resource, error.path)
            problem = Problem(level, message, at, label, outcome=outcome, help=advice, key=str(error.path[-1]))
            yield allowing_for_older(problem, target, partial(_is_undeclared, error))


def _is_undeclared(error: DecodeError, minor: int) -> bool:
    return error.path[-1] not in schemas.fields(error.type, minor)


def _result(resource: Resource, error: DecodeError, release: Release, cluster: Cluster) -> tuple[Level, str, str]:
    target, name, path = cluster.target, error.path[-1], dotted(error.path)
    rejected = f"{cannot_be_created(resource)} on {target}: it has no field {path}"
    if target.minor > apis.newest_minor():
        return Level.WARNING, f"{resource} sets {path}, which 1.{apis.newest_minor()} lacks and {target} may too", ""
    # If the server can validate fields, Helm does not, and the server only warns.
    if not kubernetes_has("server-side-field-validation", target) and _helm_validates(resource, error, release):
        return rejection_level(resource, release), rejected, f'unknown field "{name}"'
    unknown = f"{resource} sets {path}, which {target} does not have"
    applier = applier_of(resource, release, cluster)
    if applier.may_drop_field(resource, error, target):
        lenient = applier.name if applier.is_final else "a deployer that does not validate"
        return Level.WARNING, f"{unknown}: {lenient} drops it, and kubectl fails on it", ""
    server_side = is_server_side(resource, release, cluster)
    if server_side is Answer.YES or not (release.rendered or applier.syncs_charts):
        return rejection_level(resource, release), rejected, f"{name}: {_UNDECLARED}"
    if server_side is Answer.NO:
        return Level.WARNING, f"{unknown}, so the API server drops it", f'Warning: unknown field "{path}"'
    strict, lenient = ("Helm 4", "Helm 3") if applier.runs_helm else ("server-side apply", "client-side apply")
    return Level.WARNING, f"{unknown}: {strict} fails on it, and {lenient} drops it", f"{name}: {_UNDECLARED}"


def _helm_validates(resource: Resource, error: DecodeError, release: Release) -> bool:
    deployer = deployer_of(release)
    is_off = deployer.skips_validation(Operation.INSTALL) or not deployer.validates(resource)
    is_on = (release.rendered or deployer.syncs_charts) and not is_off
    return is_on and resource.role is not ResourceClass.CRD and error.value is not None


def _explanation(resource: Resource, error: DecodeError, reading: Decoded) -> tuple[str, str]:
    """The label and the help."""
    name, minor = str(error.path[-1]), reading.minor
    if shapes := list(schemas.history(error.type, name)):
        if shapes[-1].first > minor:
            first = next(shape.first for shape in shapes if shape.first > minor)
            guard = f'semverCompare ">=1.{first}-0" .Capabilities.KubeVersion.Version'
            return f"new in 1.{first}", f"remove it, or guard it with `{guard}`"
        return f"removed in 1.{shapes[-1].last + 1}", "remove it"
    own, struct = schemas.fields(error.type, minor), error.type.rpartition("/")[2]
    for older in apis.of_kind(resource.kind):
        if any(schemas.history(f"{older.api_version}/{struct}", name)):
            return f"a field of {older.api_version}", f"{resource.api_version} has {', '.join(own)} here"
    label = f"not a field of {struct}"
    if parent := next((key for key, shape in own.items() if name in schemas.fields(shape.type, minor)), None):
        return label, f"move it under `{parent}`"
    by_lowercase = {key.lower(): key for key in own}
    if near := get_close_matches(name.lower(), by_lowercase, 1, 0.8):
        return label, f"did you mean {by_lowercase[near[0]]}?"
    parents = [(kind, path) for kind, path, _ in reading.structs if error.path[: len(path)] == path]
    if len(parents) > 1 and name in schemas.fields(parents[-2][0], minor):
        return label, f"indent it less: it belongs in {dotted(parents[-2][1]) or 'the object itself'}"
    if name in schemas.fields("v1/SecurityContext", minor) and struct == "PodSecurityContext":
        return label, "move it to the securityContext of a container"
    if name in schemas.fields("v1/PodSecurityContext", minor) and struct == "SecurityContext":
        return label, "move it to the securityContext of the Pod"
    return label, "remove it, or check its indentation"
