"""A resource policy that is misspelt or misplaced, so that Helm ignores it in an upgrade, an uninstall or both."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.resource_policy import POLICY, is_kept, kept_pvc_templates, loss_with
from chartlint.analysis.templates import template_of
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, as_text, dotted, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, rule
from chartlint.model.unknown import is_unknown
from chartlint.template.objects import metadata_blocks

_NEAR_MISS = re.compile(r"helm.*(resou|polic)|^resources?.?polic", re.I)
_TEMPLATES = {
    ("spec", "template"): "pod",
    ("spec", "jobTemplate"): "Job",
    ("spec", "jobTemplate", "spec", "template"): "pod",
}
_STRAY_LOCATIONS: dict[KeyPath, str] = {
    ("metadata", "annotations"): "has a misspelt key",
    ("metadata", "labels"): "is a label, not an annotation",
    ("metadata",): "is not under annotations",
    ("annotations",): "is not under metadata",
    ("spec", "annotations"): "is under spec, not metadata",
    **{
        (*path, "metadata", part): f"is on the {what} template"
        for path, what in _TEMPLATES.items()
        for part in ("annotations", "labels")
    },
}
_HELP = f"write `{RESOURCE_POLICY}: keep` under the object's own metadata.annotations"


@rule("keep/ineffective")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not release.rendered:
        return
    for resource in release.resources:
        if resource.role is ResourceClass.ORDINARY and (problem := next(_problems(resource, release), None)):
            yield problem


def _problems(resource: Resource, release: Release) -> Iterator[Problem]:
    def problem(path: KeyPath, message: str, label: str, advice: str = _HELP) -> Problem:
        return Problem(Level.WARNING, message, Field(resource, path), label, help=advice, key=dotted(path))

    deployer = deployer_of(release)
    if not deployer.runs_helm and (RESOURCE_POLICY in resource.annotations or deployer.keeps(resource)):
        return  # keep/pruned-anyway says what the policy is worth there
    if is_kept(resource):
        # An uninstall reads the annotation of the List itself.
        if resource.origin.prefix and RESOURCE_POLICY not in "".join(metadata_blocks(template_of(release, resource))):
            message = f"an uninstall deletes {resource} despite keep, because it is an item of a List"
            in_list = problem(POLICY, message, "ignored inside a List", "move it to its own YAML document")
            yield replace(in_list, operation=Operation.UNINSTALL)
        return
    if RESOURCE_POLICY in resource.annotations:
        value = as_text(resource.annotations[RESOURCE_POLICY])
        if not is_unknown(value):
            message = (
                f'the resource policy of {resource} is "{value}", '
                "so an uninstall keeps it, but an upgrade that stops rendering it deletes it"
            )
            yield problem(POLICY, message, "not exactly keep", "write exactly `keep`, or remove the annotation")
        return
    for holder, mistake in _STRAY_LOCATIONS.items():
        for key, written in map_at(resource.body, *holder).items():
            if as_text(written).strip().lower() == "keep" and _NEAR_MISS.search(str(key)):
                message = f"{deployer.program} deletes {resource} like any other object: its keep policy {mistake}"
                yield problem((*holder, key), message, "has no effect")
    if loss_with(resource):
        for path in kept_pvc_templates(resource):
            message = f"the PVCs of {resource} are deleted with it despite keep, because of whenDeleted: Delete"
            advice = "set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain"
            yield problem(path, message, f"{deployer.program} never sees these PVCs", advice)
