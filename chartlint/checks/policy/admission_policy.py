"""An object, or the Pods of a workload, that a ValidatingAdmissionPolicy denies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from chartlint.analysis.applying import applied, decoded, is_final, nearest
from chartlint.analysis.crds.definitions import Definitions, version_of
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.matching import identity
from chartlint.analysis.mutating_webhooks import mutation_condition
from chartlint.analysis.pods import PodTemplate, pod_templates
from chartlint.analysis.policies import in_force, is_new, namespace_objects, request_to_create
from chartlint.deployers import deployer_of
from chartlint.kube import cel
from chartlint.kube.decoding import decode
from chartlint.kube.objects import selector_terms, term_holds
from chartlint.kube.policy.additions import SET_IN_PODS, forms_of, maps_with_added_keys
from chartlint.kube.policy.admission_policies import BINDING, POLICY, Denial, Verdict, expressions_of, matches, verdict
from chartlint.kube.policy.admitted import Admitted, admitted
from chartlint.kube.structural import with_defaults
from chartlint.kube.webhooks import WebhookRequest
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind

_UNKNOWN_OF_REQUEST = ("userInfo", "subResource", "dryRun", "options")
_UNDECIDED = Verdict(is_certain=False)


@dataclass(frozen=True)
class _Subject:
    """What the API server is sent: an object, or a Pod that a controller creates from its template."""

    resource: Resource
    release: Release
    cluster: Cluster
    pod: PodTemplate | None = None

    @property
    def name(self) -> str:
        return "" if self.pod else self.resource.name

    @cached_property
    def namespace(self) -> str:
        return identity(self.resource, self.release, self.cluster).namespace

    @cached_property
    def request(self) -> WebhookRequest:
        return self.pod.request if self.pod else request_to_create(self.resource, self.release, self.cluster)

    @cached_property
    def admitted(self) -> Admitted | None:
        """None for a custom resource whose CRD, and so whose defaults, are unknown."""
        resource, release, cluster = self.resource, self.release, self.cluster
        if self.pod or resource.kind == "Pod":
            written = map_at(resource.body, *self.pod.workload.template) if self.pod else resource.body
            metadata = {key: dig(written, "metadata", key) for key in ("labels", "annotations")}
            metadata |= {} if self.pod else map_at(written, "metadata")
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": written.get("spec")}
            seen = admitted(decode(pod, cluster.target.minor))
            unknown = {"resources"} if namespace_objects("LimitRange", resource, release, cluster) else set()
            unknown |= {"volumes"} if dig(resource.body, "spec", "volumeClaimTemplates") else set()
            return replace(seen, unknown_fields=seen.unknown_fields | SET_IN_PODS | unknown)
        if (reading := decoded(resource, release, cluster)).type:
            return admitted(reading)
        definitions = Definitions(release, cluster)
        crds = definitions.own_of(resource) or definitions.others_of(resource.group, resource.kind)
        schema = next((crd.schema(version_of(resource)) for crd in crds if crd.serves(resource)), None)
        return Admitted(with_defaults(schema, resource.body), frozenset({"status"})) if schema else None


@rule("policy/admission-policy")
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if not (bound := _bound_policies(release, cluster)):
        return
    for subject in _subjects(release, cluster):
        for policy, binding in bound:
            found = _verdict(subject, policy, binding)
            if found.denial:
                yield _problem(subject, policy, binding, found.denial)
                break
            if not found.is_certain:
                yield _unchecked(policy)


def _bound_policies(release: Release, cluster: Cluster) -> list[tuple[Resource, Resource]]:
    """Those that deny. Helm creates a chart's own policies after its other objects."""
    return [
        (policy, binding)
        for binding, _ in in_force(BINDING, release, cluster)
        if "Deny" in list_at(binding.body, "spec", "validationActions")
        for policy, _ in list(in_force(POLICY, release, cluster, text_at(binding.body, "spec", "policyName")))[-1:]
        if cluster.serves(policy.api_version, POLICY) is Answer.YES
    ]


def _subjects(release: Release, cluster: Cluster) -> Iterator[_Subject]:
    pods = {pod.resource: pod for pod in pod_templates(release, cluster) if pod.resource.kind != "Pod"}
    for resource in applied(release, cluster):
        if resource.kind not in (POLICY, BINDING) and is_final(resource, release, cluster):
            yield _Subject(resource, release, cluster)
            if resource in pods:
                yield _Subject(resource, release, cluster, pods[resource])


def _verdict(subject: _Subject, policy: Resource, binding: Resource) -> Verdict:
    if (match := matches(policy, binding, subject.request, subject.name)) is Answer.NO:
        return Verdict()
    if match is Answer.UNKNOWN or not cel.is_installed() or not (seen := subject.admitted):
        return _UNDECIDED
    is_from_template, scope = subject.pod is not None, {"namespace": subject.namespace} if subject.namespace else {}
    body = seen.body | {"metadata": map_at(seen.body, "metadata") | scope}
    is_synced = deployer_of(subject.release).syncs_charts  # it marks its objects with an annotation
    maps = ["labels"] if is_from_template or not (subject.resource.hook_events or is_synced) else []
    maps += ["annotations"] if (subject.release.rendered or is_synced) and not is_from_template else []
    forms = forms_of(body, is_from_template=is_from_template, maps=maps)
    verdicts = []
    for params in _parameters(policy, binding, subject):
        text = f"{expressions_of(policy)} {dig(params, 'data')} {dig(params, 'spec')}"
        unknown = {*seen.unknown_fields, *_UNKNOWN_OF_REQUEST}
        unknown |= maps_with_added_keys(text, is_from_template=is_from_template)
        unknown |= {"annotations"} if "namespaceObject" in text else set()
        verdicts.append(verdict(policy, _inputs(subject, text_at(body, "kind")) | {"params": params}, forms, unknown))
    return min(verdicts, key=lambda found: (not found.denial, found.is_certain), default=_UNDECIDED)


def _inputs(subject: _Subject, kind: str) -> dict[str, Any]:
    request, version = subject.request, {"group": subject.request.group, "version": subject.request.version}
    attributes: dict[str, Any] = {"kind": version | {"kind": kind}, "resource": version | {"resource": request.plural}}
    named = {"operation": "CREATE", "namespace": subject.namespace, "name": subject.name}
    inputs = {"oldObject": None, "request": attributes | {key: text for key, text in named.items() if text}}
    if (labels := request.namespace_labels) and labels.is_complete and subject.namespace:
        inputs["namespaceObject"] = {"metadata": {"name": subject.namespace, "labels": dict(labels.known)}}
    return inputs


def _parameters(policy: Resource, binding: Resource, subject: _Subject) -> list[Any]:
    """Empty if they are unknown, or if the release changes them."""
    kind, reference = text_at(policy.body, "spec", "paramKind", "kind"), map_at(binding.body, "spec", "paramRef")
    if not (kind and reference):
        return [None]
    name, namespace = text_at(reference, "name"), text_at(reference, "namespace") or subject.namespace
    release, cluster = subject.release, subject.cluster
    if release.rendered and any((own.kind, own.name) == (kind, name) for own in release.resources):
        return []
    found = [other for other, where in in_force(kind, release, cluster, name or None) if where in ("", namespace)]
    if name and not found:
        found = list(filter(None, [cluster.find(kind, namespace, name).resource]))
    terms = selector_terms(reference.get("selector"))
    return [other.body for other in found if all(_holds(term, other) for term in terms)]


def _holds(term: Any, resource: Resource) -> bool:
    label = dig(resource.body, "metadata", "labels", text_at(term, "key"))
    return term_holds(text_at(term, "operator"), label, list_at(term, "values"))


def _unchecked(policy: Resource) -> Unchecked:
    if not cel.is_installed():
        return cel.not_installed(str(policy))
    if all(map(cel.is_supported, expressions_of(policy))):
        return Unchecked(str(policy), "for some objects, its result depends on what only the cluster knows")
    return Unchecked(str(policy), "some of its expressions cannot be evaluated here", kind=UncheckedKind.UNSUPPORTED)


def _problem(subject: _Subject, policy: Resource, binding: Resource, denial: Denial) -> Problem:
    resource, pod = subject.resource, subject.pod
    problem = Problem(
        rejection_level(resource, subject.release),
        f"{pod.is_rejected if pod else cannot_be_created(resource)}: "
        f"{policy} denies it: {' '.join(denial.message.split())}",
        nearest(resource, (*(pod.workload.template if pod else ()), *denial.path)),
        related=((Field(policy, ("spec", "validations", denial.index, "expression")), "the object fails this"),),
        outcome=f"{POLICY} '{policy.name}' with binding '{binding.name}' denied request: {denial.outcome}",
        key=f"{resource} {policy.name} {denial.index}",
    )
    if pod:
        return pod.unless_mutated(problem)
    problem = with_condition(problem, "" if _denies_any_write(subject, policy, binding) else "unless it exists already")
    return with_condition(problem, mutation_condition(subject.request, subject.release, subject.cluster))


def _denies_any_write(subject: _Subject, policy: Resource, binding: Resource) -> bool:
    """A policy may let an object that exists already stay as it is."""
    if is_new(subject.resource, subject.release, subject.cluster):
        return True
    update = replace(subject.request, operations=("UPDATE",))
    tells_apart = any({"oldObject", "operation"} & cel.words(text) for text in expressions_of(policy))
    return matches(policy, binding, update, subject.name) is Answer.YES and not tells_apart
