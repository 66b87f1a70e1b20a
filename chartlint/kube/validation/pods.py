"""A Pod or a template of one: its volumes and where it may run."""

from collections.abc import Iterable, Iterator

from chartlint.kube.validation import formats
from chartlint.kube.validation.containers import user_id
from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError, every, required, since

_NOT_FOR_INIT = ("lifecycle", "livenessProbe", "readinessProbe", "startupProbe")

_absolute = formats.text(r"/.*", "must be absolute", "must be an absolute path")


def mounts_without_volume(pod: FieldNode, pvcs: Iterable[FieldNode] = ()) -> Iterator[ValidationError]:
    names = {node.value for node in (*(volume["name"] for volume in pod["volumes"]), *pvcs)}
    for name in (mount["name"] for container in containers_of(pod) for mount in container["volumeMounts"]):
        if name and name.value not in names:
            complaint = f"is {formats.quoted(name.value)}, but the Pod has no such volume"
            yield name.lacks(complaint, "Not found", "add the volume, or put the mount under the same condition")


def containers_of(pod: FieldNode) -> Iterator[FieldNode]:
    yield from pod["containers"]
    yield from pod["initContainers"]


def _container_names(pod: FieldNode) -> Iterator[ValidationError]:
    return formats.distinct(container["name"] for container in containers_of(pod))


def _init_container(container: FieldNode) -> Iterator[ValidationError]:
    for name in _NOT_FOR_INIT:
        if name in container and container["restartPolicy"].value != "Always":
            yield container[name].lacks(
                "is only for an init container with restartPolicy Always, which needs Kubernetes 1.29",
                "be set for init containers",
            )


def _host_ports(pod: FieldNode) -> Iterator[ValidationError]:
    if not pod["hostNetwork"]:
        return
    for port in (port for container in pod["containers"] for port in container["ports"]):
        if port["hostPort"] and port["hostPort"].value != port["containerPort"].value:
            yield port["hostPort"].rejected(
                "must equal containerPort on the host's network", "must match `…Port` when `hostNetwork` is true"
            )


def _name_servers(pod: FieldNode) -> Iterator[ValidationError]:
    if pod["dnsPolicy"].value == "None" and not pod["dnsConfig"]["nameservers"]:
        yield pod["dnsPolicy"].lacks(
            "is None, which requires dnsConfig.nameservers", "must provide … when `dnsPolicy` is None"
        )


def _one_source(volume: FieldNode) -> Iterator[ValidationError]:
    """A volume with no source is an emptyDir."""
    first, *others = [name for name, _ in volume.entries() if name != "name"] or [""]
    for name in others:
        yield volume[name].rejected(f"cannot be set beside {first}", "may not specify more than 1 volume type")


def _toleration(node: FieldNode) -> Iterator[ValidationError]:
    operator = node["operator"]
    if operator.value == "Exists" and node["value"]:
        yield node["value"].rejected(
            "cannot be set with the operator Exists", "value must be empty when `operator` is 'Exists'"
        )
    if operator.value != "Exists" and not node["key"]:
        yield node.rejected("needs a key, or the operator Exists", "operator must be Exists when `key` is empty")
    if operator.value in (None, "", "Equal"):
        yield from formats.label_value(node["value"])
    if "tolerationSeconds" in node and node["effect"].value != "NoExecute":
        yield node["tolerationSeconds"].rejected("needs the effect NoExecute", "effect must be 'NoExecute'")


def _spread_once(constraints: FieldNode) -> Iterator[ValidationError]:
    for constraint, (key, action) in formats.repeats(constraints, topologyKey="", whenUnsatisfiable=""):
        if key and action:
            yield constraint["topologyKey"].rejected(f"repeats {key} with {action}", "Duplicate value")


def _template_metadata(node: FieldNode) -> Iterator[ValidationError]:
    yield from formats.labels(node["labels"])
    yield from formats.annotations(node["annotations"])


_file_mode = formats.between(0, 0o777)
_WEIGHT = {"weight": (formats.filled, formats.between(0, 100))}

TABLE: Table = {
    "v1/Pod": {"spec": (required, mounts_without_volume)},
    "v1/PodTemplateSpec": {"metadata": (_template_metadata,)},
    "v1/PodSpec": {
        "containers": (required,),
        "initContainers": (every(_init_container),),
        "volumes": (formats.unique("name"),),
        "restartPolicy": (formats.one_of("Always", "OnFailure", "Never"),),
        "dnsPolicy": (formats.one_of("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),),
        "nodeSelector": (formats.labels,),
        "serviceAccountName": (formats.subdomain,),
        "priorityClassName": (formats.subdomain,),
        "runtimeClassName": (since(20, formats.not_empty), since(20, formats.subdomain)),
        "topologySpreadConstraints": (since(19, _spread_once),),
        "hostname": (formats.dns_label,),
        "subdomain": (formats.dns_label,),
        WHOLE: (_container_names, _host_ports, _name_servers),
    },
    "v1/PodSecurityContext": {
        **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), (user_id,)),
        "fsGroupChangePolicy": (
            formats.one_of("Always", "OnRootMismatch"),
            since(23, formats.unset_or("Always", "OnRootMismatch")),
        ),
    },
    "v1/HostAlias": {"ip": (formats.filled, formats.address)},
    "v1/Toleration": {
        "key": (formats.label_key,),
        "operator": (formats.one_of("Equal", "Exists", "Lt", "Gt"),),
        "effect": (formats.one_of("NoSchedule", "PreferNoSchedule", "NoExecute"),),
        WHOLE: (_toleration,),
    },
    "v1/NodeSelector": {"nodeSelectorTerms": (required,)},
    "v1/NodeSelectorRequirement": {
        "key": (formats.filled, formats.label_key),
        WHOLE: (formats.requirement(*formats.OPERATORS, "Gt", "Lt"),),
    },
    "v1/PreferredSchedulingTerm": _WEIGHT,
    "v1/WeightedPodAffinityTerm": {**_WEIGHT, "podAffinityTerm": (required,)},
    "v1/PodAffinityTerm": {"topologyKey": (required, formats.label_key), "labelSelector": (formats.selector,)},
    "v1/TopologySpreadConstraint": {
        "maxSkew": (formats.filled, formats.between(0)),
        "topologyKey": (required,),
        "whenUnsatisfiable": (since(19, formats.chosen), formats.one_of("DoNotSchedule", "ScheduleAnyway")),
    },
    "v1/Volume": {"name": (required, formats.dns_label), WHOLE: (_one_source,)},
    "v1/ConfigMapVolumeSource": {"name": (required,), "defaultMode": (_file_mode,)},
    "v1/SecretVolumeSource": {"secretName": (required,), "defaultMode": (_file_mode,)},
    "v1/ProjectedVolumeSource": {"defaultMode": (_file_mode,)},
    "v1/ConfigMapProjection": {"name": (required,)},
    "v1/SecretProjection": {"name": (required,)},
    "v1/KeyToPath": {"key": (required,), "path": (required, formats.descending_path), "mode": (_file_mode,)},
    "v1/PersistentVolumeClaimVolumeSource": {"claimName": (required,)},
    "v1/HostPathVolumeSource": {
        "path": (required,),
        "type": (
            formats.one_of(
                "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"
            ),
        ),
    },
    "v1/NFSVolumeSource": {"server": (required,), "path": (required, _absolute)},
    "v1/CSIVolumeSource": {"driver": (required,)},
}
