"""References to API versions that are no longer served."""

import pytest

from chartlint.checks.skew import dead_reference
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster
from tests.support.objects import pod, problems, release_of


def webhooks(*rules: str) -> str:
    """One for problem rule, which is a group, a version and a resource."""
    common = "sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://example.com'}"
    rule = "{{operations: [CREATE], apiGroups: [{}], apiVersions: [{}], resources: [{}]}}"
    written = (f"{{name: a.b.c{at}, {common}, rules: [{rule.format(*text.split())}]}}" for at, text in enumerate(rules))
    kind = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration"
    return f"{{{kind}, metadata: {{name: a}}, webhooks: [{', '.join(written)}]}}"


@pytest.mark.parametrize(("flux", "is_dead"), [(Version(2, 7), True), (Version(2, 6), False), (None, False)])
def test_a_reference_to_a_version_that_flux_has_dropped(flux: Version | None, is_dead: bool) -> None:
    owner = "ownerReferences: [{apiVersion: helm.toolkit.fluxcd.io/v2beta1, kind: HelmRelease, name: a, uid: a}]"
    release = release_of(f"{webhooks('helm.toolkit.fluxcd.io v2beta1 helmreleases')}\n---\n{pod(metadata=owner)}")
    cluster = FileCluster(Target(Version(1, 34), flux=flux))

    advice = [
        problem.help for resource in release.resources for problem in dead_reference.check.check(resource, cluster)
    ]

    if_dead = ["add a rule for helm.toolkit.fluxcd.io/v2", "use helm.toolkit.fluxcd.io/v2"]
    assert advice == (if_dead if is_dead else [])


def owned_by(api_version: str) -> str:
    return pod(metadata=f"ownerReferences: [{{apiVersion: {api_version}, kind: Deployment, name: a, uid: a}}]")


def checking(api_version: str) -> str:
    spec = f"{{healthChecks: [{{apiVersion: {api_version}, kind: Deployment, name: a}}]}}"
    return f"{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {{name: a}}, spec: {spec}}}"


@pytest.mark.parametrize(
    ("text", "minor", "advice"),
    [
        (webhooks("batch v1beta1 cronjobs"), 25, "add a rule for batch/v1"),
        (webhooks("batch v1beta1 '*'"), 25, "add a rule for batch/v1"),
        (webhooks("batch v1beta1 '*'"), 24, None),
        (webhooks("batch v1beta1 cronjobs", "batch v1 cronjobs"), 25, None),
        (owned_by("apps/v1beta2"), 34, "use apps/v1"),
        (owned_by("example.com/v1"), 34, None),
        (checking("extensions/v1beta1"), 34, "use apps/v1"),
        (checking("apps/v1beta2"), 34, None),
    ],
)
def test_which_references_are_dead(text: str, minor: int, advice: str | None) -> None:
    assert [problem.help for _, problem in problems(text, minor)] == ([advice] if advice else [])
