"""What an AppProject permits. Each answer is no only if that is certain."""

import re
from dataclasses import dataclass
from typing import Any

from chartlint.argocd.application import IN_CLUSTER, Destination
from chartlint.argocd.globs import matches, matches_path
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

_SCP_STYLE = re.compile(r"^([^/:]*@[^/:]*):")
_OF_DEFAULT: dict[str, Any] = {
    "sourceRepos": ["*"],
    "destinations": [{"server": "*", "namespace": "*"}],
    "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
}


@dataclass(frozen=True)
class Project:
    resource: Resource

    @property
    def spec(self) -> dict[str, Any]:
        """Argo CD creates the default project itself, so an apply leaves it the lists that the file omits."""
        return (_OF_DEFAULT if self.resource.name == "default" else {}) | map_at(self.resource.body, "spec")

    def permits_source(self, url: str) -> bool:
        patterns = [as_text(entry) for entry in list_at(self.spec, "sourceRepos")]
        if unknowns_in([url, patterns]):
            return True
        answers = [(pattern, _source_matches(pattern, url)) for pattern in patterns]
        is_denied = any(_is_denial(pattern) and not matched for pattern, matched in answers)
        return any(matched for _, matched in answers) and not is_denied

    def permits_destination(self, cluster: Destination, namespace: str) -> bool:
        """Only Argo CD knows which name goes with which server. Even its own cluster may have been renamed."""
        entries = list_at(self.spec, "destinations")
        if unknowns_in([list(cluster), namespace, entries]):
            return True
        is_permitted = False
        for entry in entries:
            name, server, allowed = (as_text(dig(entry, key)) for key in ("name", "server", "namespace"))
            is_server = bool(cluster.server) and _holds(server.rstrip("/"), cluster.server)
            may_be_server = is_server or bool(server and not cluster.server)
            may_be_name = bool(name) and (not cluster.name or cluster == IN_CLUSTER or _holds(name, cluster.name))
            if _holds(allowed, namespace):
                is_permitted |= may_be_server or may_be_name
            elif _is_denial(allowed) and is_server:
                return False
        return is_permitted

    def list_that_forbids(self, resource: Resource, *, is_namespaced: bool) -> str:
        """The key of the list that rules its kind out. Empty if the kind is permitted."""
        scope = "namespace" if is_namespaced else "cluster"
        allowed, denied = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
        if unknowns_in([resource.name, self.spec.get(allowed), self.spec.get(denied)]):
            return ""
        if any(_lists(entry, resource) for entry in list_at(self.spec, denied)):
            return denied
        entries = list_at(self.spec, allowed)
        is_open = is_namespaced and not entries
        return "" if is_open or any(_lists(entry, resource) for entry in entries) else allowed


def _lists(entry: Any, resource: Resource) -> bool:
    is_kind = matches(text_at(entry, "kind"), resource.kind) and matches(text_at(entry, "group"), resource.group)
    return is_kind and matches(text_at(entry, "name") or "*", resource.name)


def _is_denial(pattern: str) -> bool:
    return pattern.startswith("!")


def _holds(pattern: str, text: str) -> bool:
    return matches(pattern.removeprefix("!"), text) != _is_denial(pattern)


def _source_matches(pattern: str, url: str) -> bool:
    return pattern == "*" or matches_path(_normalized(pattern.removeprefix("!")), _normalized(url)) != _is_denial(
        pattern
    )


def _normalized(url: str) -> str:
    return _SCP_STYLE.sub(r"\1/", url.strip().lower()).removeprefix("ssh://").removesuffix(".git")
