"""Services, Ingresses and network policies."""

from collections.abc import Iterator

from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError
from chartlint.kube.validation.formats import (
    address,
    dns_label,
    every,
    exactly_one,
    filled,
    host,
    label_key,
    labels,
    not_empty,
    one_of,
    port,
    port_name,
    port_or_unset,
    protocol,
    required,
    since,
    subdomain,
    text,
    unique,
    unset_or,
)
from chartlint.kube.validation.metadata import selector
from chartlint.model.data import dotted

_CLASS_ANNOTATION = "kubernetes.io/ingress.class"

_no_address = text(
    r"(?!(?:(?:0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])(?:\.|\Z)){4}\Z).*",
    "cannot be an IP address",
    "must be a DNS name, not an IP address",
)
_with_prefix_length = text(r".*/[0-9]+\s*", "must be a CIDR, such as 10.0.0.0/8", "Invalid value")
_plain_path = text(
    r"(?!.*(?://|/\.\.?(?:/|\Z)|%2[fF])).*", "may not hold //, %2F or a part that is . or ..", "Invalid value"
)


def _service_ports(spec: FieldNode) -> Iterator[ValidationError]:
    ports = list(spec["ports"])
    if not ports and spec["type"].value != "ExternalName" and not (spec["clusterIP"] or spec["clusterIPs"]):
        yield spec["ports"].lacks()
    seen = set()
    for node in ports:
        if len(ports) > 1 and not node["name"]:
            yield node["name"].lacks("is required where a Service has several ports")
        number = (node["port"].value, node["protocol"].value or "TCP")
        if number in seen and node["port"]:
            yield node["port"].rejected(f"repeats {number[0]}/{number[1]}", f"{dotted(node.path)}: Duplicate value")
        seen.add(number)


def _fits_its_type(spec: FieldNode) -> Iterator[ValidationError]:
    sort = spec["type"].value or "ClusterIP"
    misplaced = []
    if sort == "ClusterIP":
        misplaced += [
            (field_node["nodePort"], "may not be used when `type` is 'ClusterIP'") for field_node in spec["ports"]
        ]
    if sort == "ClusterIP" and spec.minor >= 24 and not spec["externalIPs"]:
        misplaced.append((spec["externalTrafficPolicy"], "externalTrafficPolicy: Invalid value: …: may only be set"))
    if sort != "LoadBalancer":
        misplaced.append((spec["loadBalancerSourceRanges"], "may only be used when `type` is 'LoadBalancer'"))
    for node, outcome in misplaced:
        if node:
            yield node.lacks(f"cannot be set in a Service of type {sort}", outcome, "remove it, or change the type")
    if sort in ("NodePort", "LoadBalancer") and spec["clusterIP"].value == "None":
        yield spec["clusterIP"].rejected(f"cannot be None in a Service of type {sort}", "may not be set to 'None'")
    if sort == "ExternalName":
        name = spec["externalName"]
        yield from required(name)
        yield from subdomain(FieldNode((name.value or "").removesuffix("."), name.path, name.minor))


def _only_for_a_balancer(spec: FieldNode) -> Iterator[ValidationError]:
    sort = spec["type"].value or "ClusterIP"
    for name in ("allocateLoadBalancerNodePorts", "loadBalancerClass"):
        if name in spec and sort != "LoadBalancer":
            complaint = f"cannot be set in a Service of type {sort}"
            yield spec[name].lacks(complaint, "may only be used when `type`", "remove it, or change the type")


def _cluster_address(node: FieldNode) -> Iterator[ValidationError]:
    if node.value != "None":
        yield from address(node)


def _routes_something(spec: FieldNode) -> Iterator[ValidationError]:
    if not spec["rules"] and "defaultBackend" not in spec:
        yield spec.lacks("needs rules or a defaultBackend", "either `defaultBackend` or `rules` must be specified")


def _one_class(ingress: FieldNode) -> Iterator[ValidationError]:
    name, annotation = ingress["spec"]["ingressClassName"], ingress["metadata"]["annotations"][_CLASS_ANNOTATION]
    if name.value == "":
        yield name.rejected("is empty", "Invalid value", "leave it out")
    if name and annotation and name.value != annotation.value:
        yield name.rejected(
            f"differs from the annotation {_CLASS_ANNOTATION}", f"{_CLASS_ANNOTATION}: Invalid value", "keep only one"
        )


def _path(node: FieldNode) -> Iterator[ValidationError]:
    if "pathType" not in node:
        yield node["pathType"].lacks(outcome="pathType must be specified", help="ImplementationSpecific acts as before")
    elif (node["path"] or node["pathType"].value in ("Exact", "Prefix")) and (node["path"].value or "")[:1] != "/":
        yield node["path"].rejected("must start with '/'", "must be an absolute path")
    elif "backend" not in node:
        yield node["backend"].lacks(outcome="backend: Invalid value")
    elif node["pathType"].value in ("Exact", "Prefix"):
        yield from _plain_path(node["path"])


def _names_a_peer(peer: FieldNode) -> Iterator[ValidationError]:
    if not any(name in peer for name in ("podSelector", "namespaceSelector", "ipBlock")):
        yield peer.lacks("needs a podSelector, a namespaceSelector or an ipBlock", "must specify a peer")
    elif "ipBlock" in peer and ("podSelector" in peer or "namespaceSelector" in peer):
        advice = "give it an item of its own, with a dash"
        yield peer["ipBlock"].rejected("cannot be set beside a selector", "may not specify both ipBlock", advice)


def _backend_port(node: FieldNode) -> Iterator[ValidationError]:
    if node["name"] and node["number"]:
        yield node["number"].rejected("cannot be set beside name", "cannot set both port name & port number")
    elif not (node["name"] or node["number"]):
        yield node.lacks("needs a name or a number", "port name or number is required")


TABLE: Table = {
    "v1/Service": {"spec": (required,)},
    "v1/ServiceSpec": {
        "type": (one_of("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),),
        "sessionAffinity": (one_of("None", "ClientIP"),),
        "externalTrafficPolicy": (one_of("Cluster", "Local", outcome="externalTrafficPolicy: … value"),),
        "internalTrafficPolicy": (since(26, unset_or("Cluster", "Local")),),
        "ipFamilyPolicy": (since(23, unset_or("SingleStack", "PreferDualStack", "RequireDualStack")),),
        "clusterIP": (_cluster_address,),
        "externalIPs": (every(filled, address),),
        "loadBalancerClass": (since(24, not_empty), since(24, label_key)),
        "loadBalancerSourceRanges": (every(_with_prefix_length),),
        "selector": (labels,),
        "ports": (unique("name"),),
        WHOLE: (_service_ports, _fits_its_type, since(24, _only_for_a_balancer)),
    },
    "v1/ServicePort": {
        "name": (dns_label,),
        "port": (filled, port_or_unset),
        "targetPort": (port,),
        "protocol": (protocol,),
    },
    "networking.k8s.io/v1/Ingress": {"spec": (_routes_something,), WHOLE: (_one_class,)},
    "networking.k8s.io/v1/IngressSpec": {"ingressClassName": (subdomain,)},
    "networking.k8s.io/v1/IngressClassSpec": {"controller": (required,)},
    "networking.k8s.io/v1/IngressRule": {"host": (host, _no_address)},
    "networking.k8s.io/v1/IngressTLS": {"hosts": (every(filled, host),), "secretName": (subdomain,)},
    "networking.k8s.io/v1/HTTPIngressRuleValue": {"paths": (required,)},
    "networking.k8s.io/v1/HTTPIngressPath": {
        "pathType": (unset_or("Exact", "Prefix", "ImplementationSpecific"),),
        WHOLE: (_path,),
    },
    "networking.k8s.io/v1/IngressBackend": {
        WHOLE: (
            exactly_one(
                "service",
                "resource",
                none="resource or service backend is required",
                several="cannot set both resource and service backends",
            ),
        )
    },
    "networking.k8s.io/v1/IngressServiceBackend": {"name": (required, dns_label), "port": (_backend_port,)},
    "networking.k8s.io/v1/ServiceBackendPort": {"name": (port_name,), "number": (port_or_unset,)},
    "networking.k8s.io/v1/NetworkPolicyPeer": {
        "podSelector": (selector,),
        "namespaceSelector": (selector,),
        WHOLE: (_names_a_peer,),
    },
    "networking.k8s.io/v1/NetworkPolicySpec": {
        "podSelector": (selector,),
        "policyTypes": (every(one_of("Ingress", "Egress")),),
    },
    "networking.k8s.io/v1/NetworkPolicyPort": {
        "port": (not_empty, port),
        "protocol": (unset_or("TCP", "UDP", "SCTP"),),
    },
    "networking.k8s.io/v1/IPBlock": {"cidr": (required, _with_prefix_length)},
}
