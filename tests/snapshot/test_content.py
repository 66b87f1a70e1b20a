"""What a snapshot keeps of an object."""

import base64
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from chartlint.snapshot.content import entry_of
from tests.support import crds
from tests.support.snapshots import marked, snapshot

ADMISSION, RBAC = "admissionregistration.k8s.io/v1", "rbac.authorization.k8s.io/v1"
TYPES = [
    *(("v1", kind) for kind in ("Secret", "ConfigMap", "ServiceAccount", "Service", "PersistentVolumeClaim")),
    *((ADMISSION, f"{kind}WebhookConfiguration") for kind in ("Mutating", "Validating")),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ("apps/v1", "Deployment"),
    ("example.com/v1", "Secret"),
    (RBAC, "Role"),
]
KEYS = st.sampled_from(
    [
        "kubectl.kubernetes.io/last-applied-configuration",
        "reflector.v1.k8s.emberstack.com/reflection-allowed",
        "checksum/secret",
        "password",
    ]
)


@settings(max_examples=150)
@given(st.sampled_from(TYPES), KEYS, st.text(min_size=0, max_size=8))
def test_no_secret_value_is_kept_wherever_it_is(type_fields, key, tail):
    secret = f"hunter2-{tail}"
    plain, encoded = {key: secret}, {key: base64.b64encode(secret.encode()).decode()}
    client = {"clientConfig": {"url": f"https://example.com/{secret}", "caBundle": encoded[key]}}
    body = {
        **dict(zip(("apiVersion", "kind"), type_fields, strict=True)),
        "metadata": {
            "name": "web",
            "labels": plain,
            "annotations": {key: json.dumps({"stringData": plain, "data": encoded})},
            "managedFields": [{"fieldsV1": plain}],
        },
        "data": encoded,
        "binaryData": encoded,
        "stringData": plain,
        "parameters": plain,
        "webhooks": [{"name": "a", **client}],
        "spec": {"values": plain, "conversion": {"webhook": client}, "template": {"env": [plain]}},
        "status": {"conditions": [{"message": secret}]},
    }

    text = snapshot(body)

    assert '"name":"web"' in text
    assert "hunter2" not in text
    assert base64.b64encode(b"hunter").decode() not in text


def test_a_crd_keeps_its_schema_without_descriptions():
    field = {"type": "string", "description": "words", "default": "a"}
    crd = marked(crds.crd(spec={"description": field, "example": field}), {})

    schema = entry_of(crd)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]

    kept = {"type": "string", "default": "a"}
    assert schema["properties"]["spec"]["properties"] == {"description": kept, "example": kept}
