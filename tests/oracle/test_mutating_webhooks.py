"""A mutating webhook lowers an error exactly where the API server calls it."""

import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from chartlint.documents.reader import read_all
from tests.support import cli, crds
from tests.support.control_plane import HOST, ApiError, ControlPlane
from tests.support.flux import yaml

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RULE = {"operations": ["CREATE"], "apiGroups": ["example.com"], "apiVersions": ["v1"], "resources": ["brews"]}
NAME_LABEL = "kubernetes.io/metadata.name"

# What differs from a webhook that matches: in its rule, and beside it.
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "same": ({}, {}),
    "wildcards": ({"operations": ["*"], "apiVersions": ["*"], "resources": ["*"]}, {}),
    "subresources": ({"resources": ["brews/*"]}, {}),
    "status": ({"resources": ["brews/status"]}, {}),
    "resource": ({"resources": ["recipes"]}, {}),
    "group": ({"apiGroups": ["example.org"]}, {}),
    "update": ({"operations": ["UPDATE"]}, {}),
    "scope": ({"scope": "Cluster"}, {}),
    "equivalent": ({"apiVersions": ["v2"]}, {}),
    "exact": ({"apiVersions": ["v2"]}, {"matchPolicy": "Exact"}),
    "unserved": ({"apiVersions": ["v3"]}, {}),
    "labelled": ({}, {"objectSelector": {"matchLabels": {"tier": "front"}}}),
    "unlabelled": ({}, {"objectSelector": {"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}}),
    "namespace": ({}, {"namespaceSelector": {"matchLabels": {NAME_LABEL: "brewery"}}}),
    "elsewhere": ({}, {"namespaceSelector": {"matchLabels": {NAME_LABEL: "other"}}}),
    "opt-in": ({}, {"namespaceSelector": {"matchLabels": {"inject": "on"}}}),
}
CRD = crds.crd("v1", "v2", kind="Brew")
NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata: {name: brewery}\n"
BREW = crds.resource(spec={"mode": "other"}, kind="Brew", namespace="brewery", labels={"tier": "front"})


@pytest.fixture(scope="module")
def closed_port(control_plane: ControlPlane) -> Iterator[int]:
    """Bound and not listening, so that each call of the webhook fails, and the API server's error tells of it."""
    control_plane.request("POST", DEFINITIONS, read_all(CRD)[0].value)
    control_plane.request("POST", "/api/v1/namespaces", read_all(NAMESPACE)[0].value)
    with socket.socket() as reserved:
        reserved.bind((HOST, 0))
        yield reserved.getsockname()[1]
    control_plane.request("DELETE", f"{DEFINITIONS}/brews.example.com")


def rejection(plane: ControlPlane, body: Any, path: str) -> str:
    try:
        plane.request("POST", f"{path}?dryRun=All", body)
    except ApiError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_matches_as_on_the_server(
    variant: str, control_plane: ControlPlane, closed_port: int, tmp_path: Path
) -> None:
    common = {
        "clientConfig": {"url": f"https://{HOST}:{closed_port}"},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    rule, settings = VARIANTS[variant]
    webhook = {"name": "brews.example.com", "rules": [RULE | rule], **common, **settings}
    # It shows when the server has read the configuration.
    probe = {
        "name": f"{variant}.probe.example.com",
        "rules": [RULE | {"apiGroups": [""], "resources": ["configmaps"]}],
        "objectSelector": {"matchLabels": {"probe": variant}},
        **common,
    }
    configuration = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "brews"},
        "webhooks": [webhook, probe],
    }
    files = {"crd.yaml": CRD, "namespace.yaml": NAMESPACE, "brew.yaml": BREW, "webhook.yaml": yaml(configuration)}
    finding = cli.check(cli.write(tmp_path, files)).only("skew/custom-resource")

    control_plane.request("POST", CONFIGURATIONS, configuration)
    try:
        marked = {"metadata": {"name": "probe", "labels": {"probe": variant}}}
        config_maps, brews = "/api/v1/namespaces/brewery/configmaps", "/apis/example.com/v1/namespaces/brewery/brews"
        control_plane.wait_for("the webhook", lambda: "failed calling" in rejection(control_plane, marked, config_maps))
        error = rejection(control_plane, read_all(BREW)[0].value, brews)
    finally:
        control_plane.request("DELETE", f"{CONFIGURATIONS}/brews")

    assert ("failed calling webhook" if finding.level == "warning" else finding.outcome) in error
