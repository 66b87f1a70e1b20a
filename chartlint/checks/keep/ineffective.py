"""Spellings and places in which the policy does nothing, or only half."""

import re
from collections.abc import Iterator

from chartlint.checks.keep.policy import ANNOTATION, POLICY, is_kept, loss_with
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, as_text, list_at, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem
from chartlint.model.unknown import is_unknown

_NEAR_MISS = re.compile(r"helm(\W?(sh|io))?\W?resources?[\W_]?polic(y|ies)|resource-policy", re.I)
_POD_TEMPLATES = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"))
_WRITE_IT = f"write `{ANNOTATION}: keep` under the object's own metadata.annotations"


def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in release.resources if release.rendered else ():
        if resource.role is Role.ORDINARY and (problem := next(_problems(resource, release), None)):
            yield problem


def _problems(resource: Resource, release: Release) -> Iterator[Problem]:
    def problem(path: KeyPath, message: str, label: str, fix: str = _WRITE_IT) -> Problem:
        return Problem(Level.WARNING, message, Field(resource, path), label, help=fix, gist=label)

    if is_kept(resource):
        if resource.origin.prefix and not re.search(
            rf"^ {{4}}\W?{ANNOTATION}", release.template(resource.origin.file), re.M
        ):
            message = f"an uninstall deletes {resource} in spite of keep, because it is an item of a List"
            yield problem(POLICY, message, "not read within a List", "make it a document of its own")
        return
    if ANNOTATION in resource.annotations:
        value = as_text(resource.annotations[ANNOTATION])
        if not is_unknown(value):
            message = (
                f'the resource policy of {resource} is "{value}", '
                "so an uninstall leaves it behind while an upgrade that drops it deletes it"
            )
            yield problem(POLICY, message, "not exactly keep", "write exactly `keep`, or leave the annotation out")
        return
    for path, where in _stray_policies(resource):
        yield problem(path, f"Helm deletes {resource} like any other object: its keep policy {where}", "has no effect")
    for index, claim in enumerate(list_at(resource.body, "spec", "volumeClaimTemplates")):
        if loss_with(resource) and map_at(claim, "metadata", "annotations").get(ANNOTATION) == "keep":
            message = f"the claims of {resource} are deleted with it in spite of keep, because of whenDeleted: Delete"
            fix = "set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain"
            yield problem(
                ("spec", "volumeClaimTemplates", index, *POLICY), message, "Helm never sees these claims", fix
            )


def _stray_policies(resource: Resource) -> Iterator[tuple[KeyPath, str]]:
    places: dict[KeyPath, str] = {
        ("metadata", "annotations"): "has a misspelt key",
        ("metadata", "labels"): "is a label, not an annotation",
        ("metadata",): "is not under annotations",
    }
    places |= {(*pod, "metadata", "annotations"): "is on the pod template" for pod in _POD_TEMPLATES}
    for path, where in places.items():
        for key, value in map_at(resource.body, *path).items():
            if _NEAR_MISS.fullmatch(str(key)) and as_text(value).strip().lower() == "keep":
                yield (*path, key), where
