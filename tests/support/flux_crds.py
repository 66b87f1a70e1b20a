"""Flux's CRDs, made from chartlint's tables, on the control plane.

They go into groups of their own, such as `helm.toolkit.fluxcd.io.x1.test`, so that several Fluxes fit in one
cluster and no other test meets them.
"""

import json
from contextlib import suppress
from itertools import count
from typing import Any

from chartlint.flux import schemas, versions
from chartlint.model.semver import Version
from tests.support.control_plane import ApiError, ControlPlane

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_numbers = count()


def crd_of(kind: str, minor: int) -> dict[str, Any]:
    """As in the last release of Flux 2.`minor`."""
    apis = [api for api in versions.apis() if api.kind == kind and api.is_served(minor)]
    group = apis[0].api_version.partition("/")[0]
    served = [
        {
            "name": api.api_version.partition("/")[2],
            "served": True,
            "storage": minor in api.stored,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schemas.in_force(api.api_version, kind, Version(2, minor))[-1].schema},
        }
        for api in apis
    ]
    names = {"kind": kind, "plural": apis[0].plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{apis[0].plural}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": served},
    }


def install_flux(plane: ControlPlane, minor: int) -> None:
    """In Flux's own groups and labelled as `flux install` does it, so only for a control plane of one's own."""
    labels = {"app.kubernetes.io/version": f"v2.{minor}.0"}
    for kind in ("GitRepository", "HelmRepository", "OCIRepository", "HelmRelease"):
        crd = crd_of(kind, minor)
        install_crd(plane, crd | {"metadata": crd["metadata"] | {"labels": labels}})


def install_crd(plane: ControlPlane, crd: dict[str, Any]) -> dict[str, Any]:
    name, spec = crd["metadata"]["name"], crd["spec"]
    installed = plane.apply(f"{CRDS}/{name}", crd)
    listing = f"/apis/{spec['group']}/{spec['versions'][-1]['name']}/{spec['names']['plural']}"
    plane.wait_for(name, lambda: plane.get(listing))
    return installed


class FluxApis:
    """The API of one Flux, with no controllers."""

    def __init__(self, plane: ControlPlane, minor: int) -> None:
        self._plane, self._minor = plane, minor
        self._suffix = f".x{next(_numbers)}.test"
        self._plurals: dict[str, str] = {}

    def install(self, crd: dict[str, Any]) -> dict[str, Any]:
        spec = crd["spec"] | {"group": crd["spec"]["group"] + self._suffix}
        plural = spec["names"]["plural"]
        self._plurals[spec["names"]["kind"]] = plural
        return install_crd(self._plane, crd | {"metadata": {"name": f"{plural}.{spec['group']}"}, "spec": spec})

    def apply(self, body: dict[str, Any], *, dry_run: bool = True) -> dict[str, Any]:
        """Installs the kind's CRD first, if none is there."""
        if body["kind"] not in self._plurals:
            self.install(crd_of(body["kind"], self._minor))
        body = body | {"apiVersion": body["apiVersion"].replace("/", f"{self._suffix}/")}
        path = f"/apis/{body['apiVersion']}/namespaces/default/{self._plurals[body['kind']]}/{body['metadata']['name']}"
        return self._plane.apply(path, body, dry_run=dry_run)

    def in_own_groups(self, text: str) -> str:
        return text.replace(".fluxcd.io/", f".fluxcd.io{self._suffix}/")

    def rejection_of(self, body: dict[str, Any]) -> str:
        """Empty if the object is accepted."""
        try:
            self.apply(body)
        except ApiError as error:
            return message_of(error)
        return ""


def message_of(error: ApiError) -> str:
    with suppress(ValueError):
        return str(json.loads(str(error).partition(": ")[2])["message"])
    return str(error)
