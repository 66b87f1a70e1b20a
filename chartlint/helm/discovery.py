"""The responses that an empty cluster of the target version gives to Helm.

Plain `helm template` lists every API version compiled into Helm and no kinds, whatever `--kube-version` says, so guards
take the wrong branch. With these responses, templates see the capabilities and lookups of a first install.
"""

from collections.abc import Iterable
from typing import Any

from chartlint.flux.versions import is_flux_group
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi
from chartlint.kube.serving import is_third_party
from chartlint.model.release import Lookup
from chartlint.model.resource import group_of
from chartlint.model.target import Target

_VERBS = ["create", "delete", "get", "list", "patch", "update", "watch"]
Json = dict[str, Any]


class Discovery:
    def __init__(
        self, target: Target, custom: Iterable[CustomApi], tolerated: Iterable[str] = (), live: Iterable[Json] = ()
    ) -> None:
        """A lookup in one of the `tolerated` versions finds nothing, where a real cluster would fail it."""
        self.lookups: list[Lookup] = []
        self.last_rejected = ""
        self._target = target
        self._live = list(live)
        self._tolerated = set(tolerated)
        self._resources: dict[str, list[Json]] = {}
        for api in apis.served(target.minor):
            self._add(api.api_version, api.plural, api.kind, api.namespaced)
            for subresource in api.subresources:
                if subresource.is_served(target.minor):
                    self._add(api.api_version, f"{api.plural}/{subresource.name}", subresource.kind, api.namespaced)
        for crd in sorted(custom):
            self._add(crd.api_version, crd.plural, crd.kind, crd.namespaced)

    def answer(self, path: str) -> Json | None:
        """The body for a GET of `path`, or None for a 404."""
        match path.strip("/").split("/"):
            case ["version"]:
                return {"major": "1", "minor": str(self._target.minor), "gitVersion": self._target.git_version}
            case ["api"]:
                return {"kind": "APIVersions", "versions": ["v1"]}
            case ["apis"]:
                return {"kind": "APIGroupList", "apiVersion": "v1", "groups": self._groups()}
            case ["api", version, *rest]:
                return self._within(version, rest)
            case ["apis", group, version, *rest]:
                return self._within(f"{group}/{version}", rest)
            case ["apis", malformed]:
                return self._within(malformed, [])
        return None

    def as_flags(self) -> list[str]:
        """For a render that asks no server. The version has no vendor suffix."""
        kinds = (
            f"{api_version}/{resource['kind']}"
            for api_version, resources in self._resources.items()
            for resource in resources
            if "/" not in resource["name"]
        )
        version = ".".join(map(str, self._target.kubernetes.numbers))
        return [f"--kube-version={version}", *(f"--api-versions={api}" for api in (*self._resources, *kinds))]

    def aggregated(self, path: str) -> Json:
        """The aggregated form of `/api` or `/apis`, which spares Helm a request for each group."""
        groups: dict[str, list[Json]] = {}
        for api_version, resources in self._resources.items():
            group, _, version = api_version.rpartition("/")
            if bool(group) == (path == "/apis"):
                groups.setdefault(group, []).append({"version": version, "resources": _nested(resources)})
        return {"items": [{"metadata": {"name": name}, "versions": versions} for name, versions in groups.items()]}

    def _add(self, api_version: str, name: str, kind: str, namespaced: bool) -> None:
        resource = {"name": name, "kind": kind, "namespaced": namespaced, "verbs": _VERBS}
        self._resources.setdefault(api_version, []).append(resource)

    def _groups(self) -> list[Json]:
        groups: dict[str, list[Json]] = {}
        for api_version in self._resources:
            if group := group_of(api_version):
                version = api_version.removeprefix(f"{group}/")
                groups.setdefault(group, []).append({"groupVersion": api_version, "version": version})
        return [
            {"name": name, "versions": versions, "preferredVersion": versions[0]} for name, versions in groups.items()
        ]

    def _is_unknown(self, api_version: str) -> bool:
        """A third-party API is unknown, not absent, so a lookup must not fail. A served Flux group is fully known."""
        group = group_of(api_version)
        return is_third_party(api_version) and not (is_flux_group(group) and group in map(group_of, self._resources))

    def _within(self, api_version: str, rest: list[str]) -> Json | None:
        resources = self._resources.get(api_version, [])
        if not rest:
            if resources or self._is_unknown(api_version) or api_version in self._tolerated:
                return {"kind": "APIResourceList", "groupVersion": api_version, "resources": resources}
            self.last_rejected = api_version
            return None
        namespace, (plural, *name) = (rest[1], rest[2:]) if len(rest) > 2 else ("", rest)
        kind = next((resource["kind"] for resource in resources if resource["name"] == plural), None)
        if kind:
            self.lookups.append(Lookup(api_version, plural, namespace, "/".join(name)))
        items: list[Json] = [
            body | {"apiVersion": api_version}
            for body in self._live
            if body.get("kind") == kind and namespace in ("", body["metadata"].get("namespace"))
        ]
        if name or not kind:
            return next((body for body in items if [body["metadata"].get("name")] == name), None)
        return {"kind": f"{kind}List", "apiVersion": api_version, "metadata": {}, "items": items}


def _nested(resources: list[Json]) -> list[Json]:
    """A subresource follows its resource in the list."""
    nested: list[Json] = []
    for resource in resources:
        plural, _, subresource = resource["name"].partition("/")
        common = {"responseKind": {"kind": resource["kind"]}, "verbs": _VERBS}
        if subresource and nested:
            nested[-1]["subresources"].append(common | {"subresource": subresource})
        else:
            scope = "Namespaced" if resource["namespaced"] else "Cluster"
            nested.append(common | {"resource": plural, "scope": scope, "subresources": []})
    return nested
