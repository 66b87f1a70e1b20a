"""Services, Ingresses and network policies."""

from collections.abc import Iterator

from chartlint.kube.validation import formats
from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError, every, required, since
from chartlint.model.data import dotted

_CLASS_ANNOTATION = "kubernetes.io/ingress.class"
_NO_BACKEND = "resource or service backend is required"
_TWO_BACKENDS = "cannot set both resource and service backends"

_no_address = formats.text(
    r"(?!(?:(?:0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])(?:\.|\Z)){4}\Z).*",
    "cannot be an IP address",
    "must be a DNS name, not an IP address",
)
_with_prefix_length = formats.text(r".*/[0-9]+\s*", "must be a CIDR, such as 10.0.0.0/8", "Invalid value")
_plain_path = formats.text(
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


def _fits_service_type(spec: FieldNode) -> Iterator[ValidationError]:
    kind = spec["type"].value or "ClusterIP"
    misplaced = []
    if kind == "ClusterIP":
        misplaced += [(port["nodePort"], "may not be used when `type` is 'ClusterIP'") for port in spec["ports"]]
    if kind == "ClusterIP" and spec.minor >= 24 and not spec["externalIPs"]:
        misplaced.append((spec["externalTrafficPolicy"], "externalTrafficPolicy: Invalid value: …: may only be set"))
    if kind != "LoadBalancer":
        misplaced.append((spec["loadBalancerSourceRanges"], "may only be used when `type` is 'LoadBalancer'"))
    for node, outcome in misplaced:
        if node:
            yield node.lacks(f"cannot be set in a Service of type {kind}", outcome, "remove it, or change the type")
    if kind in ("NodePort", "LoadBalancer") and spec["clusterIP"].value == "None":
        yield spec["clusterIP"].rejected(f"cannot be None in a Service of type {kind}", "may not be set to 'None'")
    if kind == "ExternalName":
        name = spec["externalName"]
        yield from required(name)
        yield from formats.subdomain(FieldNode((name.value or "").removesuffix("."), name.path, name.minor))


def _only_for_a_balancer(spec: FieldNode) -> Iterator[ValidationError]:
    kind = spec["type"].value or "ClusterIP"
    for name in ("allocateLoadBalancerNodePorts", "loadBalancerClass"):
        if name in spec and kind != "LoadBalancer":
            complaint = f"cannot be set in a Service of type {kind}"
            yield spec[name].lacks(complaint, "may only be used when `type`", "remove it, or change the type")


def _cluster_address(node: FieldNode) -> Iterator[ValidationError]:
    if node.value != "None":
        yield from formats.address(node)


def _has_route(spec: FieldNode) -> Iterator[ValidationError]:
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
        "type": (formats.one_of("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),),
        "sessionAffinity": (formats.one_of("None", "ClientIP"),),
        "externalTrafficPolicy": (formats.one_of("Cluster", "Local", outcome="externalTrafficPolicy: … value"),),
        "internalTrafficPolicy": (since(26, formats.unset_or("Cluster", "Local")),),
        "ipFamilyPolicy": (since(23, formats.unset_or("SingleStack", "PreferDualStack", "RequireDualStack")),),
        "clusterIP": (_cluster_address,),
        "externalIPs": (every(formats.filled, formats.address),),
        "loadBalancerClass": (since(24, formats.not_empty), since(24, formats.label_key)),
        "loadBalancerSourceRanges": (every(_with_prefix_length),),
        "selector": (formats.labels,),
        "ports": (formats.unique("name"),),
        WHOLE: (_service_ports, _fits_service_type, since(24, _only_for_a_balancer)),
    },
    "v1/ServicePort": {
        "name": (formats.dns_label,),
        "port": (formats.filled, formats.port_or_unset),
        "targetPort": (formats.port,),
        "protocol": (formats.protocol,),
    },
    "networking.k8s.io/v1/Ingress": {"spec": (_has_route,), WHOLE: (_one_class,)},
    "networking.k8s.io/v1/IngressSpec": {"ingressClassName": (formats.subdomain,)},
    "networking.k8s.io/v1/IngressClassSpec": {"controller": (required,)},
    "networking.k8s.io/v1/IngressRule": {"host": (formats.host, _no_address)},
    "networking.k8s.io/v1/IngressTLS": {
        "hosts": (every(formats.filled, formats.host),),
        "secretName": (formats.subdomain,),
    },
    "networking.k8s.io/v1/HTTPIngressRuleValue": {"paths": (required,)},
    "networking.k8s.io/v1/HTTPIngressPath": {
        "pathType": (formats.unset_or("Exact", "Prefix", "ImplementationSpecific"),),
        WHOLE: (_path,),
    },
    "networking.k8s.io/v1/IngressBackend": {
        WHOLE: (formats.exactly_one("service", "resource", none=_NO_BACKEND, several=_TWO_BACKENDS),)
    },
    "networking.k8s.io/v1/IngressServiceBackend": {"name": (required, formats.dns_label), "port": (_backend_port,)},
    "networking.k8s.io/v1/ServiceBackendPort": {"name": (formats.port_name,), "number": (formats.port_or_unset,)},
    "networking.k8s.io/v1/NetworkPolicyPeer": {
        "podSelector": (formats.selector,),
        "namespaceSelector": (formats.selector,),
        WHOLE: (_names_a_peer,),
    },
    "networking.k8s.io/v1/NetworkPolicySpec": {
        "podSelector": (formats.selector,),
        "policyTypes": (every(formats.one_of("Ingress", "Egress")),),
    },
    "networking.k8s.io/v1/NetworkPolicyPort": {
        "port": (formats.not_empty, formats.port),
        "protocol": (formats.unset_or("TCP", "UDP", "SCTP"),),
    },
    "networking.k8s.io/v1/IPBlock": {"cidr": (required, _with_prefix_length)},
}
