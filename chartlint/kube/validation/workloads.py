"""Objects that run Pods, with their autoscalers and disruption budgets."""

import re
from collections.abc import Iterator

from chartlint.kube.objects import term_holds
from chartlint.kube.validation import formats
from chartlint.kube.validation.field import WHOLE, Check, FieldNode, Table, ValidationError, required, since
from chartlint.kube.validation.pods import mounts_without_volume

_MISMATCH = "`selector` does not match template `labels`"
_LONGEST_LABEL = 63
_DEFAULT_DEADLINE = 600
_ZERO = (0, "0%")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_CRON_RANGES = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _DAYS))
_CRON_WORDS = re.compile(r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every .*)")
_ZONE = re.compile(r"^(CRON_)?TZ=\S* +")
_METRIC_SOURCES = ("Resource", "ContainerResource", "Pods", "Object", "External")


def _selects_own_pods(spec: FieldNode) -> Iterator[ValidationError]:
    selector, labels = spec["selector"], spec["template"]["metadata"]["labels"]
    if errors := list(formats.selector(selector)):
        yield from errors
        return
    if not (selector["matchLabels"] or selector["matchExpressions"]):
        yield selector.lacks("is required, and must match the Pods' labels", "spec.…selector")
    for key, wanted in selector["matchLabels"].entries():
        if labels[key].value != wanted.value:
            found = f"have {formats.quoted(labels[key].value)}" if key in labels else "lack that label"
            complaint = f"is {formats.quoted(wanted.value)}, but its Pods {found}"
            yield wanted.lacks(complaint, _MISMATCH, "give spec.template.metadata.labels every label of the selector")
    for term in selector["matchExpressions"]:
        label, values = labels[term["key"].value or ""].value, [node.value for node in term["values"]]
        if not term_holds(term["operator"].value, label, values):
            yield term.lacks("does not hold for the labels of its Pods", _MISMATCH)


def _restarts(*allowed: str) -> Check:
    def check(template: FieldNode) -> Iterator[ValidationError]:
        policy = template["spec"]["restartPolicy"]
        if not template["spec"]:
            yield template["spec"].lacks()
        elif (policy.value or "Always") not in allowed:
            reject = policy.rejected if policy else policy.lacks
            yield reject(f"must be {' or '.join(allowed)}", "spec.restartPolicy: … value")

    return check


def _mounts(spec: FieldNode) -> Iterator[ValidationError]:
    pvcs = (pvc["metadata"]["name"] for pvc in spec["volumeClaimTemplates"])
    return mounts_without_volume(spec["template"]["spec"], pvcs)


def _rolling_update_fits_type(strategy: FieldNode) -> Iterator[ValidationError]:
    if strategy["type"].value in ("Recreate", "OnDelete") and "rollingUpdate" in strategy:
        complaint = f"cannot be set with the type {strategy['type'].value}"
        if strategy["type"].value == "Recreate":
            outcome = "may not be specified when strategy `type` is 'Recreate'"
        else:
            outcome = "only allowed for updateStrategy 'RollingUpdate'"
        yield strategy["rollingUpdate"].rejected(complaint, outcome, "remove it, or set it to null in values")


def _can_progress(rolling: FieldNode) -> Iterator[ValidationError]:
    if all(rolling[name].value in _ZERO for name in ("maxUnavailable", "maxSurge")):
        yield rolling["maxUnavailable"].rejected("cannot be 0 when maxSurge is 0", "may not be 0 when `maxSurge` is 0")


def _at_most_100_percent(count: FieldNode) -> Iterator[ValidationError]:
    if isinstance(count.value, str) and re.fullmatch(r"[0-9]{3,9}%", count.value) and int(count.value[:-1]) > 100:
        yield count.rejected(f"is {count.value}, above 100%", "must not be greater than 100%")


def _surges_or_replaces(strategy: FieldNode) -> Iterator[ValidationError]:
    """A DaemonSet does one of the two, and by default replaces one Pod at a time."""
    rolling = strategy["rollingUpdate"]
    surge, unavailable = rolling["maxSurge"], rolling["maxUnavailable"]
    if strategy["type"].value not in (None, "", "RollingUpdate"):
        return
    if errors := [error for count in (surge, unavailable) for check in _UP_TO_ALL for error in check(count)]:
        yield from errors
        return
    surges, replaces = surge.value not in (None, *_ZERO), unavailable.value not in _ZERO
    if surges and replaces:
        yield surge.lacks("needs maxUnavailable: 0, which is 1 by default", "may not be set when maxUnavailable")
    elif not (surges or replaces):
        yield unavailable.lacks("cannot be 0 when maxSurge is 0", "cannot be 0 when maxSurge is 0")


def _no_deadline(template: FieldNode) -> Iterator[ValidationError]:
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
    name, longest = stateful_set["metadata"]["name"], _LONGEST_LABEL - len("-0123456789")
    if longest < len(name.value or "") <= _LONGEST_LABEL:
        complaint = f"has {len(name.value)} characters, and above {longest} their revision label is usually too long"
        outcome = f"must be no more than {_LONGEST_LABEL} characters"
        yield ValidationError(name.path, complaint, outcome, formats.too_long(name, longest).help, affects_pods=True)


def _one_budget(spec: FieldNode) -> Iterator[ValidationError]:
    if "minAvailable" in spec and "maxUnavailable" in spec:
        yield spec["maxUnavailable"].rejected(
            "cannot be set beside minAvailable", "minAvailable and maxUnavailable cannot be both set"
        )


def _name_fits_a_label(job: FieldNode) -> Iterator[ValidationError]:
    name = job["metadata"]["name"]
    if len(name.value or "") > _LONGEST_LABEL and not job["spec"]["manualSelector"]:
        yield formats.too_long(name, _LONGEST_LABEL)


def _selector_is_generated(spec: FieldNode) -> Iterator[ValidationError]:
    """The server fills it in, and accepts only the labels that it gives a Job's Pods itself."""
    keys = (key for key, _ in spec["selector"]["matchLabels"].entries())
    if not spec["manualSelector"] and any(not key.endswith(("job-name", "controller-uid")) for key in keys):
        yield spec["selector"].lacks("needs manualSelector: true", "`selector` not auto-generated", "remove it")


def _no_selector(spec: FieldNode) -> Iterator[ValidationError]:
    if "selector" in spec:
        yield spec["selector"].rejected("cannot be set in a CronJob", "`selector` will be auto-generated", "remove it")


def _schedule(node: FieldNode) -> Iterator[ValidationError]:
    written = _ZONE.sub("", node.value or "")
    if not written or _CRON_WORDS.fullmatch(written):
        return
    parts = written.split()
    if len(parts) != len(_CRON_RANGES):
        yield node.rejected(f"is {formats.quoted(written)}, but must have five fields", "Invalid value")
        return
    for part, (least, most, names) in zip(parts, _CRON_RANGES, strict=True):
        for number in re.findall(r"(?<![/0-9])[0-9]{1,9}", part):
            if not least <= int(number) <= most:
                yield node.rejected(f"has {number} where it takes {least} to {most}", "Invalid value")
        for word in re.findall(r"[A-Za-z#]+", part):
            if word.lower() not in names:
                yield node.rejected(
                    f"has {formats.quoted(word)}, which Kubernetes' cron does not know there", "Invalid value"
                )
        for first, last in re.findall(r"([0-9]{1,9})-([0-9]{1,9})", part):
            if int(first) > int(last):
                yield node.rejected(f"has the range {first}-{last}, which runs backwards", "Invalid value")


def _no_zone(schedule: FieldNode) -> Iterator[ValidationError]:
    if _ZONE.match(schedule.value or ""):
        yield schedule.rejected("cannot name a time zone", "cannot use TZ or CRON_TZ in schedule", "use spec.timeZone")


def _replica_range(spec: FieldNode) -> Iterator[ValidationError]:
    least, most = spec["minReplicas"], spec["maxReplicas"]
    if least and most and most.value < least.value:
        yield most.rejected(f"is {most.value}, below minReplicas", "must be greater than or equal to `minReplicas`")


def _names_its_group(reference: FieldNode) -> Iterator[ValidationError]:
    if "/" not in (reference["apiVersion"].value or "") and reference["kind"].value != "ReplicationController":
        yield reference["apiVersion"].lacks("must name a group, as apps/v1 does", "apiVersion must specify API group")


def _metric_source(metric: FieldNode) -> Iterator[ValidationError]:
    source_type = metric["type"].value
    if source_type in _METRIC_SOURCES and not (source := metric[source_type[0].lower() + source_type[1:]]):
        yield source.lacks(f"is required with the type {source_type}")


def _one_average(target: FieldNode) -> Iterator[ValidationError]:
    if "averageUtilization" in target and "averageValue" in target:
        yield target["averageValue"].rejected(
            "cannot be set beside averageUtilization", "may not set both a target raw value and a target utilization"
        )
    elif "averageUtilization" not in target and "averageValue" not in target:
        yield target.lacks("needs averageUtilization or averageValue", "must set either a target raw value")


_COUNT = (formats.not_empty, formats.not_negative, formats.percentage)
_UP_TO_ALL = (*_COUNT, _at_most_100_percent)
_CONTROLLER: dict[str, tuple[Check, ...]] = {
    "template": (_restarts("Always"), _no_deadline),
    "replicas": (formats.not_negative,),
    WHOLE: (_selects_own_pods, _mounts),
}
_WITH_SPEC = {"spec": (required,)}
_SCALER = {
    "scaleTargetRef": (required, since(34, _names_its_group)),
    "maxReplicas": (formats.filled, formats.not_negative),
    WHOLE: (_replica_range,),
}
_SCALED = {"kind": (required,), "name": (required,)}

TABLE: Table = {
    **{f"apps/v1/{kind}": _WITH_SPEC for kind in ("Deployment", "DaemonSet", "ReplicaSet")},
    "apps/v1/StatefulSet": {**_WITH_SPEC, WHOLE: (_name_leaves_room_for_a_hash,)},
    **{f"apps/v1/{kind}Spec": _CONTROLLER for kind in ("DaemonSet", "ReplicaSet")},
    "apps/v1/DeploymentSpec": {**_CONTROLLER, WHOLE: (*_CONTROLLER[WHOLE], _ready_in_time)},
    "apps/v1/StatefulSetSpec": {
        **_CONTROLLER,
        "serviceName": (since(34, formats.dns_label),),
        "podManagementPolicy": (formats.one_of("OrderedReady", "Parallel", outcome="Invalid value"),),
    },
    "apps/v1/DeploymentStrategy": {
        "type": (formats.one_of("RollingUpdate", "Recreate"),),
        WHOLE: (_rolling_update_fits_type,),
    },
    "apps/v1/RollingUpdateDeployment": {"maxUnavailable": _UP_TO_ALL, "maxSurge": _COUNT, WHOLE: (_can_progress,)},
    "apps/v1/DaemonSetUpdateStrategy": {
        "type": (formats.one_of("RollingUpdate", "OnDelete"),),
        WHOLE: (since(25, _surges_or_replaces),),
    },
    "apps/v1/StatefulSetPersistentVolumeClaimRetentionPolicy": dict.fromkeys(
        ("whenDeleted", "whenScaled"), (since(32, formats.one_of("Retain", "Delete")),)
    ),
    "apps/v1/StatefulSetUpdateStrategy": {
        "type": (formats.one_of("RollingUpdate", "OnDelete", outcome="Invalid value"),),
        WHOLE: (_rolling_update_fits_type,),
    },
    "policy/v1/PodDisruptionBudgetSpec": {
        "minAvailable": _UP_TO_ALL,
        "maxUnavailable": _UP_TO_ALL,
        "selector": (formats.selector,),
        "unhealthyPodEvictionPolicy": (since(31, formats.unset_or("IfHealthyBudget", "AlwaysAllow")),),
        WHOLE: (_one_budget,),
    },
    "batch/v1/Job": {"spec": (required, _selector_is_generated), WHOLE: (_name_fits_a_label,)},
    "batch/v1/JobSpec": {
        **dict.fromkeys(
            ("parallelism", "completions", "backoffLimit", "activeDeadlineSeconds"), (formats.not_negative,)
        ),
        "template": (_restarts("Never", "OnFailure"),),
        WHOLE: (_mounts,),
    },
    "batch/v1/CronJob": _WITH_SPEC,
    "batch/v1/JobTemplateSpec": {"spec": (required, _no_selector)},
    "batch/v1/CronJobSpec": {
        "schedule": (required, _schedule, since(29, _no_zone)),
        "timeZone": (since(27, formats.not_empty),),
        "jobTemplate": (required,),
        "concurrencyPolicy": (formats.one_of("Allow", "Forbid", "Replace"),),
    },
    "autoscaling/v1/HorizontalPodAutoscalerSpec": _SCALER,
    "autoscaling/v2/HorizontalPodAutoscalerSpec": _SCALER,
    "autoscaling/v1/CrossVersionObjectReference": _SCALED,
    "autoscaling/v2/CrossVersionObjectReference": _SCALED,
    "autoscaling/v2/MetricSpec": {"type": (required, formats.one_of(*_METRIC_SOURCES)), WHOLE: (_metric_source,)},
    **{f"autoscaling/v2/{name}MetricSource": {"target": (required,)} for name in _METRIC_SOURCES if name != "Resource"},
    "autoscaling/v2/ResourceMetricSource": {"name": (required,), "target": (required, _one_average)},
    "autoscaling/v2/MetricIdentifier": {"name": (required,)},
    "autoscaling/v2/MetricTarget": {
        "type": (required, formats.one_of("Utilization", "Value", "AverageValue", outcome="Invalid value")),
        "averageUtilization": (formats.between(1),),
    },
}
