"""The Pod Security Standards, as k8s.io/pod-security-admission checks them."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chartlint.kube.validation.field import FieldNode, UnknowableError, ValidationError

_LABEL_PREFIX = "pod-security.kubernetes.io/"
ENFORCE = f"{_LABEL_PREFIX}enforce"
LEVELS = ("privileged", "baseline", "restricted")
_VERSION = re.compile(r"latest|v1\.(0|[1-9][0-9]*)")
_ENABLED_FROM = 23
_MODE_LABELS = tuple(f"{_LABEL_PREFIX}{mode}" for mode in ("enforce", "audit", "warn"))

_DEFAULT_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP"),
    *("SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_RESTRICTED_VOLUMES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    "secret",
}
_PROFILES = ("RuntimeDefault", "Localhost")
# Each with the first version of the standard that allows it.
_SELINUX_TYPES = {"container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
    "net.ipv4.tcp_notsent_lowat": 37,
    "net.ipv4.tcp_slow_start_after_idle": 37,
}
_RELAXED_FOR_WINDOWS = 25
_RELAXED_FOR_USER_NAMESPACES = 35


@dataclass(frozen=True)
class Standard:
    level: str
    version: str
    minor: int  # the version whose checks apply

    @classmethod
    def enforced_by(cls, labels: Mapping[str, Any], server_minor: int) -> "Standard | None":
        """None if a namespace with these labels admits every Pod, or if they are not valid."""
        level, version = labels.get(ENFORCE), labels.get(f"{ENFORCE}-version", "latest")
        found = _VERSION.fullmatch(str(version))
        if level not in LEVELS[1:] or not found or server_minor < _ENABLED_FROM:
            return None
        return cls(level, version, min(int(found[1] or server_minor), server_minor))

    def violations(self, pod: FieldNode) -> list[ValidationError]:
        """Each `outcome` is the reason that the API server gives. A check that reads an unknown value has no result."""
        found: list[ValidationError] = []
        for control in _RESTRICTED if self.level == "restricted" else _BASELINE:
            with suppress(UnknowableError):
                found.extend(control(FieldNode(pod.value, pod.path, self.minor)))
        return found

    def __str__(self) -> str:
        return f"{self.level}:{self.version}"


def invalid_labels(labels: Mapping[str, Any], server_minor: int) -> Iterator[tuple[str, str, str]]:
    """The labels that a Namespace may not have: each key, its value, and what the API server asks for."""
    for key in _MODE_LABELS if server_minor >= _ENABLED_FROM else ():
        level, version = labels.get(key), labels.get(f"{key}-version")
        if isinstance(level, str) and level not in LEVELS:
            yield key, level, f"must be one of {', '.join(LEVELS)}"
        if isinstance(version, str) and not _VERSION.fullmatch(version):
            yield f"{key}-version", version, 'must be "latest" or "v1.x"'


def containers_of(pod: FieldNode) -> list[FieldNode]:
    return [*pod["spec"]["initContainers"], *pod["spec"]["containers"]]


def _container_contexts(pod: FieldNode) -> list[FieldNode]:
    return [container["securityContext"] for container in containers_of(pod)]


def _all_contexts(pod: FieldNode) -> list[FieldNode]:
    return [pod["spec"]["securityContext"], *_container_contexts(pod)]


def _is_for_windows(pod: FieldNode) -> bool:
    return pod.minor >= _RELAXED_FOR_WINDOWS and pod["spec"]["os"]["name"].value == "windows"


def _has_user_namespace(pod: FieldNode) -> bool:
    return pod.minor >= _RELAXED_FOR_USER_NAMESPACES and pod["spec"]["hostUsers"].value is False


def _host_namespaces(pod: FieldNode) -> Iterator[ValidationError]:
    for key in ("hostNetwork", "hostPID", "hostIPC"):
        if pod["spec"][key]:
            yield pod["spec"][key].rejected(f"sets {key}", "host namespaces")


def _privileged(pod: FieldNode) -> Iterator[ValidationError]:
    for context in _container_contexts(pod):
        if context["privileged"]:
            yield context["privileged"].rejected("has a privileged container", "privileged")


def _host_process(pod: FieldNode) -> Iterator[ValidationError]:
    for context in _all_contexts(pod):
        if host_process := context["windowsOptions"]["hostProcess"]:
            yield host_process.rejected("sets hostProcess", "hostProcess")


def _host_ports(pod: FieldNode) -> Iterator[ValidationError]:
    for container in containers_of(pod):
        for port in container["ports"]:
            if port["hostPort"]:
                yield port["hostPort"].rejected("uses a hostPort", "hostPort")


def _probe_hosts(pod: FieldNode) -> Iterator[ValidationError]:
    for container in containers_of(pod) if pod.minor >= 34 else ():
        probes = [container[key] for key in ("livenessProbe", "readinessProbe", "startupProbe")]
        for handler in (*probes, container["lifecycle"]["postStart"], container["lifecycle"]["preStop"]):
            for host in filter(None, (handler["httpGet"]["host"], handler["tcpSocket"]["host"])):
                yield host.rejected("sets the host of a probe or lifecycle hook", "probe or lifecycle host")


def _app_armor(pod: FieldNode) -> Iterator[ValidationError]:
    complaint, reason = "turns AppArmor off", "forbidden AppArmor profile"
    for context in _all_contexts(pod):
        if context["appArmorProfile"]["type"].value not in (None, *_PROFILES):
            yield context["appArmorProfile"]["type"].rejected(complaint, reason)
    for key, profile in pod["metadata"]["annotations"].entries():
        is_allowed = profile.value in ("", "runtime/default") or profile.value.startswith("localhost/")
        if key.startswith("container.apparmor.security.beta.kubernetes.io/") and not is_allowed:
            yield profile.rejected(complaint, reason)


def _selinux(pod: FieldNode) -> Iterator[ValidationError]:
    allowed = {name for name, first in _SELINUX_TYPES.items() if first <= pod.minor}
    for context in _all_contexts(pod):
        for key in ("type", "user", "role"):
            option = context["seLinuxOptions"][key]
            if option and not (key == "type" and option.value in allowed):
                yield option.rejected(f"sets the SELinux {key} {option.value}", "seLinuxOptions")


def _sysctls(pod: FieldNode) -> Iterator[ValidationError]:
    allowed = {name for name, first in _SYSCTLS.items() if first <= pod.minor}
    for sysctl in pod["spec"]["securityContext"]["sysctls"]:
        if sysctl["name"].value not in allowed:
            yield sysctl["name"].rejected(f"sets the sysctl {sysctl['name'].value}", "forbidden sysctls")


def _seccomp_off(pod: FieldNode) -> Iterator[ValidationError]:
    for context in _all_contexts(pod) if pod.minor >= 19 else ():
        if context["seccompProfile"]["type"].value not in (None, *_PROFILES):
            yield context["seccompProfile"]["type"].rejected("turns seccomp off", "seccompProfile")


def _proc_mount(pod: FieldNode) -> Iterator[ValidationError]:
    for context in _container_contexts(pod):
        if context["procMount"].value not in (None, "Default"):
            yield context["procMount"].rejected("unmasks /proc", "procMount")


def _proc_mount_of_host_users(pod: FieldNode) -> Iterator[ValidationError]:
    if not _has_user_namespace(pod):
        yield from _proc_mount(pod)


def _host_paths(pod: FieldNode) -> Iterator[ValidationError]:
    for volume in pod["spec"]["volumes"]:
        if "hostPath" in volume:
            yield volume["hostPath"].rejected("has a volume of type hostPath", "hostPath volumes")


def _volume_types(pod: FieldNode) -> Iterator[ValidationError]:
    for volume in pod["spec"]["volumes"]:
        for key, source in volume.entries():
            if key != "name" and key not in _RESTRICTED_VOLUMES:
                yield source.rejected(f"has a volume of type {key}", "restricted volume types")


def _added_capabilities(pod: FieldNode, allowed: set[str], reason: str) -> Iterator[ValidationError]:
    for context in _container_contexts(pod):
        for capability in context["capabilities"]["add"]:
            if capability.value not in allowed:
                yield capability.rejected(f"adds the capability {capability.value}", reason)


def _default_capabilities(pod: FieldNode) -> Iterator[ValidationError]:
    return _added_capabilities(pod, _DEFAULT_CAPABILITIES, "non-default capabilities")


def _no_capabilities(pod: FieldNode) -> Iterator[ValidationError]:
    reason = "unrestricted capabilities"
    if pod.minor < 22:
        yield from _default_capabilities(pod)
    elif not _is_for_windows(pod):
        yield from _added_capabilities(pod, {"NET_BIND_SERVICE"}, reason)
        for context in _container_contexts(pod):
            dropped = context["capabilities"]["drop"]
            if "ALL" not in [capability.value for capability in dropped]:
                yield dropped.lacks("does not drop ALL capabilities", reason, "capabilities.drop: [ALL]")


def _escalation(pod: FieldNode) -> Iterator[ValidationError]:
    key = "allowPrivilegeEscalation"
    for context in _container_contexts(pod) if pod.minor >= 8 and not _is_for_windows(pod) else ():
        if context[key].value is not False:
            yield context[key].lacks("allows privilege escalation", f"{key} != false", f"{key}: false")


def _non_root(pod: FieldNode) -> Iterator[ValidationError]:
    if _has_user_namespace(pod):
        return
    default = pod["spec"]["securityContext"]["runAsNonRoot"].value
    for context in _all_contexts(pod) if default is False else _container_contexts(pod):
        if context["runAsNonRoot"].value is False or not (context["runAsNonRoot"] or default):
            yield context["runAsNonRoot"].lacks("may run as root", "runAsNonRoot != true", "runAsNonRoot: true")
    for context in _all_contexts(pod) if pod.minor >= 23 else ():
        if context["runAsUser"].value == 0:
            yield context["runAsUser"].rejected("runs as user 0", "runAsUser=0")


def _seccomp_on(pod: FieldNode) -> Iterator[ValidationError]:
    if pod.minor < 19 or _is_for_windows(pod):
        return
    yield from _seccomp_off(pod)
    for context in _container_contexts(pod) if "seccompProfile" not in pod["spec"]["securityContext"] else ():
        if "seccompProfile" not in context:
            setting = "seccompProfile.type: RuntimeDefault"
            yield context["seccompProfile"].lacks("has no seccomp profile", "seccompProfile", setting)


_Control = Callable[[FieldNode], Iterator[ValidationError]]
_BOTH: tuple[_Control, ...] = (
    *(_privileged, _host_namespaces, _host_process, _host_ports),
    *(_probe_hosts, _app_armor, _selinux, _sysctls),
)
_BASELINE = (*_BOTH, _host_paths, _default_capabilities, _proc_mount_of_host_users, _seccomp_off)
_RESTRICTED = (*_BOTH, _volume_types, _no_capabilities, _proc_mount, _escalation, _non_root, _seccomp_on)
