"""Deployments, StatefulSets, DaemonSets, ReplicaSets and PodDisruptionBudgets."""

import re
from collections.abc import Iterator

from chartlint.kube.validation.field import WHOLE, Check, FieldNode, Table, ValidationError
from chartlint.kube.validation.formats import (
    dns_label,
    not_empty,
    not_negative,
    one_of,
    percentage,
    quoted,
    required,
    since,
    too_long,
    unset_or,
)
from chartlint.kube.validation.metadata import selector as sound_selector
from chartlint.kube.validation.pods import mounts_without_volume

MISMATCH = "`selector` does not match template `labels`"

LONGEST_LABEL = 63
_DEFAULT_DEADLINE = 600
_NONE = (0, "0%")


def _selects_own_pods(spec: FieldNode) -> Iterator[ValidationError]:
    selector, labels = spec["selector"], spec["template"]["metadata"]["labels"]
    if errors := list(sound_selector(selector)):
        yield from errors
        return
    if not (selector["matchLabels"] or selector["matchExpressions"]):
        yield selector.lacks("is required, and must match the Pods' labels", "spec.…selector")
    for key, wanted in selector["matchLabels"].entries():
        if labels[key].value != wanted.value:
            found = f"have {quoted(labels[key].value)}" if key in labels else "lack that label"
            complaint = f"is {quoted(wanted.value)}, but its Pods {found}"
            yield wanted.lacks(complaint, MISMATCH, "give spec.template.metadata.labels every label of the selector")
    for term in selector["matchExpressions"]:
        label, values = labels[term["key"].value or ""].value, [node.value for node in term["values"]]
        holds = {"In": label in values, "NotIn": label not in values, "Exists": label is not None}
        if not (holds | {"DoesNotExist": label is None}).get(term["operator"].value, True):
            yield term.lacks("does not hold for the labels of its Pods", MISMATCH)


def restarts(*allowed: str) -> Check:
    def check(template: FieldNode) -> Iterator[ValidationError]:
        policy = template["spec"]["restartPolicy"]
        if not template["spec"]:
            yield template["spec"].lacks()
        elif (policy.value or "Always") not in allowed:
            reject = policy.rejected if policy else policy.lacks
            yield reject(f"must be {' or '.join(allowed)}", "spec.restartPolicy: … value")

    return check


def mounts(spec: FieldNode) -> Iterator[ValidationError]:
    claims = (claim["metadata"]["name"] for claim in spec["volumeClaimTemplates"])
    return mounts_without_volume(spec["template"]["spec"], claims)


def _rolls_only_if_rolling(strategy: FieldNode) -> Iterator[ValidationError]:
    if strategy["type"].value in ("Recreate", "OnDelete") and "rollingUpdate" in strategy:
        complaint = f"cannot be set with the type {strategy['type'].value}"
        is_deployment = strategy["type"].value == "Recreate"
        outcome = (
            "may not be specified when strategy `type` is 'Recreate'"
            if is_deployment
            else "only allowed for updateStrategy 'RollingUpdate'"
        )
        yield strategy["rollingUpdate"].rejected(complaint, outcome, "remove it, or set it to null in values")


def _makes_progress(rolling: FieldNode) -> Iterator[ValidationError]:
    if all(rolling[name].value in _NONE for name in ("maxUnavailable", "maxSurge")):
        yield rolling["maxUnavailable"].rejected("cannot be 0 when maxSurge is 0", "may not be 0 when `maxSurge` is 0")


def _at_most_all(count: FieldNode) -> Iterator[ValidationError]:
    if isinstance(count.value, str) and re.fullmatch(r"[0-9]{3,9}%", count.value) and int(count.value[:-1]) > 100:
        yield count.rejected(f"is {count.value}, above 100%", "must not be greater than 100%")


def _surges_or_replaces(strategy: FieldNode) -> Iterator[ValidationError]:
    """A DaemonSet does one of the two, and by default replaces one Pod at a time."""
    rolling = strategy["rollingUpdate"]
    surge, unavailable = rolling["maxSurge"], rolling["maxUnavailable"]
    if strategy["type"].value not in (None, "", "RollingUpdate"):
        return
    if errors := [error for count in (surge, unavailable) for check in _SHARE for error in check(count)]:
        yield from errors
        return
    surges, replaces = surge.value not in (None, *_NONE), unavailable.value not in _NONE
    if surges and replaces:
        yield surge.lacks("needs maxUnavailable: 0, which is 1 by default", "may not be set when maxUnavailable")
    elif not (surges or replaces):
        yield unavailable.lacks("cannot be 0 when maxSurge is 0", "cannot be 0 when maxSurge is 0")


def _runs_for_ever(template: FieldNode) -> Iterator[ValidationError]:
    if "activeDeadlineSeconds" in template["spec"]:
        yield template["spec"]["activeDeadlineSeconds"].rejected("is only for Jobs and bare Pods", "Forbidden")


def _ready_in_time(spec: FieldNode) -> Iterator[ValidationError]:
    ready, deadline = spec["minReadySeconds"], spec["progressDeadlineSeconds"]
    seconds = _DEFAULT_DEADLINE if deadline.value is None else deadline.value
    if seconds <= (ready.value or 0):
        by_default = " by default" if deadline.value is None else ""
        complaint = f"is {seconds}{by_default}, but must be above minReadySeconds"
        yield deadline.lacks(complaint, "must be greater than minReadySeconds")


def _name_leaves_room_for_a_hash(stateful_set: FieldNode) -> Iterator[ValidationError]:
    name, longest = stateful_set["metadata"]["name"], LONGEST_LABEL - len("-0123456789")
    if longest < len(name.value or "") <= LONGEST_LABEL:
        complaint = f"has {len(name.value)} characters, and above {longest} their revision label is too long as a rule"
        yield ValidationError(
            name.path,
            complaint,
            f"must be no more than {LONGEST_LABEL} characters",
            too_long(name, longest).help,
            of_pods=True,
        )


def _one_budget(spec: FieldNode) -> Iterator[ValidationError]:
    if "minAvailable" in spec and "maxUnavailable" in spec:
        yield spec["maxUnavailable"].rejected(
            "cannot be set beside minAvailable", "minAvailable and maxUnavailable cannot be both set"
        )


_COUNT = (not_empty, not_negative, percentage)
_SHARE = (*_COUNT, _at_most_all)
_CONTROLLER: dict[str, tuple[Check, ...]] = {
    "template": (restarts("Always"), _runs_for_ever),
    "replicas": (not_negative,),
    WHOLE: (_selects_own_pods, mounts),
}
WITH_SPEC = {"spec": (required,)}

TABLE: Table = {
    **{f"apps/v1/{kind}": WITH_SPEC for kind in ("Deployment", "DaemonSet", "ReplicaSet")},
    "apps/v1/StatefulSet": {**WITH_SPEC, WHOLE: (_name_leaves_room_for_a_hash,)},
    **{f"apps/v1/{kind}Spec": _CONTROLLER for kind in ("DaemonSet", "ReplicaSet")},
    "apps/v1/DeploymentSpec": {**_CONTROLLER, WHOLE: (*_CONTROLLER[WHOLE], _ready_in_time)},
    "apps/v1/StatefulSetSpec": {
        **_CONTROLLER,
        "serviceName": (since(34, dns_label),),
        "podManagementPolicy": (one_of("OrderedReady", "Parallel", outcome="Invalid value"),),
    },
    "apps/v1/DeploymentStrategy": {"type": (one_of("RollingUpdate", "Recreate"),), WHOLE: (_rolls_only_if_rolling,)},
    "apps/v1/RollingUpdateDeployment": {"maxUnavailable": _SHARE, "maxSurge": _COUNT, WHOLE: (_makes_progress,)},
    "apps/v1/DaemonSetUpdateStrategy": {
        "type": (one_of("RollingUpdate", "OnDelete"),),
        WHOLE: (since(25, _surges_or_replaces),),
    },
    "apps/v1/StatefulSetPersistentVolumeClaimRetentionPolicy": dict.fromkeys(
        ("whenDeleted", "whenScaled"), (since(32, one_of("Retain", "Delete")),)
    ),
    "apps/v1/StatefulSetUpdateStrategy": {
        "type": (one_of("RollingUpdate", "OnDelete", outcome="Invalid value"),),
        WHOLE: (_rolls_only_if_rolling,),
    },
    "policy/v1/PodDisruptionBudgetSpec": {
        "minAvailable": _SHARE,
        "maxUnavailable": _SHARE,
        "selector": (sound_selector,),
        "unhealthyPodEvictionPolicy": (since(31, unset_or("IfHealthyBudget", "AlwaysAllow")),),
        WHOLE: (_one_budget,),
    },
}
