"""Built-in objects written as YAML, and what the rules about their fields find in them."""

from dataclasses import replace
from typing import Any

from chartlint.checks import built_in_rules
from chartlint.documents.reader import read_all
from chartlint.engine.levels import settled
from chartlint.helm.manifest import resources_of
from chartlint.model.release import Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.rule import ObjectRule, Problem
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster

FIELD_RULES = ("chart/duplicate-entry", "chart/invalid-field", "chart/wrong-type", "skew/unknown-field")
OURS = [rule for rule in built_in_rules() if rule.id in (*FIELD_RULES, "chart/duplicate-object", "skew/dead-reference")]
HELM_3, HELM_4 = Version(3, 19), Version(4, 2)


def release_of(text: str, **changes: Any) -> Release:
    resources = (resource for document in read_all(text) for resource in resources_of(document.value, "a.yaml", 0))
    return replace(Release("web", "web", resources=tuple(resources), rendered=True), **changes)


def problems(subject: str | Release, minor: int = 34, helm: Version | None = HELM_4) -> list[tuple[str, Problem]]:
    release = release_of(subject) if isinstance(subject, str) else subject
    cluster = FileCluster(Target(Version(1, minor), helm=helm))
    return [
        (rule.id, settled(verdict))
        for rule in OURS
        for resource in (release.resources if isinstance(rule, ObjectRule) else [release])
        for verdict in rule.check(resource, cluster)
        if isinstance(verdict, Problem)
    ]


def levels(subject: str | Release, minor: int = 34, helm: Version | None = HELM_4) -> list[tuple[str, str]]:
    return [(rule, problem.level) for rule, problem in problems(subject, minor, helm)]


def pod(container: str = "", spec: str = "", metadata: str = "") -> str:
    containers = f"containers: [{{name: a, image: a, {container}}}]"
    return f"{{apiVersion: v1, kind: Pod, metadata: {{name: a, {metadata}}}, spec: {{{containers}, {spec}}}}}"


def helm_release(**install: Any) -> Resource:
    body = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": {"install": install}}
    return Resource(body, Origin("release.yaml"))


def of_kind(api_version: str, kind: str, spec: str) -> str:
    return f"{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, spec: {{{spec}}}}}"


def workload(kind: str, spec: str = "", of_pods: str = "") -> str:
    template = f"{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: a, image: a}}], {of_pods}}}}}"
    return of_kind("apps/v1", kind, f"selector: {{matchLabels: {{a: b}}}}, template: {template}, {spec}")
