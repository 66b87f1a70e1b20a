"""A binding names a ServiceAccount that is not there."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import SYSTEM, bindings_of, nothing_makes, title, values_vouch_for
from chartlint.analysis.rbac.wording import some
from chartlint.kube.rbac.index import rbac_objects_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule


@rule("rbac/stray-subject", traits=Trait.MISSING_OBJECT)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = {key: resource for key, resource in rbac_objects_of(release) if key.kind == "ServiceAccount"}
    for binding in bindings_of(release):
        for index, subject in enumerate(binding.subjects):
            if subject.kind != "ServiceAccount" or subject in own or subject.name == "default" or not all(subject):
                continue
            namesakes = [key for key in own if key.name == subject.name]
            # Manifests often bind accounts ahead of optional parts, as Flux's own do.
            is_vouched_for = not release.rendered or subject.namespace == SYSTEM or values_vouch_for(subject, release)
            if any(key in binding.subjects for key in namesakes) or (not namesakes and is_vouched_for):
                continue
            if not nothing_makes(subject, release, cluster):
                continue
            if not namesakes:
                message = f"{binding.resource} binds {title(subject)}, which is not in {cluster.source}"
                yield Problem(Level.NOTE, message, Field(binding.resource, ("subjects", index, "name")), key="absent")
                continue
            yield Problem(
                Level.WARNING,
                f"{binding.resource} binds {title(subject)}, but that account is in "
                f"{some(key.namespace for key in namesakes)} and gets nothing from it",
                Field(binding.resource, ("subjects", index, "namespace")),
                label=f"there is no {subject.name} in {subject.namespace}",
                related=((Field(own[namesakes[0]]), f"made in {namesakes[0].namespace}"),),
                help="write `namespace: {{ .Release.Namespace }}`"
                if release.rendered
                else "give the account's namespace",
                key="elsewhere",
            )
