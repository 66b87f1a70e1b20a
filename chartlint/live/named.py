"""The objects that a release or an admission policy names. No watch holds them, so each takes a request."""

from chartlint.kube import apis
from chartlint.kube.policy.admission_policies import BINDING, POLICY
from chartlint.kube.references import ObjectReference, references_of
from chartlint.live.inventory import Inventory
from chartlint.model.data import dig, text_at
from chartlint.model.release import Release


def named_objects(release: Release, inventory: Inventory) -> dict[tuple[str, str], str]:
    """The apiVersion in which to ask for each, by its kind and name."""
    named = {
        (reference.kind, reference.name): _api_version(reference)
        for resource in release.resources
        for reference in references_of(resource, release.namespace_of(resource), inventory.facts)
    }
    informers = inventory.informers
    for binding in informers[BINDING].objects() if informers else ():
        policy = informers[POLICY].get("", text_at(binding.body, "spec", "policyName"))
        if policy and (kind := dig(policy.body, "spec", "paramKind")):
            name = text_at(binding.body, "spec", "paramRef", "name")
            named[text_at(kind, "kind"), name] = text_at(kind, "apiVersion")
    return named


def _api_version(reference: ObjectReference) -> str:
    """A custom kind is looked for in the API of the object that names it. Empty if the reference has another group."""
    built_in = [api.api_version for api in apis.of_kind(reference.kind) if not api.removed]
    api_version = built_in[-1] if built_in else reference.user.api_version
    group = text_at(reference.user.body, *reference.at.path[:-1], "group")
    return api_version if group in ("", api_version.rpartition("/")[0]) else ""
