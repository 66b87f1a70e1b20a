"""What runs Pods, scales them or guards them."""

import re
from collections.abc import Iterator

from chartlint.kube.validation.formats import (
    between,
    dns_label,
    filled,
    not_negative,
    one_of,
    percentage,
    quoted,
    required,
    since,
    too_long,
)
from chartlint.kube.validation.metadata import selector as sound_selector
from chartlint.kube.validation.node import WHOLE, Check, Node, Refusal, Table
from chartlint.kube.validation.pods import mounts_without_volume

MISMATCH = "`selector` does not match template `labels`"

_LONGEST_LABEL = 63
_CRON_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_CRON_WORDS = re.compile(r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every .*)")
_ZONE = re.compile(r"^(CRON_)?TZ=\S* +")
_METRIC_SOURCES = ("Resource", "ContainerResource", "Pods", "Object", "External")


def _selects_own_pods(spec: Node) -> Iterator[Refusal]:
    selector, labels = spec["selector"], spec["template"]["metadata"]["labels"]
    if faults := list(sound_selector(selector)):
        yield from faults
        return
    if not (selector["matchLabels"] or selector["matchExpressions"]):
        yield selector.lacks("is required, and must match the Pods' labels", "selector")
    for key, wanted in selector["matchLabels"].entries():
        if labels[key].value != wanted.value:
            found = f"have {quoted(labels[key].value)}" if key in labels else "lack that label"
            complaint = f"is {quoted(wanted.value)}, but its Pods {found}"
            yield wanted.lacks(complaint, MISMATCH, "give spec.template.metadata.labels every label of the selector")
    for term in selector["matchExpressions"]:
        label, values = labels[term["key"].value or ""].value, [each.value for each in term["values"]]
        holds = {"In": label in values, "NotIn": label not in values, "Exists": label is not None}
        if not (holds | {"DoesNotExist": label is None}).get(term["operator"].value, True):
            yield term.lacks("does not hold for the labels of its Pods", MISMATCH)


def _restarts(*allowed: str) -> Check:
    def check(template: Node) -> Iterator[Refusal]:
        policy = template["spec"]["restartPolicy"]
        if not template["spec"]:
            yield template["spec"].lacks()
        elif (policy.value or "Always") not in allowed:
            refuse = policy.refused if policy else policy.lacks
            yield refuse(f"must be {' or '.join(allowed)}", "restartPolicy")

    return check


def _mounts(spec: Node) -> Iterator[Refusal]:
    claims = (claim["metadata"]["name"] for claim in spec["volumeClaimTemplates"])
    return mounts_without_volume(spec["template"]["spec"], claims)


def _rolls_only_if_rolling(strategy: Node) -> Iterator[Refusal]:
    if strategy["type"].value in ("Recreate", "OnDelete") and "rollingUpdate" in strategy:
        complaint = f"cannot be set with the type {strategy['type'].value}"
        yield strategy["rollingUpdate"].refused(complaint, "rollingUpdate", "remove it, or set it to null in values")


def _makes_progress(rolling: Node) -> Iterator[Refusal]:
    if all(rolling[name].value in (0, "0%") for name in ("maxUnavailable", "maxSurge")):
        yield rolling["maxUnavailable"].refused("cannot be 0 when maxSurge is 0", "may not be 0 when `maxSurge` is 0")


def _name_fits_a_label(job: Node) -> Iterator[Refusal]:
    name = job["metadata"]["name"]
    if len(name.value or "") > _LONGEST_LABEL and not job["spec"]["manualSelector"]:
        yield too_long(name, _LONGEST_LABEL)


def _name_leaves_room_for_a_hash(stateful_set: Node) -> Iterator[Refusal]:
    name, longest = stateful_set["metadata"]["name"], _LONGEST_LABEL - len("-0123456789")
    if longest < len(name.value or "") <= _LONGEST_LABEL:
        complaint = f"has {len(name.value)} characters, and above {longest} their revision label is too long as a rule"
        yield Refusal(
            name.path, complaint, f"must be no more than {_LONGEST_LABEL}", too_long(name, longest).help, of_pods=True
        )


def _schedule(node: Node) -> Iterator[Refusal]:
    written = _ZONE.sub("", node.value or "")
    if not written or _CRON_WORDS.fullmatch(written):
        return
    parts = written.split()
    if len(parts) != len(_CRON_RANGES):
        yield node.refused(f"is {quoted(written)}, but must have five fields", "Invalid value")
        return
    for part, (least, most) in zip(parts, _CRON_RANGES, strict=True):
        for number in re.findall(r"(?<![/0-9])[0-9]{1,9}", part):
            if not least <= int(number) <= most:
                yield node.refused(f"has {number} where it takes {least} to {most}", "Invalid value")


def _no_zone(schedule: Node) -> Iterator[Refusal]:
    if _ZONE.match(schedule.value or ""):
        yield schedule.refused("cannot name a time zone", "cannot use TZ or CRON_TZ in schedule", "use spec.timeZone")


def _replica_range(spec: Node) -> Iterator[Refusal]:
    least, most = spec["minReplicas"], spec["maxReplicas"]
    if least and most and most.value < least.value:
        yield most.refused(f"is {most.value}, below minReplicas", "must be greater than or equal to `minReplicas`")


def _names_its_group(reference: Node) -> Iterator[Refusal]:
    if "/" not in (reference["apiVersion"].value or "") and reference["kind"].value != "ReplicationController":
        yield reference["apiVersion"].lacks("must name a group, as apps/v1 does", "apiVersion must specify API group")


def _metric_source(metric: Node) -> Iterator[Refusal]:
    sort = metric["type"].value
    if sort in _METRIC_SOURCES and not (source := metric[sort[0].lower() + sort[1:]]):
        yield source.lacks(f"is required with the type {sort}")


def _one_budget(spec: Node) -> Iterator[Refusal]:
    if "minAvailable" in spec and "maxUnavailable" in spec:
        yield spec["maxUnavailable"].refused("cannot be set beside minAvailable", "cannot be both set")


_COUNT = (not_negative, percentage)
_CONTROLLER = {"template": (_restarts("Always"),), "replicas": (not_negative,), WHOLE: (_selects_own_pods, _mounts)}
_SCALER = {
    "scaleTargetRef": (required, since(34, _names_its_group)),
    "maxReplicas": (filled, not_negative),
    WHOLE: (_replica_range,),
}
_SCALED = {"kind": (required,), "name": (required,)}
_WITH_SPEC = {"spec": (required,)}

TABLE: Table = {
    **{f"apps/v1/{kind}": _WITH_SPEC for kind in ("Deployment", "DaemonSet", "ReplicaSet")},
    "apps/v1/StatefulSet": {**_WITH_SPEC, WHOLE: (_name_leaves_room_for_a_hash,)},
    **{f"apps/v1/{kind}Spec": _CONTROLLER for kind in ("Deployment", "DaemonSet", "ReplicaSet")},
    "apps/v1/StatefulSetSpec": {
        **_CONTROLLER,
        "serviceName": (since(34, dns_label),),
        "podManagementPolicy": (one_of("OrderedReady", "Parallel", outcome="Invalid value"),),
    },
    "apps/v1/DeploymentStrategy": {"type": (one_of("RollingUpdate", "Recreate"),), WHOLE: (_rolls_only_if_rolling,)},
    "apps/v1/RollingUpdateDeployment": {"maxUnavailable": _COUNT, "maxSurge": _COUNT, WHOLE: (_makes_progress,)},
    "apps/v1/DaemonSetUpdateStrategy": {"type": (one_of("RollingUpdate", "OnDelete"),)},
    "apps/v1/StatefulSetUpdateStrategy": {
        "type": (one_of("RollingUpdate", "OnDelete", outcome="Invalid value"),),
        WHOLE: (_rolls_only_if_rolling,),
    },
    "batch/v1/Job": {**_WITH_SPEC, WHOLE: (_name_fits_a_label,)},
    "batch/v1/JobSpec": {
        **dict.fromkeys(("parallelism", "completions", "backoffLimit", "activeDeadlineSeconds"), (not_negative,)),
        "template": (_restarts("Never", "OnFailure"),),
        WHOLE: (_mounts,),
    },
    "batch/v1/CronJob": _WITH_SPEC,
    "batch/v1/JobTemplateSpec": _WITH_SPEC,
    "batch/v1/CronJobSpec": {
        "schedule": (required, _schedule, since(29, _no_zone)),
        "jobTemplate": (required,),
        "concurrencyPolicy": (one_of("Allow", "Forbid", "Replace"),),
    },
    "autoscaling/v1/HorizontalPodAutoscalerSpec": _SCALER,
    "autoscaling/v2/HorizontalPodAutoscalerSpec": _SCALER,
    "autoscaling/v1/CrossVersionObjectReference": _SCALED,
    "autoscaling/v2/CrossVersionObjectReference": _SCALED,
    "autoscaling/v2/MetricSpec": {"type": (required, one_of(*_METRIC_SOURCES)), WHOLE: (_metric_source,)},
    **{f"autoscaling/v2/{sort}MetricSource": {"target": (required,)} for sort in _METRIC_SOURCES},
    "autoscaling/v2/MetricIdentifier": {"name": (required,)},
    "autoscaling/v2/MetricTarget": {
        "type": (required, one_of("Utilization", "Value", "AverageValue", outcome="Invalid value")),
        "averageUtilization": (between(1),),
    },
    "policy/v1/PodDisruptionBudgetSpec": {
        "minAvailable": _COUNT,
        "maxUnavailable": _COUNT,
        "selector": (sound_selector,),
        WHOLE: (_one_budget,),
    },
}
