"""The Pods that a release's workloads create, and what else may change them on their way into the cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from chartlint.analysis.applying import applied, decoded, is_final
from chartlint.analysis.hooks import described, events_of, rejection_level
from chartlint.analysis.mutating_webhooks import mutation_condition
from chartlint.analysis.policies import namespace_objects, request_to_create
from chartlint.deployers.interface import life_order, operation_of
from chartlint.kube.decoding import OPAQUE
from chartlint.kube.policy.additions import labels_of_pods
from chartlint.kube.validation.field import FieldNode
from chartlint.kube.webhooks import Labels, WebhookRequest
from chartlint.kube.workloads import Workload, workloads_in
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, with_condition
from chartlint.model.unknown import is_unknown

_AUTOSCALERS = ("HorizontalPodAutoscaler", "ScaledObject")


@dataclass(frozen=True)
class PodTemplate:
    workload: Workload
    node: FieldNode  # its `metadata` and `spec`, as the API server decodes them
    release: Release
    cluster: Cluster

    @property
    def resource(self) -> Resource:
        return self.workload.resource

    @property
    def level(self) -> Level:
        return rejection_level(self.resource, self.release)

    @property
    def replicas(self) -> int:
        """The fewest Pods that run at one time, if any does."""
        written = dig(self.resource.body, "spec", "replicas")
        return written if type(written) is int and not self._is_autoscaled() else 1

    @property
    def may_have_none(self) -> bool:
        replicas = dig(self.resource.body, "spec", "replicas")
        return replicas == 0 or is_unknown(replicas)

    @property
    def is_rejected(self) -> str:
        """The start of a message."""
        name = described(self.resource)
        return f"{name} is rejected" if self.resource.kind == "Pod" else f"{name} gets no Pods"

    def in_namespace(self, kind: str) -> list[Resource]:
        """The objects of a core kind that are in the Pods' namespace by the time they are created."""
        return namespace_objects(kind, self.resource, self.release, self.cluster)

    def once_it_runs(self, problem: Problem) -> Problem:
        """A problem of the Pods, with the operation that creates them, and a condition if there may be none."""
        problem = replace(problem, level=self.level) if problem.level is Level.ERROR else problem
        if events := events_of(self.resource, self.release):
            problem = replace(problem, operation=min(map(operation_of, events), key=life_order))
        if self.may_have_none:
            return with_condition(problem, "once it has replicas")
        if not is_final(self.resource, self.release, self.cluster):
            return with_condition(problem, "if this file is applied as it is")
        is_suspended = dig(self.resource.body, "spec", "suspend")
        return with_condition(problem, "once it is no longer suspended" if is_suspended else "")

    def unless_mutated(self, problem: Problem) -> Problem:
        """A rejection at admission, with a condition if something in view may change the Pod first."""
        problem = replace(self.once_it_runs(problem), is_in_pod=True)
        if not problem.is_certain:
            return problem
        return with_condition(problem, mutation_condition(self.request, self.release, self.cluster))

    @property
    def request(self) -> WebhookRequest:
        """The request that creates one of the Pods."""
        of_namespace = request_to_create(self.resource, self.release, self.cluster).namespace_labels
        labels = labels_of_pods(self.workload.labels)
        return WebhookRequest(("CREATE",), "", "v1", (), "pods", labels, of_namespace or Labels({}, is_complete=False))

    def _is_autoscaled(self) -> bool:
        own = (resource for resource in self.release.resources if resource.kind in _AUTOSCALERS)
        scalers = (*own, *(resource for kind in _AUTOSCALERS for resource in self.cluster.list(kind)))
        return any(dig(scaler.body, "spec", "scaleTargetRef", "name") == self.resource.name for scaler in scalers)


def pod_templates(release: Release, cluster: Cluster) -> Iterator[PodTemplate]:
    for workload in workloads_in(applied(release, cluster), release.namespace if release.rendered else ""):
        template = dig(decoded(workload.resource, release, cluster).body, *workload.template)
        if isinstance(template, dict) and template.get("spec", OPAQUE) is not OPAQUE:
            yield PodTemplate(workload, FieldNode(template, workload.template, cluster.target.minor), release, cluster)
