"""A container: its ports, environment, probes and resources."""

import re
from collections.abc import Iterator
from decimal import Decimal

from chartlint.kube.objects import amount_of
from chartlint.kube.validation import formats
from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError, before, required

_RELAXED_ENV_NAMES = 32
_STANDARD_RESOURCE = re.compile(r"cpu|memory|ephemeral-storage|hugepages-.*|.*/.*")
_POD_FIELDS = (
    r"metadata\.(name|namespace|uid|(labels|annotations)\['.*'\])"
    r"|spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?"
)
_ENV_SOURCES = ("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef")
_SOURCE_ERRORS = {"none": "must specify one of", "several": "may not have more than one field specified at a time"}
_HANDLER_ERRORS = {"none": "must specify a handler type", "several": "may not specify more than 1 handler type"}

user_id = formats.between(0, 2**31 - 1)
_env_name = formats.text(r"[ -<>-~]+", "may hold only printable ASCII, and no '='", "Invalid value")
_strict_env_name = formats.text(
    r"[-._a-zA-Z][-.\w]*", "may hold only letters, digits, '-', '_' and '.', and no digit first", "Invalid value"
)
_pod_field = formats.text(_POD_FIELDS, "is not a field that the downward API offers", "fieldRef.fieldPath: … value")


def _resources(node: FieldNode) -> Iterator[ValidationError]:
    for side in ("limits", "requests"):
        for name, quantity in node[side].entries():
            if not _STANDARD_RESOURCE.fullmatch(name):
                yield quantity.rejected("is not a container resource", "must be a standard resource")
            elif _amount(quantity) < 0:
                yield quantity.rejected("is negative", "must be greater than or equal to 0")
    for name, request in node["requests"].entries():
        limit = node["limits"][name]
        is_extended = "/" in name and "kubernetes.io/" not in name  # such as a GPU, which cannot be overcommitted
        if is_extended and name not in node["limits"]:
            yield request.lacks(
                "needs a limit of the same amount", "Limit must be set for non overcommitable resources"
            )
        elif is_extended and _amount(request) != _amount(limit):
            yield request.rejected(
                f"is {request.value}, but must equal the limit of {limit.value}", f"must be equal to {name} limit"
            )
        elif name in node["limits"] and _amount(request) > _amount(limit):
            complaint = f"is {request.value}, above the limit of {limit.value}"
            yield request.rejected(
                complaint, f"must be less than or equal to {name} limit", "lower the request, or raise the limit"
            )


def _amount(quantity: FieldNode) -> Decimal:
    """The server rounds up to thousandths before it compares."""
    return ((amount_of(quantity.value) or Decimal()) * 1000).to_integral_value("ROUND_UP")


def _succeeds_once(probe: FieldNode) -> Iterator[ValidationError]:
    if (probe["successThreshold"].value or 1) > 1:
        yield probe["successThreshold"].rejected(
            "must be 1 in a liveness or startup probe", "successThreshold: Invalid value: …: must be 1"
        )


def _one_value(variable: FieldNode) -> Iterator[ValidationError]:
    if "valueFrom" in variable and variable["value"]:
        yield variable["valueFrom"].rejected("cannot be set beside value", "may not be specified when `value`")


def _escalation(context: FieldNode) -> Iterator[ValidationError]:
    escalation = context["allowPrivilegeEscalation"]
    if escalation.value is False and context["privileged"]:
        yield escalation.rejected("cannot be false in a privileged container", "cannot set `allowPrivilegeEscalation`")


def _propagation(container: FieldNode) -> Iterator[ValidationError]:
    for mount in container["volumeMounts"]:
        if mount["mountPropagation"].value == "Bidirectional" and not container["securityContext"]["privileged"]:
            complaint = f"is {formats.quoted('Bidirectional')}, which needs a privileged container"
            yield mount["mountPropagation"].lacks(complaint, "available only to privileged containers")


def _one_sub_path(mount: FieldNode) -> Iterator[ValidationError]:
    if mount["subPath"] and mount["subPathExpr"]:
        yield mount["subPathExpr"].rejected(
            "cannot be set beside subPath", "subPathExpr and subPath are mutually exclusive"
        )


def _source_name(name: FieldNode) -> Iterator[ValidationError]:
    """The server validates it as a prefix, which may end in a dash."""
    if name and not name.value.endswith("-"):
        yield from formats.subdomain(name)


def _localhost_profile(profile: FieldNode) -> Iterator[ValidationError]:
    if profile["type"].value == "Localhost" and "localhostProfile" not in profile:
        yield profile["localhostProfile"].lacks("is required with the type Localhost")


_KEY_OF_OBJECT = {"name": (formats.filled, formats.subdomain), "key": (required, formats.data_key)}
_PROBE_NUMBERS = ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")

TABLE: Table = {
    "v1/Container": {
        "name": (required, formats.dns_label),
        "image": (required,),
        "imagePullPolicy": (formats.one_of("Always", "IfNotPresent", "Never"),),
        "terminationMessagePolicy": (
            formats.one_of("File", "FallbackToLogsOnError", outcome="terminationMessagePolicy: … value"),
        ),
        "ports": (formats.unique("name"),),
        "volumeMounts": (formats.unique("mountPath", "mountPath: Invalid value: …: must be unique"),),
        "resources": (_resources,),
        "livenessProbe": (_succeeds_once,),
        "startupProbe": (_succeeds_once,),
        WHOLE: (_propagation,),
    },
    "v1/ContainerPort": {
        "name": (formats.port_name,),
        "containerPort": (required, formats.port_or_unset),
        "hostPort": (formats.port_or_unset,),
        "protocol": (formats.protocol,),
    },
    "v1/EnvVar": {"name": (required, _env_name, before(_RELAXED_ENV_NAMES, _strict_env_name)), WHOLE: (_one_value,)},
    "v1/EnvVarSource": {
        "fieldRef": (lambda source: _pod_field(source["fieldPath"]),),
        WHOLE: (formats.exactly_one(*_ENV_SOURCES, **_SOURCE_ERRORS),),
    },
    "v1/EnvFromSource": {WHOLE: (formats.exactly_one("configMapRef", "secretRef", **_SOURCE_ERRORS),)},
    "v1/ConfigMapEnvSource": {"name": (required, _source_name)},
    "v1/SecretEnvSource": {"name": (required, _source_name)},
    "v1/ConfigMapKeySelector": _KEY_OF_OBJECT,
    "v1/SecretKeySelector": _KEY_OF_OBJECT,
    "v1/ObjectFieldSelector": {"fieldPath": (required,)},
    "v1/VolumeMount": {
        "name": (required,),
        "mountPath": (required,),
        "subPath": (formats.descending_path,),
        "subPathExpr": (formats.descending_path,),
        "mountPropagation": (formats.unset_or("None", "HostToContainer", "Bidirectional"),),
        WHOLE: (_one_sub_path,),
    },
    "v1/Probe": {
        **dict.fromkeys(_PROBE_NUMBERS, (formats.not_negative,)),
        WHOLE: (formats.exactly_one("exec", "httpGet", "tcpSocket", "grpc", **_HANDLER_ERRORS),),
    },
    "v1/Handler": {WHOLE: (formats.exactly_one("exec", "httpGet", "tcpSocket", **_HANDLER_ERRORS),)},
    "v1/LifecycleHandler": {WHOLE: (formats.exactly_one("exec", "httpGet", "tcpSocket", "sleep", **_HANDLER_ERRORS),)},
    "v1/ExecAction": {"command": (required,)},
    "v1/HTTPGetAction": {"port": (formats.filled, formats.port), "scheme": (formats.one_of("HTTP", "HTTPS"),)},
    "v1/TCPSocketAction": {"port": (formats.filled, formats.port)},
    "v1/SecurityContext": {"runAsUser": (user_id,), "runAsGroup": (user_id,), WHOLE: (_escalation,)},
    "v1/SeccompProfile": {
        "type": (required, formats.one_of("RuntimeDefault", "Localhost", "Unconfined")),
        WHOLE: (_localhost_profile,),
    },
}
