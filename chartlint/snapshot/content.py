"""What a snapshot keeps of an object. Only the fields that are named here are kept, so no new field can leak."""

from typing import Any

from chartlint.flux.variables import is_copied
from chartlint.model.data import list_at, map_at, text_at
from chartlint.model.resource import Origin, Resource, group_of
from chartlint.model.unknown import UNKNOWN

Body = dict[str, Any]

RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
# Without `clientConfig`, whose URL may hold a token.
_WEBHOOKS = tuple(
    f"webhooks.{key}"
    for key in ("name", "rules", "failurePolicy", "matchPolicy", "namespaceSelector", "objectSelector")
)
# The fields to keep, by group and kind. A path passes through lists. Any other kind has only its identity and owner.
# Older files lack a field that is added here, so its reader has to take an absent one as unknown.
_FIELDS: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "Namespace"): ("metadata.labels",),
    ("", "ServiceAccount"): (),
    ("", "Secret"): ("type",),
    ("", "ConfigMap"): (),
    ("", "ResourceQuota"): ("spec",),
    ("", "LimitRange"): ("spec",),
    ("", "PersistentVolumeClaim"): ("spec.storageClassName", "spec.accessModes", "spec.resources", "status.phase"),
    ("", "PersistentVolume"): ("spec.storageClassName",),
    ("storage.k8s.io", "StorageClass"): ("provisioner", "reclaimPolicy", "allowVolumeExpansion", "volumeBindingMode"),
    (RBAC, "Role"): ("rules",),
    (RBAC, "ClusterRole"): ("metadata.labels", "rules", "aggregationRule"),
    (RBAC, "RoleBinding"): ("roleRef", "subjects"),
    (RBAC, "ClusterRoleBinding"): ("roleRef", "subjects"),
    (_ADMISSION, "MutatingWebhookConfiguration"): _WEBHOOKS,
    (_ADMISSION, "ValidatingWebhookConfiguration"): _WEBHOOKS,
    (_ADMISSION, "ValidatingAdmissionPolicy"): ("spec",),
    (_ADMISSION, "ValidatingAdmissionPolicyBinding"): ("spec",),
    (_ADMISSION, "MutatingAdmissionPolicy"): ("spec.matchConstraints",),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): ("spec.path",),
    _CRD: ("spec.group", "spec.names", "spec.scope", "spec.preserveUnknownFields", "status.storedVersions"),
}
_KEYS_ONLY = (("", "Secret"), ("", "ConfigMap"))
_SWITCHES = ("kustomize.toolkit.fluxcd.io/prune", "kustomize.toolkit.fluxcd.io/reconcile")
_LABELS = (
    "app.kubernetes.io/managed-by",
    *(f"{controller}.toolkit.fluxcd.io/{key}" for controller in ("helm", "kustomize") for key in ("name", "namespace")),
    *_SWITCHES,
)
_ANNOTATIONS = (
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
    "helm.sh/hook",
    "helm.sh/resource-policy",
    *_SWITCHES,
    *("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/sync-options", "argocd.argoproj.io/hook"),
    "storageclass.kubernetes.io/is-default-class",
    "ingressclass.kubernetes.io/is-default-class",
)
_SCHEMA_DATA = ("default", "enum")  # these hold values, in which `description` is a key like any other


def has_content(group: str, kind: str) -> bool:
    """Whether more than the metadata of such an object has to be read."""
    return bool(_FIELDS.get((group, kind))) or (group, kind) in _KEYS_ONLY


def entry_of(body: Body) -> Body:
    """The snapshot's entry for an object of the API server."""
    kind, metadata = _kind_of(body), map_at(body, "metadata")
    annotations = _only(map_at(metadata, "annotations"), _ANNOTATIONS)
    if kind in _KEYS_ONLY:
        annotations |= {key: "" for key in map_at(metadata, "annotations") if _asks_for_copies(key)}
    marks = {"labels": _only(map_at(metadata, "labels"), _LABELS), "annotations": annotations}
    entry = _only(body, ("apiVersion", "kind"))
    entry["metadata"] = _only(metadata, ("namespace", "name")) | {key: kept for key, kept in marks.items() if kept}
    if owners := list_at(metadata, "ownerReferences"):
        entry["metadata"]["ownerReferences"] = [_only(owner, ("apiVersion", "kind", "name")) for owner in owners]
    for path in _FIELDS.get(kind, ()):
        _copy(body, entry, path.split("."))
    if kind in _KEYS_ONLY:
        entry["keys"] = sorted({*map_at(body, "data"), *map_at(body, "binaryData")})
    if kind == _CRD:
        versions = (
            _only(version, ("name", "served", "storage", "schema")) for version in list_at(body, "spec", "versions")
        )
        entry.setdefault("spec", {})["versions"] = _without_descriptions(list(versions))
    return entry


def object_of(entry: Body) -> Body:
    """The object as rules see it. What the snapshot leaves out of a Secret, or of an object as a whole, is unknown."""
    if (kind := _kind_of(entry)) in _KEYS_ONLY:
        is_generated = list_at(entry, "metadata", "ownerReferences")  # its controller may add keys at any time
        data = UNKNOWN if is_generated else dict.fromkeys(list_at(entry, "keys"), UNKNOWN)
        return {key: value for key, value in entry.items() if key != "keys"} | {"data": data}
    return entry if kind in _FIELDS else entry | {"spec": UNKNOWN}


def _kind_of(body: Body) -> tuple[str, str]:
    return group_of(text_at(body, "apiVersion")), text_at(body, "kind")


def _only(fields: Body, keys: tuple[str, ...]) -> Body:
    return {key: fields[key] for key in keys if key in fields}


def _asks_for_copies(annotation: str) -> bool:
    return is_copied(Resource({"metadata": {"annotations": {annotation: ""}}}, Origin("")))


def _copy(source: Body, target: Body, path: list[str]) -> None:
    key, *rest = path
    if (value := source.get(key)) is None:
        return
    if not rest:
        target[key] = value
    elif isinstance(value, list):
        for item, copy in zip(value, target.setdefault(key, [{} for _ in value]), strict=True):
            _copy(item, copy, rest)
    else:
        _copy(value, target.setdefault(key, {}), rest)


def _without_descriptions(schema: Any) -> Any:
    """They are most of a CRD's size, and decide nothing."""
    if isinstance(schema, list):
        return list(map(_without_descriptions, schema))
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key == "properties":
            kept[key] = {name: _without_descriptions(field) for name, field in value.items()}
        elif key not in ("description", "example"):
            kept[key] = value if key in _SCHEMA_DATA else _without_descriptions(value)
    return kept
