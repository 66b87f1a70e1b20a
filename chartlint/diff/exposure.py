"""What an object makes reachable from outside the cluster, and which permissions it grants."""

from collections.abc import Iterator

from chartlint.kube.rbac.rules import rules_of
from chartlint.kube.workloads import workloads_in
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.resource import Resource

_ROUTES = ("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
_HOST_ACCESS = ("hostNetwork", "hostPID", "hostIPC")


def addresses_of(resource: Resource) -> Iterator[str]:
    """An address has the same text whichever object serves it, so a rename changes nothing."""
    spec = resource.body.get("spec")
    if resource.kind == "Service" and dig(spec, "type") in ("LoadBalancer", "NodePort"):
        for port in list_at(spec, "ports"):
            number = f"{as_text(dig(port, 'port'))}/{text_at(port, 'protocol') or 'TCP'}"
            yield f"{resource.name}:{number} ({text_at(spec, 'type')})"
    elif resource.kind == "Ingress":
        through = " ".join(filter(None, ("Ingress", text_at(spec, "ingressClassName"))))
        for rule in list_at(spec, "rules") or [{}]:
            for path in list_at(rule, "http", "paths") or [{}]:
                yield f"{text_at(rule, 'host') or '*'}{text_at(path, 'path').removesuffix('/')} ({through})"
    elif resource.kind in _ROUTES:
        matches = (match for rule in list_at(spec, "rules") for match in list_at(rule, "matches") or [{}])
        paths = [text_at(match, "path", "value").removesuffix("/") for match in matches] or [""]
        for parent in list_at(spec, "parentRefs"):
            through = f"{text_at(parent, 'kind') or 'Gateway'} {text_at(parent, 'name')}"
            for host in list_at(spec, "hostnames") or [f"{resource.kind} {resource.name}"]:
                yield from (f"{as_text(host)}{path} ({through})" for path in paths)
    elif (resource.group, resource.kind) == ("route.openshift.io", "Route"):
        yield f"{text_at(spec, 'host') or resource.name}{text_at(spec, 'path')} (Route)"


def grants_of(old: Resource | None, new: Resource) -> Iterator[str]:
    """Only what the new object grants and the old one did not."""
    if new.kind in ("Role", "ClusterRole"):
        yield from _gained_rules(old, new)
    else:
        had = set(_grants(old)) if old else set()
        yield from (grant for grant in dict.fromkeys(_grants(new)) if grant not in had)


def _gained_rules(old: Resource | None, new: Resource) -> Iterator[str]:
    had = rules_of(old) if old else []
    verbs: dict[str, dict[str, None]] = {}
    for access in (access for rule in rules_of(new) for access in rule.permissions("")):
        if not any(rule.matches(access) for rule in had):
            verbs.setdefault(f"{access.target} {access.name}".strip(), {})[access.verb] = None
    targets: dict[str, list[str]] = {}
    for target, gained in verbs.items():
        targets.setdefault(", ".join(gained), []).append(target)
    yield from (f"{new} may {gained} on {', '.join(names)}" for gained, names in targets.items())


def _grants(resource: Resource) -> Iterator[str]:
    if resource.kind in ("RoleBinding", "ClusterRoleBinding"):
        role = " ".join(text_at(resource.body, "roleRef", key) for key in ("kind", "name"))
        scope = " in all namespaces" if resource.kind == "ClusterRoleBinding" else ""
        for subject in list_at(resource.body, "subjects"):
            name = "/".join(filter(None, (text_at(subject, key) for key in ("namespace", "name"))))
            yield f"{text_at(subject, 'kind')} {name} gets {role}{scope}"
    for workload in workloads_in([resource]):
        pod = dig(resource.body, *workload.template, "spec")
        yield from (f"{resource} gets {key}" for key in _HOST_ACCESS if dig(pod, key) is True)
        paths = (text_at(volume, "hostPath", "path") for volume in list_at(pod, "volumes"))
        yield from (f"{resource} mounts the host's {path}" for path in paths if path)
        for context in (container.body.get("securityContext") for container in workload.containers()):
            if dig(context, "privileged") is True:
                yield f"{resource} runs privileged"
            added = list_at(context, "capabilities", "add")
            yield from (f"{resource} gets the capability {as_text(name)}" for name in added)
