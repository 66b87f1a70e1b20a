"""A change to an immutable field, which the API server rejects."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.analysis.change import Change, change_rule
from chartlint.analysis.change_conditions import condition_about, condition_by_force
from chartlint.analysis.matching import crds_of
from chartlint.analysis.resource_policy import loss_with
from chartlint.deployers import deployer_of
from chartlint.kube import apis, immutable, transitions
from chartlint.kube.immutable import ImmutableFieldError
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import KeyPath, as_text, dig, dotted, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, with_condition

_LONGEST_VALUE = 60
# The fields whose values may be quoted. A pod's arguments and variables, or a custom field, may contain a secret.
_QUOTABLE = {"labels", "matchLabels", "matchExpressions", "image", "resources", "roleRef", "accessModes", "versions"}
_QUOTABLE |= {"storageClassName", "serviceName", "podManagementPolicy", "clusterIP", "type", "scope", "completions"}
_QUOTABLE |= {immutable.CLASS_ANNOTATION}
_RECREATE = "undo it, or give the object a new name so that the upgrade replaces it"
_REMEDIES = {
    "Deployment": "keep the old selector, and put new labels on the pod template only; or rename the Deployment",
    "DaemonSet": "keep the old selector, and put new labels on the pod template only; or rename the DaemonSet",
    "StatefulSet": "undo it, or first run `kubectl delete statefulset --cascade=orphan`, which keeps Pods and PVCs",
    "Job": "make the Job a hook, or put {{ .Release.Revision }} in its name",
    "PersistentVolumeClaim": "undo it, or create a second PVC and copy the data",
    "CustomResourceDefinition": "keep the old scope; deleting the CRD deletes all its objects",
}


@change_rule(
    "upgrade/immutable-field",
    helm_only=False,
    traits=Trait.FIXED_OUTSIDE_CHART | Trait.CHANGED_FIELD | Trait.FAILS_APPLY,
)
def check(change: Change) -> Iterator[Problem]:
    deployer = deployer_of(change.new)
    for key, old, new in change.patched():
        for rejection in _rejections(change, old, new):
            upgraded = change.upgraded.get(key)
            is_confirmed = upgraded and rejection.field in (error.field for error in _rejections(change, old, upgraded))
            if not is_confirmed or (rejection.unless == immutable.EXPANDABLE and _can_grow(new, change)):
                continue
            problem = _problem(old, new, rejection)
            if not change.recreates(old, new):
                advice = [problem.help] if new.kind != "Job" or deployer.runs_helm else [_RECREATE]
                advice += [deployer.recreate_advice] if deployer.recreate_advice and not loss_with(old) else []
                problem = replace(problem, help="; ".join(advice))
            elif loss := loss_with(old):
                effect = f"so {deployer.name} deletes it with {loss} and creates it again, as force is set"
                message = f"the upgrade changes {dotted(rejection.field)} of {new}, {effect}"
                problem = replace(problem, message=message, outcome="")
            else:
                continue
            yield with_condition(problem, condition_by_force(rejection, change.new) or condition_about(change, old))


def _rejections(change: Change, old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    if apis.is_builtin_group(new.group):
        yield from immutable.rejections(old, new, change.cluster.target.minor)
        return
    # Both CRDs must reject the change: the new one may be applied later, or never if it is in `crds/`.
    schemas = [_schema_of(new, side, change.cluster) for side in (change.old, change.new)]
    then, now = (list(transitions.rejections(schema, old, new, change.cluster.target.minor)) for schema in schemas)
    yield from (error for error in now if error in then)


def _schema_of(resource: Resource, release: Release, cluster: Cluster) -> dict[str, Any]:
    def definitions() -> Iterator[Resource]:
        yield from crds_of(release)
        yield from cluster.list("CustomResourceDefinition")
        yield from cluster.list("CustomResourceDefinition", scope=Scope.EXISTING | Scope.RENDERED)

    return next(filter(None, (transitions.schema_in(crd, resource) for crd in definitions())), {})


def _can_grow(pvc: Resource, change: Change) -> bool:
    name = text_at(pvc.body, "spec", "storageClassName")
    for resource in (*change.new.resources, *change.cluster.list("StorageClass", scope=Scope.GIVEN)):
        is_default = resource.annotations.get("storageclass.kubernetes.io/is-default-class") == "true"
        if resource.kind == "StorageClass" and (resource.name == name if name else is_default):
            return resource.body.get("allowVolumeExpansion") is True
    return False


def _problem(old: Resource, new: Resource, rejection: ImmutableFieldError) -> Problem:
    path = rejection.difference.path
    then, now = _shown(rejection.difference.old, path), _shown(rejection.difference.new, path)
    inner = dotted(path[len(rejection.field) :]) if path[: len(rejection.field)] == rejection.field else dotted(path)
    values = f"from {then} to {now}" if then and now and then != now else ""
    detail = " ".join(filter(None, (inner, values)))
    changed = f"{dotted(rejection.field)} of {new}{detail and f' ({detail})'}"
    return Problem(
        Level.ERROR,
        f"the upgrade changes {changed}, which the API server rejects",
        Field(new, path),
        f"now {now}" if values else "changes",
        related=((Field(old, path), f"was {then}" if values else "as it was deployed"),),
        outcome=rejection.error,
        help=_REMEDIES.get(new.kind, _RECREATE),
        key=f"{new.kind} {dotted(rejection.field)}",
        conditions=(f"unless {rejection.unless}",) if rejection.unless else (),
    )


def _shown(value: Any, path: KeyPath) -> str:
    if value is None:
        return "unset"
    if not _QUOTABLE.intersection(path) or "data" in path[:1] or isinstance(value, dict) or dig(value, 0, "name"):
        return ""
    text = as_text(value) or json.dumps(value)
    return text if len(text) <= _LONGEST_VALUE else f"…{text[-_LONGEST_VALUE:]}"
