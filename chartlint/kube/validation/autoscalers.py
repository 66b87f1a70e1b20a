"""HorizontalPodAutoscalers."""

from collections.abc import Iterator

from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError
from chartlint.kube.validation.formats import between, filled, not_negative, one_of, required, since

_METRIC_SOURCES = ("Resource", "ContainerResource", "Pods", "Object", "External")


def _replica_range(spec: FieldNode) -> Iterator[ValidationError]:
    least, most = spec["minReplicas"], spec["maxReplicas"]
    if least and most and most.value < least.value:
        yield most.rejected(f"is {most.value}, below minReplicas", "must be greater than or equal to `minReplicas`")


def _names_its_group(reference: FieldNode) -> Iterator[ValidationError]:
    if "/" not in (reference["apiVersion"].value or "") and reference["kind"].value != "ReplicationController":
        yield reference["apiVersion"].lacks("must name a group, as apps/v1 does", "apiVersion must specify API group")


def _metric_source(metric: FieldNode) -> Iterator[ValidationError]:
    sort = metric["type"].value
    if sort in _METRIC_SOURCES and not (source := metric[sort[0].lower() + sort[1:]]):
        yield source.lacks(f"is required with the type {sort}")


def _one_average(target: FieldNode) -> Iterator[ValidationError]:
    if "averageUtilization" in target and "averageValue" in target:
        yield target["averageValue"].rejected(
            "cannot be set beside averageUtilization", "may not set both a target raw value and a target utilization"
        )
    elif "averageUtilization" not in target and "averageValue" not in target:
        yield target.lacks("needs averageUtilization or averageValue", "must set either a target raw value")


_SCALER = {
    "scaleTargetRef": (required, since(34, _names_its_group)),
    "maxReplicas": (filled, not_negative),
    WHOLE: (_replica_range,),
}
_SCALED = {"kind": (required,), "name": (required,)}

TABLE: Table = {
    "autoscaling/v1/HorizontalPodAutoscalerSpec": _SCALER,
    "autoscaling/v2/HorizontalPodAutoscalerSpec": _SCALER,
    "autoscaling/v1/CrossVersionObjectReference": _SCALED,
    "autoscaling/v2/CrossVersionObjectReference": _SCALED,
    "autoscaling/v2/MetricSpec": {"type": (required, one_of(*_METRIC_SOURCES)), WHOLE: (_metric_source,)},
    **{f"autoscaling/v2/{sort}MetricSource": {"target": (required,)} for sort in _METRIC_SOURCES if sort != "Resource"},
    "autoscaling/v2/ResourceMetricSource": {"name": (required,), "target": (required, _one_average)},
    "autoscaling/v2/MetricIdentifier": {"name": (required,)},
    "autoscaling/v2/MetricTarget": {
        "type": (required, one_of("Utilization", "Value", "AverageValue", outcome="Invalid value")),
        "averageUtilization": (between(1),),
    },
}
