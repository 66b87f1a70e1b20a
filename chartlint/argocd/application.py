"""The fields of an Application."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from chartlint.kube.crds import CustomApi
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource

GROUP = "argoproj.io"
CHART_OF_APPLICATIONS = "argocd-apps"  # the project's own chart, which turns its values into Applications
FINALIZER = "resources-finalizer.argocd.argoproj.io"
SECRET_TYPE = "argocd.argoproj.io/secret-type"
APIS = frozenset(
    CustomApi(f"{GROUP}/v1alpha1", kind, f"{kind.lower()}s") for kind in ("Application", "ApplicationSet", "AppProject")
)


class Destination(NamedTuple):
    """A cluster. An Application gives only its name or its server."""

    name: str
    server: str

    def __str__(self) -> str:
        return self.name or self.server.rpartition("@")[2].removeprefix("https://")


IN_CLUSTER = Destination("in-cluster", "https://kubernetes.default.svc")  # where Argo CD itself runs


@dataclass(frozen=True)
class Application:
    resource: Resource

    @property
    def spec(self) -> dict[str, Any]:
        return map_at(self.resource.body, "spec")

    @property
    def project(self) -> str:
        return text_at(self.spec, "project") or "default"

    @property
    def namespace(self) -> str:
        """Of the objects that name none."""
        return as_text(dig(self.spec, "destination", "namespace"))

    @property
    def destination(self) -> Destination:
        named = Destination(*(text_at(self.spec, "destination", key).rstrip("/") for key in Destination._fields))
        return IN_CLUSTER if set(named) & set(IN_CLUSTER) else named

    @property
    def source_paths(self) -> list[KeyPath]:
        """Where its sources are written. `sources` wins over `source`."""
        if count := len(list_at(self.spec, "sources")):
            return [("spec", "sources", index) for index in range(count)]
        return [("spec", "source")] if map_at(self.spec, "source") else []


def is_application(resource: Resource) -> bool:
    return (resource.group, resource.kind) == (GROUP, "Application")


def is_application_set(resource: Resource) -> bool:
    return (resource.group, resource.kind) == (GROUP, "ApplicationSet")


def secret_type(resource: Resource) -> str:
    """Empty unless it is a Secret that registers a cluster or a repository."""
    return text_at(resource.body, "metadata", "labels", SECRET_TYPE) if resource.kind == "Secret" else ""


def is_project(resource: Resource) -> bool:
    return (resource.group, resource.kind) == (GROUP, "AppProject")
