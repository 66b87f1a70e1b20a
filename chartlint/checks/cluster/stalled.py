"""Flux has given up on a HelmRelease, a Kustomization or a source, or reports it as not ready."""

import re
from collections.abc import Iterator

from chartlint.flux.references import COMMAND_NAMES, is_helm_release
from chartlint.flux.versions import is_flux_group
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, Trait, object_rule

# With these reasons Flux is still working, or waits for another object that has its own finding.
_TEMPORARY = ("Progressing", "DependencyNotReady")


@object_rule("cluster/stalled", needs={Requirement.LIVE}, plain_only=True, traits=Trait.STATUS)
def check(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    if resource.kind not in COMMAND_NAMES or not is_flux_group(resource.group) or dig(resource.body, "spec", "suspend"):
        return
    generation = dig(resource.body, "metadata", "generation")
    # A condition's message may quote values, so only its reason is passed on.
    reasons = {
        (text_at(condition, "type"), text_at(condition, "status")): re.sub(r"\W", "", text_at(condition, "reason"))
        for condition in list_at(resource.body, "status", "conditions")
        if dig(condition, "observedGeneration") in (None, generation)
    }
    title, at, named = (
        title_of(resource),
        Field(resource),
        f"{COMMAND_NAMES[resource.kind]} {resource.name} -n {resource.namespace}",
    )
    if reason := reasons.get(("Stalled", "True")):
        message = f"{title} is stalled ({reason}): Flux does not try again, and what depends on it waits"
        reset = " --reset" if is_helm_release(resource) else ""
        yield Problem(Level.ERROR, message, at, help=f"fix the cause, then run `flux reconcile {named}{reset}`")
    elif (reason := reasons.get(("Ready", "False"))) and reason not in _TEMPORARY:
        message = f"{title} is not ready ({reason}), and what depends on it waits until it is"
        yield Problem(Level.WARNING, message, at, help=f"`flux get {named}` shows the cause")
