"""An object, or the Pods of a workload, that a ValidatingAdmissionPolicy denies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from chartlint.analysis.applying import applied, decoded, is_final, nearest
from chartlint.analysis.crds.definitions import definitions_in, version_of
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.matching import identity
from chartlint.analysis.mutating_webhooks import labels_of, mutation_condition, namespace_labels
from chartlint.analysis.pods import pod_templates
from chartlint.deployers import deployer_of
from chartlint.kube import apis, cel
from chartlint.kube.crds import plural_of
from chartlint.kube.decoding import decode
from chartlint.kube.objects import selector_terms, term_holds
from chartlint.kube.policy.admission_policies import BINDING, POLICY, Denial, denials, expressions_of, surely_matches
from chartlint.kube.policy.admitted import Admitted, admitted
from chartlint.kube.structural import with_defaults
from chartlint.kube.webhooks import INSTALLER_LABELS, Labels, WebhookRequest
from chartlint.model.cluster import Answer, Cluster, once_a_cluster
from chartlint.model.data import KeyPath, dig, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_ONLY, Problem, rule, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind

# What a workload's controller and the admission plugins add to a Pod.
_ADDED_TO_PODS = frozenset(
    [
        "affinity",
        "annotations",
        "generateName",
        "hostname",
        "imagePullSecrets",
        "labels",
        "ownerReferences",
        "priorityClassName",
        "requests",
        "serviceAccountName",
        "subdomain",
        "tolerations",
    ]
)


@dataclass(frozen=True)
class _Subject:
    """What the API server is sent."""

    resource: Resource
    request: WebhookRequest
    namespace: str
    prefix: KeyPath | None = None  # of the Pod template, if the subject is a Pod that a controller creates


@rule("policy/admission-policy", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if not (bound := _bound_policies(cluster)) or deployer_of(release).destination:
        return
    pods = {pod.resource: pod for pod in pod_templates(release, cluster) if pod.resource.kind != "Pod"}
    for resource in applied(release, cluster):
        if resource.kind in (POLICY, BINDING) or not is_final(resource, release, cluster):
            continue
        own = _subject(resource, release, cluster)
        of_pods = [_pod_of(own, pods[resource].workload.template)] if resource in pods else []
        for subject, (policy, binding) in ((subject, pair) for subject in (own, *of_pods) for pair in bound):
            if not surely_matches(policy, binding, subject.request, "" if subject.prefix else resource.name):
                continue
            if unchecked := _unsupported(policy):
                yield unchecked
            if denial := next(_denials(subject, policy, binding, release, cluster), None):
                problem = _problem(subject, policy, binding, denial, release)
                if subject.prefix:
                    yield pods[resource].unless_mutated(problem)
                else:
                    problem = with_condition(problem, _condition_about_updates(subject, policy, binding))
                    yield with_condition(problem, mutation_condition(subject.request, release, cluster))
                break


@once_a_cluster
def _bound_policies(cluster: Cluster) -> list[tuple[Resource, Resource]]:
    """Those in the plain manifests that deny. Finding those of the charts would cost a render of each."""
    return [
        (policy, binding)
        for binding in cluster.list(BINDING)
        if "Deny" in list_at(binding.body, "spec", "validationActions")
        for policy in cluster.list(POLICY, text_at(binding.body, "spec", "policyName"))[-1:]
        if (api := apis.find(policy.api_version, POLICY)) and cluster.serves(api.api_version, POLICY) is Answer.YES
    ]


def _unsupported(policy: Resource) -> Unchecked | None:
    if not cel.is_installed():
        return cel.not_installed(str(policy))
    if all(map(cel.is_supported, expressions_of(policy))):
        return None
    return Unchecked(str(policy), "some of its expressions cannot be evaluated here", kind=UncheckedKind.UNSUPPORTED)


def _subject(resource: Resource, release: Release, cluster: Cluster) -> _Subject:
    api, namespace = apis.find(resource.api_version, resource.kind), identity(resource, release, cluster).namespace
    of_namespace = namespace_labels(resource, release, cluster) if namespace else None
    if resource.kind == "Namespace":  # a namespaceSelector selects a Namespace by its own labels
        of_namespace = Labels({**labels_of(resource).known, "kubernetes.io/metadata.name": resource.name})
    plural = api.plural if api else plural_of(resource.kind)
    request = WebhookRequest(
        ("CREATE",), resource.group, version_of(resource), (), plural, labels_of(resource), of_namespace
    )
    return _Subject(resource, request, namespace)


def _pod_of(workload: _Subject, template: KeyPath) -> _Subject:
    labels = Labels(map_at(workload.resource.body, *template, "metadata", "labels"), is_complete=False)
    request = replace(workload.request, group="", version="v1", plural="pods", labels=labels)
    return replace(workload, request=request, prefix=template)


def _denials(
    subject: _Subject, policy: Resource, binding: Resource, release: Release, cluster: Cluster
) -> Iterator[Denial]:
    seen = _as_admitted(subject, release, cluster) if cel.is_installed() else None
    if not seen:
        return
    request, metadata = subject.request, map_at(seen.body, "metadata")
    scope = {"namespace": subject.namespace} if subject.namespace else {}
    # The deployer adds labels and annotations of its own, so both maps are there.
    body: dict[str, Any] = seen.body | {"metadata": {"labels": {}, "annotations": {}} | metadata | scope}
    version = {"group": request.group, "version": request.version}
    attributes: dict[str, Any] = {"kind": version | {"kind": body["kind"]}}
    attributes["resource"] = version | {"resource": request.plural}
    attributes |= {"operation": "CREATE", **scope, **({} if subject.prefix else {"name": subject.resource.name})}
    inputs: dict[str, Any] = {"object": body, "oldObject": None, "request": attributes}
    if (of_namespace := request.namespace_labels) and of_namespace.is_complete and subject.namespace:
        inputs["namespaceObject"] = {"metadata": {"name": subject.namespace, "labels": dict(of_namespace.known)}}
    unknown = {*seen.unknown_fields, "userInfo", "subResource", "dryRun", "options"}
    if any(prefix in text for text in expressions_of(policy) for prefix in (*INSTALLER_LABELS, "meta.helm.sh/")):
        unknown |= {"labels", "annotations"}
    if any("namespaceObject" in text for text in expressions_of(policy)):
        unknown.add("annotations")
    for params in _parameters(policy, binding, subject.namespace, cluster):
        yield from denials(policy, inputs | {"params": params}, unknown)


def _as_admitted(subject: _Subject, release: Release, cluster: Cluster) -> Admitted | None:
    """None for a custom resource whose CRD, and so whose defaults, are not in the plain manifests."""
    resource = subject.resource
    if subject.prefix or resource.kind == "Pod":
        template = map_at(resource.body, *subject.prefix or ())
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": template.get("metadata"), "spec": template.get("spec")}
        seen = admitted(decode(pod, cluster.target.minor))
        added = _ADDED_TO_PODS if subject.prefix else _ADDED_TO_PODS - {"labels", "annotations"}
        by_limit_ranges = {"resources"} if cluster.list("LimitRange") else set()
        return replace(seen, unknown_fields=seen.unknown_fields | added | by_limit_ranges)
    if (reading := decoded(resource, release, cluster)).type:
        return admitted(reading)
    crds = definitions_in(cluster.list("CustomResourceDefinition"))
    schema = next((crd.schema(version_of(resource)) for crd in crds if crd.serves(resource)), None)
    return Admitted(with_defaults(schema, resource.body), frozenset({"status"})) if schema else None


def _parameters(policy: Resource, binding: Resource, namespace: str, cluster: Cluster) -> list[Any]:
    """Empty if they are not in the files."""
    kind, reference = text_at(policy.body, "spec", "paramKind", "kind"), map_at(binding.body, "spec", "paramRef")
    if not (kind and reference):
        return [None]
    terms = selector_terms(reference.get("selector"))
    return [
        other.body
        for other in cluster.list(kind, text_at(reference, "name") or None)
        if other.namespace in ("", text_at(reference, "namespace") or namespace)
        if all(_holds(term, other) for term in terms)
    ]


def _holds(term: Any, resource: Resource) -> bool:
    label = dig(resource.body, "metadata", "labels", text_at(term, "key"))
    return term_holds(text_at(term, "operator"), label, list_at(term, "values"))


def _condition_about_updates(subject: _Subject, policy: Resource, binding: Resource) -> str:
    """A policy may let an object that exists already stay as it is."""
    update = replace(subject.request, operations=("UPDATE",))
    tells_apart = any({"oldObject", "operation"} & cel.words(text) for text in expressions_of(policy))
    is_always = surely_matches(policy, binding, update, subject.resource.name) and not tells_apart
    return "" if is_always or subject.resource.hook_events else "unless it exists already"


def _problem(subject: _Subject, policy: Resource, binding: Resource, denial: Denial, release: Release) -> Problem:
    resource = subject.resource
    harm = f"{resource} gets no Pods" if subject.prefix else cannot_be_created(resource)
    return Problem(
        rejection_level(resource, release),
        f"{harm}: {policy} denies it: {' '.join(denial.message.split())}",
        nearest(resource, (*(subject.prefix or ()), *denial.path)),
        related=((Field(policy, ("spec", "validations", denial.index, "expression")), "this is false"),),
        outcome=f"{POLICY} '{policy.name}' with binding '{binding.name}' denied request: {denial.message}",
        key=f"{resource} {policy.name} {denial.index}",
    )
