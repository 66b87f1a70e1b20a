"""Fields that are valid on their own, and that the API server rejects together with another, or without it."""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress

from chartlint.kube.objects import amount_of
from chartlint.kube.validation import formats
from chartlint.kube.validation.field import WHOLE, Check, FieldNode, Table, ValidationError, before, every, since
from chartlint.kube.validation.pods import containers_of

_DEFAULT_GRACE_SECONDS = 30
_MOST_NAME_SERVERS = 3
_PROJECTIONS = ("secret", "configMap", "downwardAPI", "serviceAccountToken")
_LINUX_POD_SECURITY = (
    *("seLinuxOptions", "seccompProfile", "fsGroup", "fsGroupChangePolicy", "sysctls"),
    *("runAsUser", "runAsGroup", "supplementalGroups"),
)
_LINUX_CONTAINER_SECURITY = (
    *("seLinuxOptions", "seccompProfile", "capabilities", "readOnlyRootFilesystem", "privileged"),
    *("allowPrivilegeEscalation", "runAsUser", "runAsGroup"),
)
_SYSCTLS_OF_HOST_NAMESPACES = {
    "hostNetwork": ("net.",),
    "hostIPC": ("kernel.shmall", "kernel.shmmax", "kernel.shmmni", "kernel.msgm", "kernel.sem", "fs.mqueue."),
}


def _at(node: FieldNode, path: str) -> FieldNode:
    for key in path.split("."):
        node = node[key]
    return node


def _written(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _conflicts(path: str, other: str, value: object, outcome: str) -> Check:
    """The field at `path` cannot be set while `other` has that value."""

    def check(struct: FieldNode) -> Iterator[ValidationError]:
        if _at(struct, other).value == value and (field := _at(struct, path)):
            yield field.rejected(f"cannot be set with {other}: {_written(value)}", outcome)

    return check


def _needs(path: str, other: str, value: object, outcome: str) -> Check:
    """The field at `path` can be set only while `other` has that value or, for None, any value."""

    def check(struct: FieldNode) -> Iterator[ValidationError]:
        field, found = _at(struct, path), _at(struct, other).value
        if field.value not in (None, "", []) and (found is None if value is None else found != value):
            yield field.lacks(f"needs {other}" + ("" if value is None else f": {_written(value)}"), outcome)

    return check


def _host_port_conflicts(pod: FieldNode) -> Iterator[ValidationError]:
    ports = (port for container in pod["containers"] for port in container["ports"] if port["hostPort"])
    for port, (number, protocol, _) in formats.repeats(ports, hostPort=0, protocol="TCP", hostIP=""):
        yield port["hostPort"].rejected(f"repeats {number}/{protocol} within the Pod", "Duplicate value")


def _host_sysctls(pod: FieldNode) -> Iterator[ValidationError]:
    for switch, prefixes in _SYSCTLS_OF_HOST_NAMESPACES.items():
        for name in (sysctl["name"] for sysctl in pod["securityContext"]["sysctls"] if pod[switch]):
            if (name.value or "").startswith(prefixes):
                complaint = f"is {formats.quoted(name.value)}, which cannot be set with {switch}: true"
                yield name.rejected(complaint, f"may not be specified when '{switch}' is true")


def _fits_os(pod: FieldNode) -> Iterator[ValidationError]:
    system = pod["os"]["name"].value
    for holder in (pod, *containers_of(pod)):
        linux_only = _LINUX_POD_SECURITY if holder is pod else _LINUX_CONTAINER_SECURITY
        foreign = {"windows": linux_only, "linux": ("windowsOptions",)}.get(system, ())
        for field in (holder["securityContext"][name] for name in foreign if name in holder["securityContext"]):
            yield field.rejected(f"cannot be set with os.name: {system}", f"cannot be set for a {system} pod")


def _unmasked_proc(pod: FieldNode) -> Iterator[ValidationError]:
    for container in containers_of(pod):
        mount = container["securityContext"]["procMount"]
        if mount.value == "Unmasked" and pod["hostUsers"].value is not False:
            yield mount.lacks(
                "is Unmasked, which needs hostUsers: false", "`hostUsers` must be false to use `Unmasked`"
            )


def _sleeps_within_grace(pod: FieldNode) -> Iterator[ValidationError]:
    written = pod["terminationGracePeriodSeconds"].value
    grace = _DEFAULT_GRACE_SECONDS if written is None else written
    for container in pod["containers"]:
        for seconds in (container["lifecycle"][hook]["sleep"]["seconds"] for hook in ("postStart", "preStop")):
            if seconds and seconds.value > grace >= 0:
                complaint = f"is {seconds.value}, above the terminationGracePeriodSeconds of {grace}"
                yield seconds.lacks(complaint, "less than terminationGracePeriodSeconds")


def _devices(pod: FieldNode) -> Iterator[ValidationError]:
    volumes = {volume["name"].value: volume for volume in pod["volumes"]}
    for container in containers_of(pod):
        for name in (device["name"] for device in container["volumeDevices"] if device["name"]):
            # A volume that is not listed may come from a StatefulSet's volumeClaimTemplates.
            volume = volumes.get(name.value)
            if any(mount["name"].value == name.value for mount in container["volumeMounts"]):
                yield name.rejected("is in volumeMounts too", "must not already exist in volumeMounts")
            elif volume is not None and "persistentVolumeClaim" not in volume and "ephemeral" not in volume:
                yield name.rejected(
                    "names a volume that is not a PVC", "can only use volume source type of PersistentVolume"
                )


def _resource_claims(pod: FieldNode) -> Iterator[ValidationError]:
    declared = {claim["name"].value for claim in pod["resourceClaims"]}
    for name in (claim["name"] for container in containers_of(pod) for claim in container["resources"]["claims"]):
        if name and name.value not in declared:
            complaint = f"is {formats.quoted(name.value)}, which is not in the Pod's resourceClaims"
            yield name.lacks(complaint, "must be one of the names in pod.spec.resourceClaims")


def _within_pod_limits(pod: FieldNode) -> Iterator[ValidationError]:
    for name, ceiling in pod["resources"]["limits"].entries():
        for limit in (container["resources"]["limits"][name] for container in pod["containers"]):
            if limit and (amount_of(limit.value) or 0) > (amount_of(ceiling.value) or 0):
                complaint = f"is {limit.value}, above the Pod's limit of {ceiling.value}"
                yield limit.rejected(complaint, "must be less than or equal to pod limits")


def _resizes_without_restart(pod: FieldNode) -> Iterator[ValidationError]:
    if pod["restartPolicy"].value != "Never":
        return
    for container in pod["containers"]:
        for policy in (resize["restartPolicy"] for resize in container["resizePolicy"]):
            if policy.value == "RestartContainer":
                complaint = "cannot be RestartContainer in a Pod with restartPolicy: Never"
                yield policy.rejected(complaint, "must be 'NotRequired' when `restartPolicy` is 'Never'")


def _no_restart_policy(container: FieldNode) -> Iterator[ValidationError]:
    if "restartPolicy" in container:
        yield container["restartPolicy"].rejected(
            "is only for init containers", "may not be set for non-init containers"
        )


def _no_ephemeral_containers(template: FieldNode) -> Iterator[ValidationError]:
    if containers := template["spec"]["ephemeralContainers"]:
        yield containers.rejected("cannot be set in a template", "ephemeral containers not allowed in pod template")


def _no_gates_with_node_name(pod: FieldNode) -> Iterator[ValidationError]:
    if pod["nodeName"] and pod["schedulingGates"]:
        outcome = "cannot be set until all schedulingGates have been cleared"
        yield pod["nodeName"].rejected("cannot be set beside schedulingGates", outcome)


def _name_server_limit(servers: FieldNode) -> Iterator[ValidationError]:
    if len(servers.value or ()) > _MOST_NAME_SERVERS:
        outcome = f"must not have more than {_MOST_NAME_SERVERS} nameservers"
        yield servers.rejected(f"has {len(servers.value)} entries, and the limit is {_MOST_NAME_SERVERS}", outcome)


def _admin_capability(context: FieldNode) -> Iterator[ValidationError]:
    """The server looks for this spelling alone, not for the usual SYS_ADMIN."""
    escalation = context["allowPrivilegeEscalation"]
    if escalation.value is False and any(added.value == "CAP_SYS_ADMIN" for added in context["capabilities"]["add"]):
        yield escalation.rejected(
            "cannot be false with CAP_SYS_ADMIN", "cannot set `allowPrivilegeEscalation` to false"
        )


def _no_grace_period(probe: FieldNode) -> Iterator[ValidationError]:
    if "terminationGracePeriodSeconds" in probe:
        complaint = "is only for liveness and startup probes"
        yield probe["terminationGracePeriodSeconds"].rejected(complaint, "must not be set for readinessProbes")


def _huge_pages(resources: FieldNode) -> Iterator[ValidationError]:
    amounts = {name: amount for side in ("requests", "limits") for name, amount in resources[side].entries()}
    has_others = any(name in resources[side] for side in ("requests", "limits") for name in ("cpu", "memory"))
    for name, amount in amounts.items():
        if name.startswith("hugepages-") and not has_others:
            yield amount.lacks("needs cpu or memory beside it", "HugePages require cpu or memory")


def _recursive_read_only(mount: FieldNode) -> Iterator[ValidationError]:
    mode = mount["recursiveReadOnly"]
    if mode.value not in ("Enabled", "IfPossible"):
        return
    if not mount["readOnly"]:
        yield mode.lacks("needs readOnly: true", "may only be specified when readOnly is true")
    elif mount["mountPropagation"].value not in (None, "None"):
        yield mode.rejected(
            "cannot be set with mountPropagation", "may only be specified when mountPropagation is None"
        )


def _compares_with_one_value(term: FieldNode) -> Iterator[ValidationError]:
    if term["operator"].value in ("Gt", "Lt") and len(term["values"].value or ()) != 1:
        complaint = f"must hold one value with {term['operator'].value}"
        yield term["values"].rejected(complaint, "must be specified single value when `operator` is 'Lt' or 'Gt'")


def _one_projection(source: FieldNode) -> Iterator[ValidationError]:
    names = [name for name, _ in source.entries() if name in _PROJECTIONS]
    for name in names[1:]:
        advice = "give it an item of its own, with a dash"
        yield source[name].rejected(
            f"cannot be set beside {names[0]}", "may not specify more than 1 volume type", advice
        )


def _downward_file(file: FieldNode) -> Iterator[ValidationError]:
    if "fieldRef" in file and "resourceFieldRef" in file:
        outcome = "fieldRef and resourceFieldRef can not be specified simultaneously"
        yield file["resourceFieldRef"].rejected("cannot be set beside fieldRef", outcome)
    elif "resourceFieldRef" in file and not file["resourceFieldRef"]["containerName"]:
        yield file["resourceFieldRef"]["containerName"].lacks("is required in a volume")
    elif "fieldRef" not in file and "resourceFieldRef" not in file:
        yield file.lacks("needs fieldRef or resourceFieldRef", "one of fieldRef and resourceFieldRef is required")


def _indexed_completions(job: FieldNode) -> Iterator[ValidationError]:
    """Completions default to 1 only if the parallelism is unset too."""
    if job["completionMode"].value == "Indexed" and "parallelism" in job and "completions" not in job:
        yield job["completions"].lacks("is required with completionMode: Indexed")


def _replaces_failed_pods(job: FieldNode) -> Iterator[ValidationError]:
    if "podFailurePolicy" in job and job["podReplacementPolicy"].value == "TerminatingOrFailed":
        yield job["podReplacementPolicy"].rejected("must be Failed with a podFailurePolicy", "Unsupported value")


def _failure_rules_name_containers(job: FieldNode) -> Iterator[ValidationError]:
    names = {container["name"].value for container in containers_of(job["template"]["spec"])}
    for name in (rule["onExitCodes"]["containerName"] for rule in job["podFailurePolicy"]["rules"]):
        if name and name.value not in names:
            complaint = f"is {formats.quoted(name.value)}, but the Pod has no such container"
            yield name.lacks(complaint, "must be one of the container or initContainer names in the pod template")


def _node_port_conflicts(service: FieldNode) -> Iterator[ValidationError]:
    ports = (port for port in service["ports"] if port["nodePort"])
    for port, (number, protocol) in formats.repeats(ports, nodePort=0, protocol="TCP"):
        yield port["nodePort"].rejected(f"repeats {number}/{protocol}", f"nodePort: … value: {number}")


def _health_check_port(service: FieldNode) -> Iterator[ValidationError]:
    is_needed = (service["type"].value, service["externalTrafficPolicy"].value) == ("LoadBalancer", "Local")
    if service["healthCheckNodePort"] and not is_needed:
        complaint = "needs type: LoadBalancer and externalTrafficPolicy: Local"
        yield service["healthCheckNodePort"].lacks(complaint, "may only be set when `type` is 'LoadBalancer'")


def _ip_families(service: FieldNode) -> Iterator[ValidationError]:
    families, policy = [family.value for family in service["ipFamilies"]], service["ipFamilyPolicy"]
    if len(set(families)) > 1 and policy.value == "SingleStack" and service["type"].value != "ExternalName":
        yield policy.rejected("is SingleStack, with two ipFamilies", "must be 'RequireDualStack' or 'PreferDualStack'")


def _exclusive_access(modes: FieldNode) -> Iterator[ValidationError]:
    listed = {mode.value for mode in modes}
    if "ReadWriteOncePod" in listed and listed & {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"}:
        outcome = "may not use ReadWriteOncePod with other access modes"
        yield modes.rejected("cannot hold ReadWriteOncePod beside another mode", outcome)


def _key_in_one_map(config_map: FieldNode) -> Iterator[ValidationError]:
    for key, value in config_map["data"].entries():
        if key in config_map["binaryData"]:
            yield value.rejected("is in binaryData too", "duplicate of key present in binaryData")


def _port_range(rule: FieldNode) -> Iterator[ValidationError]:
    first, last = rule["port"].value, rule["endPort"]
    if not last:
        return
    if not isinstance(first, int):
        yield last.lacks("needs a port that is a number", "may not be specified when `port` is")
    elif last.value < first:
        yield last.rejected(f"is {last.value}, below the port", "must be greater than or equal to `port`")


def _exceptions_within_cidr(block: FieldNode) -> Iterator[ValidationError]:
    for exception in block["except"]:
        with suppress(ValueError):
            whole, part = (ipaddress.ip_network(node.value or "", strict=False) for node in (block["cidr"], exception))
            if part.network_address not in whole or part.prefixlen <= whole.prefixlen:
                yield exception.rejected(f"is not within {whole}", "must be a strict subset of `cidr`")


_WITH_OWN_USERS = "Forbidden: when `…` is false"
_NEEDS_SELECTOR = "must not be specified when labelSelector is not set"
_NEEDS_LOCALHOST = "can only be set when {} type is Localhost"
_NEEDS_DO_NOT_SCHEDULE = "can only use minDomains if whenUnsatisfiable=DoNotSchedule"
_WITH_FAILURE_POLICY = "when podFailurePolicy is specified"
_INDEXED = ("completionMode", "Indexed", "requires indexed completion mode")
_NOT_EXTERNAL_NAME = ("type", "ExternalName", "may not be set for ExternalName services")

TABLE: Table = {
    "v1/Pod": {"spec": (since(29, _no_gates_with_node_name),)},
    "v1/PodTemplateSpec": {WHOLE: (since(23, _no_ephemeral_containers),)},
    "v1/PodSpec": {
        # From 1.34 any container may have a restart policy.
        "containers": (since(29, before(34, every(_no_restart_policy))),),
        WHOLE: (
            _conflicts(
                "shareProcessNamespace", "hostPID", True, "ShareProcessNamespace and HostPID cannot both be enabled"
            ),
            since(33, _conflicts("hostPID", "hostUsers", False, _WITH_OWN_USERS)),
            since(33, _conflicts("hostIPC", "hostUsers", False, _WITH_OWN_USERS)),
            # A feature gate of 1.35 allows it.
            since(33, before(35, _conflicts("hostNetwork", "hostUsers", False, _WITH_OWN_USERS))),
            _host_port_conflicts,
            _devices,
            since(24, _fits_os),
            since(29, _host_sysctls),
            since(30, _sleeps_within_grace),
            since(33, _unmasked_proc),
            since(33, _resizes_without_restart),
            since(34, _resource_claims),
            since(34, _within_pod_limits),
        ),
    },
    "v1/PodDNSConfig": {"nameservers": (_name_server_limit,)},
    "v1/PodSecurityContext": {"sysctls": (formats.unique("name"),)},
    "v1/Container": {"readinessProbe": (since(24, _no_grace_period),), "resources": (_huge_pages,)},
    "v1/SecurityContext": {WHOLE: (_admin_capability,)},
    "v1/SeccompProfile": {
        WHOLE: (_needs("localhostProfile", "type", "Localhost", _NEEDS_LOCALHOST.format("seccomp")),)
    },
    "v1/AppArmorProfile": {
        WHOLE: (since(30, _needs("localhostProfile", "type", "Localhost", _NEEDS_LOCALHOST.format("AppArmor"))),)
    },
    "v1/VolumeMount": {WHOLE: (since(31, _recursive_read_only),)},
    "v1/VolumeProjection": {WHOLE: (_one_projection,)},
    "v1/DownwardAPIVolumeSource": {"items": (every(_downward_file),)},
    "v1/NodeSelectorTerm": {"matchExpressions": (every(_compares_with_one_value),)},
    "v1/PodAffinityTerm": {
        WHOLE: tuple(
            since(31, _needs(keys, "labelSelector", None, _NEEDS_SELECTOR))
            for keys in ("matchLabelKeys", "mismatchLabelKeys")
        )
    },
    "v1/TopologySpreadConstraint": {
        WHOLE: (
            since(29, _needs("minDomains", "whenUnsatisfiable", "DoNotSchedule", _NEEDS_DO_NOT_SCHEDULE)),
            since(29, _needs("matchLabelKeys", "labelSelector", None, _NEEDS_SELECTOR)),
        )
    },
    "batch/v1/JobSpec": {
        WHOLE: (
            since(22, _indexed_completions),
            since(29, _needs("podFailurePolicy", "template.spec.restartPolicy", "Never", _WITH_FAILURE_POLICY)),
            since(29, _failure_rules_name_containers),
            since(29, _replaces_failed_pods),
            since(29, _needs("backoffLimitPerIndex", *_INDEXED)),
            since(29, _needs("maxFailedIndexes", "backoffLimitPerIndex", None, "when maxFailedIndexes is specified")),
            since(31, _needs("successPolicy", *_INDEXED)),
        )
    },
    "v1/ServiceSpec": {
        WHOLE: (
            _node_port_conflicts,
            since(24, _health_check_port),
            since(23, _ip_families),
            since(23, _conflicts("clusterIP", *_NOT_EXTERNAL_NAME)),
            since(23, _conflicts("ipFamilies", *_NOT_EXTERNAL_NAME)),
            since(23, _conflicts("ipFamilyPolicy", *_NOT_EXTERNAL_NAME)),
        )
    },
    "v1/PersistentVolumeClaimSpec": {"accessModes": (since(24, _exclusive_access),)},
    "v1/ConfigMap": {WHOLE: (_key_in_one_map,)},
    "networking.k8s.io/v1/NetworkPolicyPort": {WHOLE: (since(22, _port_range),)},
    "networking.k8s.io/v1/IPBlock": {WHOLE: (_exceptions_within_cidr,)},
}
