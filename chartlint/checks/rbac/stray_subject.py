"""A binding names a ServiceAccount that does not exist."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import SYSTEM, bindings_of, is_never_created, title, values_say_it_exists
from chartlint.kube.rbac.index import rbac_objects_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.wording import some


@rule("rbac/stray-subject", traits=Trait.MISSING_OBJECT)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = {key: resource for key, resource in rbac_objects_of(release) if key.kind == "ServiceAccount"}
    for binding in bindings_of(release):
        for index, subject in enumerate(binding.subjects):
            if subject.kind != "ServiceAccount" or subject in own or subject.name == "default" or not all(subject):
                continue
            same_name = [key for key in own if key.name == subject.name]
            # Manifests often bind accounts of optional components, as Flux's own do.
            is_expected = not release.rendered or subject.namespace == SYSTEM or values_say_it_exists(subject, release)
            if any(key in binding.subjects for key in same_name) or (not same_name and is_expected):
                continue
            if not is_never_created(subject, release, cluster):
                continue
            if not same_name:
                message = f"{binding.resource} binds {title(subject)}, which is not in {cluster.source}"
                yield Problem(Level.NOTE, message, Field(binding.resource, ("subjects", index, "name")), key="absent")
                continue
            yield Problem(
                Level.WARNING,
                f"{binding.resource} binds {title(subject)}, but that account is in "
                f"{some(key.namespace for key in same_name)} and gets no permissions from it",
                Field(binding.resource, ("subjects", index, "namespace")),
                label=f"there is no {subject.name} in {subject.namespace}",
                related=((Field(own[same_name[0]]), f"created in {same_name[0].namespace}"),),
                help="write `namespace: {{ .Release.Namespace }}`" if release.rendered else "use its namespace",
                key="elsewhere",
            )
