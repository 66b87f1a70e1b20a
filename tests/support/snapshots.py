"""Snapshots of clusters that a test describes, written as `chartlint snapshot` writes them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from chartlint.documents.reader import read_one
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, custom_apis
from chartlint.live.informer import live_resource
from chartlint.model.resource import group_of
from chartlint.snapshot.content import entry_of
from chartlint.snapshot.file import lines_of
from chartlint.snapshot.snapshot import Listed, Snapshot, StoredRelease, Unread

Body = dict[str, Any]


def snapshot(
    *objects: Body | str,
    releases: Sequence[StoredRelease] = (),
    forbidden: Sequence[str] = (),
    minor: int = 34,
    flux: str = "",
    days_old: int = 0,
) -> str:
    """`forbidden` are the kinds that could not be listed."""
    bodies = [read_one(body).value if isinstance(body, str) else body for body in objects]
    served = {CustomApi(api.api_version, api.kind, api.plural, api.namespaced) for api in apis.served(minor)}
    served |= {CustomApi(api.api_version, api.kind, api.plural) for api in versions.apis() if flux and api.is_served(7)}
    served |= custom_apis(map(live_resource, bodies))
    taken = Snapshot(
        taken=datetime.now(UTC).date() - timedelta(days_old),
        kubernetes=f"v1.{minor}.1",
        flux=flux,
        apis=list(served),
        unknown_apis=(),
        listed=list({Listed(group_of(api.api_version), api.kind) for api in served if api.kind not in forbidden}),
        unread=[Unread("you may not list them", kind) for kind in forbidden],
        releases=releases,
        objects=[live_resource(entry_of(body)) for body in bodies],
    )
    return "".join(lines_of(taken))


def marked(body: Body | str, labels: Body, annotations: Body | None = None) -> Body:
    whole: Body = read_one(body).value if isinstance(body, str) else body
    return live_resource(whole).with_metadata({"labels": labels, "annotations": annotations}).body


def of_release(body: Body | str, name: str = "web", namespace: str = "shop") -> Body:
    """As Helm leaves it in the cluster."""
    annotations = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
    return marked(body, {"app.kubernetes.io/managed-by": "Helm"}, annotations)


def of_kustomization(body: Body | str, name: str = "apps") -> Body:
    group = "kustomize.toolkit.fluxcd.io"
    return marked(body, {f"{group}/name": name, f"{group}/namespace": "flux-system"})
