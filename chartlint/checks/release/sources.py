"""Sources that the API server accepts, and that source-controller can never fetch."""

from collections.abc import Iterator

from chartlint.flux.references import SOURCE_GROUP, is_legacy_release, title_of
from chartlint.flux.retired import retired
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, text_at
from chartlint.model.finding import Level
from chartlint.model.fix import Fix, Set
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, doubted
from chartlint.model.unknown import is_unknown

_URL = ("spec", "url")


def source_url(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    url, kind = text_at(resource.body, *_URL), text_at(resource.body, "spec", "type")
    if resource.group != SOURCE_GROUP or is_unknown(kind):
        return
    start, at = f"{title_of(resource)} never becomes ready", Field(resource, _URL)
    if resource.kind == "HelmRepository" and url.startswith("oci://") and kind in ("", "default"):
        outcome = "'oci' URL scheme cannot be used with 'default' HelmRepository type"
        message = f"{start}: its URL is oci://, and it lacks `type: oci`"
        fix = Fix("set `type: oci`", at, (Set(("spec", "type"), "oci"),))
        yield Problem(Level.ERROR, message, at, outcome=outcome, help="add `type: oci` to its spec", fix=fix)
    elif resource.kind == "HelmRepository" and url.startswith(("http://", "https://")) and kind == "oci":
        message = f"{title_of(resource)} gives no chart: it has `type: oci`, and its URL is not oci://"
        yield Problem(Level.ERROR, message, at, help="take `type: oci` out, or give the registry's oci:// URL")
    elif resource.kind == "OCIRepository" and {":", "@"} & set(url.removeprefix("oci://").partition("/")[2]):
        outcome = "URL must not contain a tag"
        yield Problem(Level.ERROR, f"{start}: its URL holds a tag", at, outcome=outcome, help="move it to spec.ref")


def retired_repository(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    is_repository = (resource.group, resource.kind) == (SOURCE_GROUP, "HelmRepository")
    path: KeyPath = _URL if is_repository else ("spec", "chart", "repository")
    if (is_repository or is_legacy_release(resource)) and (gone := retired(text_at(resource.body, *path))):
        at = Field(resource, path)
        # Only a successor that Helm itself names is sure to hold the same charts. A login was not meant for it.
        is_safe = gone.sure and gone.successor and not dig(resource.body, "spec", "secretRef")
        fate = "is shut" if gone.sure else "is reported gone, so its charts cannot be fetched unless it is back"
        problem = Problem(
            Level.ERROR if gone.sure else Level.WARNING,
            f"{title_of(resource)} points at {gone.address}, which {fate}",
            at,
            help=f"use {gone.successor}" if gone.successor else "find where its charts are published now",
            fix=Fix(f"use {gone.successor}", at, (Set(path, gone.successor),)) if is_safe else None,
        )
        yield doubted(problem, "it fails once it is resumed" if dig(resource.body, "spec", "suspend") else "")


def legacy_git_chart(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    path = ("spec", "chart", "git")
    if is_legacy_release(resource) and text_at(resource.body, *path):
        yield Problem(
            Level.WARNING,
            f"{title_of(resource)} takes its chart from Git under Flux v1, "
            "so it reports ChartFetchFailed after each restart of helm-operator until the chart changes",
            Field(resource, path),
            outcome="no existing git mirror found",
            help="move to a helm.toolkit.fluxcd.io/v2 HelmRelease with a GitRepository; no helm-operator fixes it",
        )
